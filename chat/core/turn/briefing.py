"""Adds to the stored message what the model should know before its first step."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from chat.backends.base import tool_names
from chat.core.conversation import Conversation
from chat.core.prompting.named_files import code_names, may_name_a_file, named_files
from chat.core.prompting.skim import skim
from chat.core.prompting.surroundings import attach_surroundings
from chat.core.turn.rounds import Rounds
from sessions.messages import Message, ReadAhead, ToolCall
from tools.files.text_files import Unreadable, read_text
from tools.results import Phrase, ToolResult
from tools.util.text import utf8_size
from tools.util.threads import run_in_thread

MAX_FILES = 3
MAX_FILE_BYTES = 2400
MAX_GUESSED_BYTES = 1000  # of a file that the message may not mean
MAX_SKIMMED_BYTES = 2_000_000
MAX_SCANNED_CHARACTERS = 2000
MAX_DEFINITIONS = 2
DEFINITION_LINES = 16


async def add_surroundings(rounds: Rounds, question: Message) -> None:
    conversation = rounds.conversation
    if conversation.shows_surroundings and await attach_surroundings(
        conversation.workspace, conversation.history
    ):
        await _save(rounds, question)


async def read_ahead(rounds: Rounds, question: Message, *, by_stem: bool = False) -> None:
    """Reads the small files that it names. With `by_stem`, "the budget" names budget.csv."""
    conversation, workspace = rounds.conversation, rounds.conversation.workspace
    text = _typed(question)
    if not (_may_read(conversation) and (by_stem or may_name_a_file(text))):
        return
    files = question.details.get("read_ahead", [])
    known = {file["path"] for file in files} | {file.name for file in question.attachments}
    budget = rounds.result_budget(1)
    named = await run_in_thread(lambda: named_files(workspace, text, by_stem))
    if not by_stem:
        rounds.named_files = [path for path, _ in named]
    most = MAX_GUESSED_BYTES if by_stem and len(named) > 1 else MAX_FILE_BYTES
    for path, size in named[:MAX_FILES]:
        if path in known:
            continue
        call, result = _read_call(path), None
        if size <= min(most, budget):
            result = await rounds.calls.read_unasked(call, 2 * MAX_FILE_BYTES)
        elif conversation.is_small and size <= MAX_SKIMMED_BYTES:
            result = await run_in_thread(partial(_skimmed, rounds, call, text))
        if result:
            budget -= utf8_size(result.content)
            await _add(rounds, question, call, result)


async def read_definitions(rounds: Rounds, question: Message) -> None:
    """Reads the first lines of the classes and functions that the message names."""
    conversation, results = rounds.conversation, rounds.calls.results
    if not _may_read(conversation) or any(call.id not in rounds.skims for call, _ in results):
        return
    within = rounds.named_files[0] if len(rounds.named_files) == 1 else "."
    for name in code_names(_typed(question))[:MAX_DEFINITIONS]:
        found = await run_in_thread(partial(conversation.workspace.find_definition, name, within))
        if found:
            path, line = found
            call = _read_call(path, start_line=line, end_line=line + DEFINITION_LINES - 1)
            if result := await rounds.calls.read_unasked(call, MAX_GUESSED_BYTES):
                content = f"{result.output}\n[{name} is defined in {path}, at line {line}.]"
                await _add(rounds, question, call, replace(result, content=content))


def _may_read(conversation: Conversation) -> bool:
    return conversation.shows_surroundings and "read_file" in tool_names(conversation.tools)


def _read_call(path: str, **lines: int) -> ToolCall:
    return ToolCall(f"ahead-{os.urandom(4).hex()}", "read_file", {"path": path, **lines})


def _skimmed(rounds: Rounds, call: ToolCall, message: str) -> ToolResult | None:
    workspace, path = rounds.conversation.workspace, call.arguments["path"]
    with suppress(Unreadable):
        if workspace.is_open_to_reading(path):
            text = workspace.mask(read_text(workspace.folder / path))
            found = rounds.skims[call.id] = skim(text, Path(path).name, message)
            content = f"[Only some lines.]\n{found.lines}\n{found.counts}"
            return ToolResult(content, Phrase("turn.skimmed", {"path": path}), output=found.lines)
    return None


async def _add(rounds: Rounds, question: Message, call: ToolCall, result: ToolResult) -> None:
    rounds.calls.show_own(call, result)
    summary = {"key": result.summary.key, "values": dict(result.summary.values)}
    file = ReadAhead(path=call.arguments["path"], text=result.content, summary=summary)
    question.details["read_ahead"] = [*question.details.get("read_ahead", ()), file]
    await _save(rounds, question)


async def _save(rounds: Rounds, question: Message) -> None:
    rounds.meter.forget()
    await rounds.conversation.update(question)


def _typed(question: Message) -> str:
    """Pasted text names files that the user does not mean, and an `@` has attached its own."""
    text = question.typed or question.content
    for start, end in reversed(question.details.get("pasted", [])):
        text = f"{text[:start]} {text[end:]}"
    return re.sub(r'[@＠](?:"[^"]*"|\S*)', " ", text[:MAX_SCANNED_CHARACTERS])
