"""Replacing the oldest whole turns by a summary. The stored transcript stays whole."""

from contextlib import aclosing
from dataclasses import replace

from chat.backends.base import tool_names
from chat.context.meter import Meter
from chat.conversation import Conversation
from chat.events import AnswerDelta, AnswerWasReasoning, Notice
from chat.reply_parser import ReplyParser
from chat.words import Problem
from sessions.messages import Message, ToolCall

INSTRUCTION = (
    "Summarise our conversation so far as short notes, in the language that I used. Keep every "
    "fact that I told you, and all names, numbers, paths, decisions and open tasks. "
    "Write only the notes."
)
MOST_SUMMARY_TOKENS = 1000
MOST_REQUESTS = 3  # a history of many windows would otherwise take minutes on a CPU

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
    batches = _batches(meter, turns)
    summary = conversation.session.summary or ""
    for batch in batches:
        messages = [message for turn in batch for message in turn]
        # With tools, the request shares its start with the last one, so the server has it cached.
        notes = await _summarise(conversation, meter, summary, messages, with_tools=True)
        if not notes and conversation.tools:
            notes = await _summarise(conversation, meter, summary, messages, with_tools=False)
        if not notes:
            raise Problem("context.empty_summary")
        summary = notes
    with conversation.saving():
        conversation.session.compact(summary, _first_after(conversation, turns))
    conversation.first_sent = None
    summarised = sum(map(len, batches))
    conversation.services.emit(Notice("context.summarised", {"count": summarised}))
    if left_out := len(turns) - summarised:
        conversation.services.emit(Notice("context.too_old", {"count": left_out}, "warning"))


def leave_out(conversation: Conversation, turns: list[Turn], cause: Problem) -> None:
    conversation.first_sent = _first_after(conversation, turns)
    values = {"count": len(turns), "cause": str(cause)}
    conversation.services.emit(Notice("context.left_out", values, "warning"))


def _first_after(conversation: Conversation, turns: list[Turn]) -> Message | None:
    return next(iter(conversation.session.messages[sum(map(len, turns)) :]), None)


def _summary_room(meter: Meter) -> int:
    return min((meter.window or 8192) // 8, MOST_SUMMARY_TOKENS)


def _batches(meter: Meter, turns: list[Turn]) -> list[list[Turn]]:
    """The newest turns, in runs that each fit one request, oldest run first."""
    window = meter.window or 8192
    room = max(window - meter.fixed() - 2 * _summary_room(meter) - 100, window // 8)
    batches: list[list[Turn]] = []
    left = 0
    for turn in reversed(turns):
        size = meter.count(turn)
        if size > room:
            turn, size = _shortened(turn, room / size), room
        if size > left:
            if len(batches) == MOST_REQUESTS:
                break
            batches.insert(0, [])
            left = room
        batches[0].insert(0, turn)
        left -= size
    return batches


def _shortened(turn: Turn, share: float) -> Turn:
    """The question and answer of a turn too large for one request, without their middles."""
    shortened = []
    for message in turn:
        if message.role != "tool" and not message.calls:
            text = message.prompt
            half = int(len(text) * share * 0.4)
            shortened.append(Message(message.role, f"{text[:half]} […] {text[len(text) - half :]}"))
    return shortened


async def _summarise(
    conversation: Conversation,
    meter: Meter,
    earlier: str,
    turns: list[Message],
    *,
    with_tools: bool,
) -> str:
    history = conversation.as_sent(turns)
    request = conversation.request(
        [*conversation.opening(earlier), *history, Message("user", INSTRUCTION)]
    )
    parser = ReplyParser(tool_names(request.tools))
    request = replace(
        request,
        tools=request.tools if with_tools else (),
        think=False if conversation.info and conversation.info.thinking else None,
        options={**request.options, "num_predict": _summary_room(meter)},
        format=None,
    )
    pieces = []
    async with aclosing(conversation.services.server.backend.stream(request)) as stream:
        async for chunk in stream:
            pieces += [*parser.feed(chunk.content), *chunk.calls]
    notes = ""
    for piece in pieces + parser.finish():
        match piece:
            case AnswerDelta(text):
                notes += text
            case AnswerWasReasoning():
                notes = ""
            case ToolCall():
                return ""
    return notes.strip()
