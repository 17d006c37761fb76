"""Replacing the oldest whole turns by a summary. The stored transcript stays whole."""

import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from chat.backends.base import Json, Request, tool_names
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import AnswerDelta, AnswerWasReasoning, Notice
from chat.core.parsing.reply_parser import ReplyParser
from chat.text.catalogue import Problem
from sessions.messages import Message, ToolCall

INSTRUCTION = (
    "Summarise our conversation so far as short notes, in the language that I used. Keep every "
    "fact that I told you, and all names, numbers, paths, decisions and open tasks. "
    "Write only the notes."
)
SHORTER = " Use at most {words} words, and put what I told you first."
UP_TO_LAST_SENTENCE = re.compile(r".*(?:\n|[。！？；]|[.!?;](?=\s))", re.DOTALL)
MAX_SUMMARY_TOKENS = 1000
MIN_NOTES_BESIDE_CALL = 200  # characters; less than that only announces the call
MAX_REQUESTS = 3  # a history of many windows would otherwise take minutes on a CPU

Turn = list[Message]


def split_turns(messages: list[Message]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if message.role == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def oldest_turns(conversation: Conversation, meter: Meter, limit: int) -> list[Turn]:
    """Those that must go for the prompt to take half of `limit`. The newest always stays."""
    turns = split_turns(conversation.session.messages)
    room = limit // 2 - meter.fixed() - (meter.count(turns.pop()) if turns else 0)
    while turns and (room := room - meter.count(turns[-1])) >= 0:
        turns.pop()
    return turns


async def compact(conversation: Conversation, meter: Meter, turns: list[Turn]) -> None:
    """Summarises `turns`, the oldest of the history. If that fails, nothing changes."""
    emit = conversation.emit
    batches = _batches(meter, turns)
    summary = conversation.session.summary or ""
    for batch in batches:
        messages = [message for turn in batch for message in turn]
        summary = await _summarise(conversation, meter, summary, messages)
    first_kept = _first_after(conversation, turns)
    conversation.first_sent = None
    conversation.workspace.forget_seen()
    await conversation.writer.save(conversation.session.compact, summary, first_kept)
    summarised = sum(map(len, batches))
    emit(Notice("context.summarised", {"count": summarised}))
    if left_out := len(turns) - summarised:
        emit(Notice("context.too_old", {"count": left_out}, "warning"))
    questions = (turn[0] for batch in batches for turn in batch)
    pairs = zip(turns[left_out:], questions, strict=True)
    if any(not sent.content.startswith(turn[0].content) for turn, sent in pairs):
        emit(Notice("context.message_cut", level="warning"))


def leave_out(conversation: Conversation, turns: list[Turn], cause: Problem) -> None:
    conversation.first_sent = _first_after(conversation, turns)
    values = {"count": len(turns), "cause": cause}
    conversation.emit(Notice("context.left_out", values, "warning"))


def _first_after(conversation: Conversation, turns: list[Turn]) -> Message | None:
    return next(iter(conversation.session.messages[sum(map(len, turns)) :]), None)


def _summary_room(meter: Meter) -> int:
    return min((meter.window or 8192) // 8, MAX_SUMMARY_TOKENS)


def _batches(meter: Meter, turns: list[Turn]) -> list[list[Turn]]:
    """The newest turns, in runs that each fit one request, oldest run first."""
    window = meter.window or 8192
    room = max(window - meter.fixed() - 2 * _summary_room(meter) - 100, window // 8)
    # Long answers give way first, so that as many of the user's messages as possible are read.
    sizes = [meter.count(turn) for turn in turns]
    share = _cap([min(size, room) for size in sizes], (MAX_REQUESTS - 1) * room)
    batches: list[list[Turn]] = []
    left = 0
    for turn, size in zip(reversed(turns), reversed(sizes), strict=True):
        if size > share:
            turn = _shortened(meter, turn, share, room)
            size = min(meter.count(turn), room)
        if size > left:
            if len(batches) == MAX_REQUESTS:
                break
            batches.insert(0, [])
            left = room
        batches[0].insert(0, turn)
        left -= size
    return batches


def _cap(sizes: list[int], total: int) -> int:
    """The largest size to which the longest can be cut, for all of them to fit in `total`."""
    for index, size in enumerate(sorted(sizes)):
        if size > (cap := max(total, 0) // (len(sizes) - index)):
            return cap
        total -= size
    return max(sizes, default=0)


def _shortened(meter: Meter, turn: Turn, tokens: int, room: int) -> Turn:
    """The turn in about `tokens`, without its calls. What the user wrote may take all of `room`."""
    question, count = turn[0], meter.estimator.count

    def cut(text: str, most: int) -> str:
        if (size := count(text)) <= most:
            return text
        half = len(text) * most // size * 9 // 20
        return f"{text[:half]} […] {text[len(text) - half :]}"

    written = cut(question.content, room)
    attached = question.prompt.removeprefix(question.content)
    answer = "\n\n".join(message.content for message in turn if message.role == "assistant")
    cap = _cap([count(attached), count(answer)], tokens - count(written))
    return [Message("user", written + cut(attached, cap)), Message("assistant", cut(answer, cap))]


async def _summarise(
    conversation: Conversation, meter: Meter, earlier: str, turns: list[Message]
) -> str:
    room = _summary_room(meter)

    async def ask(instruction: str, tools: Sequence[Json]) -> tuple[str, bool]:
        request = conversation.request_for(earlier, turns, instruction)
        request = replace(
            request,
            tools=tools,
            think=False if conversation.info and conversation.info.thinking else None,
            options={**request.options, "num_predict": room},
            format=None,
        )
        return await _read_notes(conversation, request)

    # With tools, the request shares its start with the last one, so the server has it cached.
    tools = () if conversation.is_guided else conversation.tools
    notes, is_cut = await ask(INSTRUCTION, tools)
    if not notes and tools:
        tools = ()
        notes, is_cut = await ask(INSTRUCTION, tools)
    if is_cut:
        notes, is_cut = await ask(INSTRUCTION + SHORTER.format(words=room // 5), tools)
    if is_cut:
        notes = whole[0].strip() if (whole := UP_TO_LAST_SENTENCE.match(notes)) else ""
    if not notes:
        raise Problem("context.empty_summary")
    if is_cut:
        conversation.emit(Notice("context.summary_cut", level="warning"))
    return notes


async def _read_notes(conversation: Conversation, request: Request) -> tuple[str, bool]:
    """The reply's text, which is empty if it made a call, and whether it hit its token limit."""
    parser = ReplyParser(tool_names(conversation.tools))
    pieces, is_cut = [], False
    async with aclosing(conversation.backend.stream(request)) as stream:
        async for chunk in stream:
            if chunk.thinking:
                parser.ignore_tags()
            pieces += [*parser.feed(chunk.content), *chunk.calls]
            is_cut = bool(chunk.usage and chunk.usage.hit_limit)
    notes = ""
    for piece in pieces + parser.finish():
        match piece:
            case AnswerDelta(text):
                notes += text
            case AnswerWasReasoning():
                notes = ""
            case ToolCall() if len(notes) < MIN_NOTES_BESIDE_CALL:
                return "", False
    return notes.strip(), is_cut
