"""Attached text that no window holds: notes on each part, or its best passages, stand in for it."""

from collections.abc import Sequence

from chat.core.context.fitting import TooLarge
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import Notice
from chat.core.parts.checkpoints import Checkpoints
from chat.core.parts.runner import UNKNOWN_WINDOW, PartRunner
from chat.core.parts.splitting import Outline
from chat.core.prompting.long_text import instruction_of, is_about_whole, needs_every_line, texts_of
from chat.core.retrieval.choosing import LEAST_COVERAGE, SEARCHED
from chat.core.retrieval.library import Library
from chat.core.sources import Source, sources_of
from chat.text.catalogue import Problem
from sessions.messages import Attachment, Message
from tools.index.text_index import TextIndex
from tools.util.threads import run_in_thread

SYSTEM = "You take notes on one part of a longer text. Reply with the notes only."
TAKE_NOTES = (
    "Write short notes on the text below, in its language, in at most {words} words. Keep its "
    "main points, names and numbers. The notes are for this request: {request}"
)
NOTES = "[Notes on each part of the text, in order. The text itself is too long.]\n"
MAX_PART_TOKENS = 6000
MIN_ROOM = 200  # tokens
LEAST_SHRINKING = 0.75  # of a round of notes; with less, they might never fit


async def replace_long_texts(
    conversation: Conversation, meter: Meter, checkpoints: Checkpoints, problem: Problem
) -> None:
    """For the newest message. Raises `problem` if its attachments are not the cause."""
    question = conversation.session.messages[-1]
    files, request = texts_of(question), instruction_of(question)
    is_replaced = "stand_ins" in question.details
    if question.role != "user" or not files or is_replaced or problem.key == "parts.no_reply_room":
        raise problem
    question.details["stand_ins"] = []
    room = (meter.limit or UNKNOWN_WINDOW // 2) - meter.fixed() - meter.count([question])
    del question.details["stand_ins"]
    if room < MIN_ROOM:
        raise problem
    if needs_every_line(request):
        raise TooLarge("parts.use_parts", cause=problem)
    room, names = room * 3 // 4, ", ".join(file.name for file in files)
    sources = [] if is_about_whole(request) else await _search(conversation, files, request)
    sources = _fitting(sources, meter, room)
    if sources:
        conversation.emit(Notice("parts.searched", {"names": names}))
        stand_ins = [Attachment(names, "text", SEARCHED), *(each.attachment for each in sources)]
        question.details["sources"] = [list(each) for each in (*sources, *sources_of(question))]
    else:
        conversation.emit(Notice("parts.summarised", {"names": names}))
        text = files[0].data if len(files) == 1 else Message("user", attachments=files).prompt
        notes = await _summarise(conversation, meter, checkpoints, text, request, room)
        stand_ins = [Attachment(names, "text", NOTES + notes)]
    question.details["stand_ins"] = [[file.name, file.data] for file in stand_ins]
    conversation.session.settings["long_text"] = True  # later questions search it too
    meter.forget()
    conversation.workspace.forget_seen()  # the model has not read these files after all
    await conversation.update(question)


async def _search(
    conversation: Conversation, files: Sequence[Attachment], request: str
) -> list[Source]:
    workspace, texts = conversation.workspace, {file.name: file.data for file in files}
    index = await run_in_thread(lambda: TextIndex(texts, workspace.access, workspace.mask))
    try:
        return await Library(conversation, None).search([index], request, "", LEAST_COVERAGE)
    finally:
        await run_in_thread(index.close)


def _fitting(sources: list[Source], meter: Meter, room: int) -> list[Source]:
    kept = []
    for source in sources:
        if (size := meter.count([Message("user", attachments=(source.attachment,))])) <= room:
            kept.append(source)
            room -= size
    return kept


async def _summarise(
    conversation: Conversation,
    meter: Meter,
    checkpoints: Checkpoints,
    text: str,
    request: str,
    room: int,
) -> str:
    """Takes notes on the parts, then notes on the notes, until they fit `room`."""
    count, pieces = meter.estimator.count, list[str]()
    words = min((meter.window or UNKNOWN_WINDOW) // 32, 200)
    prompt = SYSTEM, TAKE_NOTES.format(words=words, request=request or "Summarise it.")
    runner = PartRunner(conversation, meter, checkpoints, "summarising", prompt)
    if (tokens := min(runner.room * 2 // 3, MAX_PART_TOKENS)) < MIN_ROOM:
        raise Problem("parts.no_room")

    async def add(piece: str) -> None:
        pieces.append(piece)

    async def take_notes(text: str) -> str:
        outline = await run_in_thread(lambda: Outline(text))
        done, left = await runner.plan(outline, tokens)
        if inside := [start for start, _ in left if outline.is_inside_whole(start)]:
            values = {"line": outline.line_at(inside[0])}
            conversation.emit(Notice("parts.block_cut", values, "warning"))
        pieces.clear()
        await runner.run(outline, done, left, add)
        return "".join(pieces)

    while True:
        notes = await take_notes(text)
        if count(notes) <= room:
            return notes
        if count(notes) > count(text) * LEAST_SHRINKING:
            await run_in_thread(checkpoints.clear)  # or each later run would end the same way
            raise Problem("parts.notes_too_long", model=conversation.model)
        text = notes
