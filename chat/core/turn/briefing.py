"""Adds to the stored message what the model should know before its first step."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from chat.backends.base import tool_names
from chat.core.prompting.named_files import may_name_a_file, named_files
from chat.core.prompting.skim import skim
from chat.core.prompting.surroundings import attach_surroundings
from chat.core.turn.rounds import Rounds
from sessions.messages import Message, ReadAhead, ToolCall
from tools.files.text_files import Unreadable, read_text
from tools.results import Phrase, ToolResult
from tools.util.text import utf8_size
from tools.util.threads import run_in_thread
from tools.workspace import Workspace

MAX_FILES = 3
MAX_FILE_BYTES = 2400
MAX_GUESSED_BYTES = 1000  # of a file that the message may not mean
MAX_SKIMMED_BYTES = 2_000_000
MAX_SCANNED_CHARACTERS = 2000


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
    may_read = conversation.shows_surroundings and "read_file" in tool_names(conversation.tools)
    if not (may_read and (by_stem or may_name_a_file(text))):
        return
    files = question.details.get("read_ahead", [])
    known = {file["path"] for file in files} | {file.name for file in question.attachments}
    budget = rounds.result_budget(1)
    named = await run_in_thread(lambda: named_files(workspace, text, by_stem))
    if not by_stem:
        rounds.named_files = [path for path, _ in named]
    for path, size in named[:MAX_FILES]:
        if path in known:
            continue
        call = ToolCall(f"ahead-{os.urandom(4).hex()}", "read_file", {"path": path})
        result = None
        if size <= min(MAX_GUESSED_BYTES if by_stem else MAX_FILE_BYTES, budget):
            result = await rounds.calls.read_unasked(call, 2 * MAX_FILE_BYTES)
        elif rounds.is_small and size <= MAX_SKIMMED_BYTES:
            result = await run_in_thread(partial(_skimmed, workspace, path, text))
            if result:
                rounds.skimmed.append(call)
        if result:
            rounds.calls.show_own(call, result)
            budget -= utf8_size(result.content)
            summary = {"key": result.summary.key, "values": dict(result.summary.values)}
            files = [*files, ReadAhead(path=path, text=result.content, summary=summary)]
            question.details["read_ahead"] = files
            await _save(rounds, question)


def _skimmed(workspace: Workspace, path: str, message: str) -> ToolResult | None:
    with suppress(Unreadable):
        if workspace.is_open_to_reading(path):
            text = workspace.mask(read_text(workspace.folder / path))
            lines, counts = skim(text, Path(path).name, message)
            summary = Phrase("turn.skimmed", {"path": path})
            return ToolResult(f"[Only some lines.]\n{lines}\n{counts}", summary, output=lines)
    return None


async def _save(rounds: Rounds, question: Message) -> None:
    rounds.meter.forget()
    await rounds.conversation.update(question)


def _typed(question: Message) -> str:
    """Pasted text names files that the user does not mean, and an `@` has attached its own."""
    text = question.typed or question.content
    for start, end in reversed(question.details.get("pasted", [])):
        text = f"{text[:start]} {text[end:]}"
    return re.sub(r'[@＠](?:"[^"]*"|\S*)', " ", text[:MAX_SCANNED_CHARACTERS])
