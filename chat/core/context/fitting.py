"""Making the next request fit the window, and saying what that took."""

from chat.core.context.compaction import compact, leave_out, oldest_turns, split_turns
from chat.core.context.meter import MAX_REPLY_ROOM, Meter
from chat.core.conversation import Conversation
from chat.core.events import Notice, Waiting
from chat.core.prompting.long_text import asks_for_rewrite, instruction_of
from chat.text.catalogue import Problem
from sessions.messages import Message

WINDOW_STEP = 1024
MAX_RESULT_TOKENS = 12_000
BYTES_PER_TOKEN = 2.5
ESTIMATE_SLACK = 1.6  # past this many windows, no error of the estimate could make a prompt fit
REWRITE_RATIO = 1.5  # the room that a translation is given, in lengths of its text


class TooLarge(Problem):
    """The question does not fit by itself. `window` would hold it, if the model can have one."""

    window: int | None = None


async def make_room(conversation: Conversation, meter: Meter, *, refused: bool = False) -> None:
    """`refused`: the server has just said that the prompt, as it stands, is too long."""
    window, limit = meter.window, meter.limit
    newest = conversation.session.messages[-1]
    if window and limit and newest.role == "user" and "stand_ins" not in newest.details:
        size = meter.count([newest])
        is_rewrite = size > window - limit and _is_rewrite(conversation, newest)
        if size > limit // 2 and meter.used() > (window - size if is_rewrite else limit):
            await meter.sample(newest.prompt)  # much hangs on this estimate
        if is_rewrite:
            limit = min(limit, _limit_for_rewrite(conversation, meter, newest))
    if not refused and (limit is None or meter.used() <= limit):
        return
    if window is None or limit is None:
        window = limit = meter.used()
    # After a refusal the estimate is known to be low, so aim well under it.
    target = min(limit, meter.used() * 3 // 4) if refused else limit
    current = split_turns(conversation.session.messages)[-1]
    alone = meter.fixed() + meter.count(current[:1])
    if len(current) == 1 and alone > window - window // 8:
        _refuse_if_hopeless(conversation, meter, alone)
    freed = False
    turns = oldest_turns(conversation, meter, target)
    if sum(map(len, turns)) > len(conversation.session.messages) - len(conversation.history):
        conversation.emit(Waiting("summarising"))
        try:
            await compact(conversation, meter, turns)
        except Problem as cause:
            leave_out(conversation, turns, cause)
        freed = True
    freed |= _stub_results(conversation, meter, target)
    if refused and not freed:
        raise _too_large(conversation, meter, max(meter.used(), window * 5 // 4))


def result_budget(conversation: Conversation, meter: Meter, calls: int) -> int:
    """The bytes that each result of a round may take: together, half of what a turn can have."""
    tokens = MAX_RESULT_TOKENS
    if meter.limit:
        question = split_turns(conversation.session.messages)[-1][:1]
        tokens = min(tokens, (meter.limit - meter.fixed() - meter.count(question)) // 2)
    return max(int(tokens * BYTES_PER_TOKEN / calls), 400)


def larger_window(conversation: Conversation, meter: Meter, tokens: int) -> int | None:
    """The nearest to `tokens` that the model can have. None if that is no more than it has."""
    most = conversation.info and conversation.info.max_window
    wanted = -(-tokens // WINDOW_STEP) * WINDOW_STEP
    wanted = min(wanted, most or wanted)
    return wanted if conversation.backend.manages_models and wanted > (meter.window or 0) else None


def _is_rewrite(conversation: Conversation, question: Message) -> bool:
    if question.details.get("sources"):  # a folder's passages never raise the window
        return False
    is_role = conversation.has_own_system and asks_for_rewrite(conversation.session.system)
    return is_role or asks_for_rewrite(instruction_of(question))


def _limit_for_rewrite(conversation: Conversation, meter: Meter, question: Message) -> int:
    """Leaves room for a reply as long as `question`. Raises if only a larger window has that."""
    window, size = meter.window or 0, meter.count([question])
    alone = meter.fixed() + size
    larger = larger_window(conversation, meter, alone + int(size * REWRITE_RATIO))
    # In the largest window a doubtful case is tried, as a reply that is cut off says so.
    least = alone + size * 3 // 4
    if (alone + size if larger else least) > window:
        problem = TooLarge("parts.no_reply_room", tokens=alone + size, window=window)
        problem.window = larger if larger and larger >= least else None
        raise problem
    return max(window - size, alone)


def _refuse_if_hopeless(conversation: Conversation, meter: Meter, tokens: int) -> None:
    """Where no larger window is to be had, a doubtful case is left to the server's exact count."""
    problem = _too_large(conversation, meter, tokens)
    if problem.window or tokens > (meter.window or 0) * ESTIMATE_SLACK:
        raise problem


def _too_large(conversation: Conversation, meter: Meter, tokens: int) -> TooLarge:
    window = meter.window or 0
    most = conversation.info and conversation.info.max_window
    values = {"tokens": tokens, "window": window, "model": conversation.model}
    if not conversation.backend.manages_models:
        return TooLarge("context.past_server", **values)
    if most and (window >= most or tokens > most * ESTIMATE_SLACK):
        return TooLarge("context.past_maximum", most=most, **values)
    tools = meter.tools(conversation.tools)
    key = "context.tools_too_large" if tools > window // 2 else "context.too_large"
    problem = TooLarge(key, tools=tools, **values)
    question = split_turns(conversation.session.messages)[-1][0]
    reply = min(tokens // 3, MAX_REPLY_ROOM)
    if _is_rewrite(conversation, question):
        reply = max(reply, int(tokens * REWRITE_RATIO))
    problem.window = larger_window(conversation, meter, tokens + reply)
    return problem


def _stub_results(conversation: Conversation, meter: Meter, target: int) -> bool:
    """Cuts this turn's oldest tool results to a line each, in one large step to spare the cache."""
    if meter.used() <= target:
        return False
    excess, stubbed = meter.used() - target * 3 // 4, 0
    whole = [
        message
        for message in conversation.history
        if message.role == "tool" and not message.details.get("stub")
    ]
    for message in whole:
        # The newest result is what the model is about to read: it goes only if it must.
        if excess <= (target // 4 if message is whole[-1] else 0):
            break
        before = meter.count([message])
        if before < 60:
            continue
        message.details["stub"] = True
        conversation.writer.save_later(conversation.session.update, message)
        excess -= before - meter.count([message])
        stubbed += 1
    if stubbed:
        meter.forget()
        conversation.workspace.forget_seen()
        conversation.emit(Notice("context.stubbed", {"count": stubbed}, "warning"))
    return bool(stubbed)
