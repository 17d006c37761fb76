"""Adds to the stored message what the model should know before its first step."""

import os

from chat.core.prompting.named_files import may_name_a_file, named_files
from chat.core.prompting.surroundings import new_listing, new_place
from chat.core.turn.rounds import Rounds
from sessions.messages import Message, ReadAhead, ToolCall
from tools.util.threads import run_in_thread

MAX_FILES = 3
MAX_FILE_BYTES = 2400
PREVIEW_BYTES = 330  # a few lines, with the file's length and how to filter it
MAX_PREVIEWED_BYTES = 2_000_000
MAX_SCANNED_CHARACTERS = 2000


async def add_place(rounds: Rounds, question: Message) -> None:
    conversation = rounds.conversation
    if conversation.shows_surroundings and (
        text := await new_place(conversation.workspace, conversation.history)
    ):
        question.details["place"] = text
        await _save(rounds, question)


async def add_listing(rounds: Rounds, question: Message) -> None:
    conversation = rounds.conversation
    if conversation.shows_surroundings and (
        text := await new_listing(conversation.workspace, conversation.history)
    ):
        question.details["listing"] = text
        await _save(rounds, question)


async def read_ahead(rounds: Rounds, question: Message, *, by_stem: bool = False) -> None:
    """Reads the small files that it names. With `by_stem`, "the budget" names budget.csv."""
    conversation, workspace = rounds.conversation, rounds.conversation.workspace
    text = _typed(question)
    if not conversation.shows_surroundings or not (by_stem or may_name_a_file(text)):
        return
    files = question.details.get("read_ahead", [])
    known = {file["path"] for file in files} | {file.name for file in question.attachments}
    budget = rounds.result_budget(1)
    named = await run_in_thread(lambda: named_files(workspace, text, by_stem))
    rounds.names_a_file = bool(named)
    for path, size in named[:MAX_FILES]:
        is_small = size <= min(MAX_FILE_BYTES, budget)
        if path in known or not (is_small or (rounds.is_small and size <= MAX_PREVIEWED_BYTES)):
            continue
        call = ToolCall(f"ahead-{os.urandom(4).hex()}", "read_file", {"path": path})
        room = 2 * MAX_FILE_BYTES if is_small else PREVIEW_BYTES
        if result := await rounds.calls.run_unasked(call, room):
            budget -= size if is_small else room
            rounds.previews += [call] * (not is_small)
            summary = {"key": result.summary.key, "values": dict(result.summary.values)}
            files = [*files, ReadAhead(path=path, text=result.content, summary=summary)]
            question.details["read_ahead"] = files
            await _save(rounds, question)


async def _save(rounds: Rounds, question: Message) -> None:
    rounds.meter.forget()
    await rounds.conversation.update(question)


def _typed(question: Message) -> str:
    """Pasted text names files that the user does not mean."""
    text = question.typed or question.content
    for start, end in reversed(question.details.get("pasted", [])):
        text = f"{text[:start]} {text[end:]}"
    return text[:MAX_SCANNED_CHARACTERS]
