"""Stored turns, back in the form that front ends draw."""

from chat.core.events import Outcome, ToolChanged, TurnEnded, TurnStarted
from chat.core.reply import AnswerPart, ReasoningPart, Reply, ToolPart
from chat.core.sources import own_attachments, sources_of
from chat.text.catalogue import tr
from sessions.messages import Message, ToolCall
from tools.results import Phrase, ToolResult

OUTCOMES: dict[str, Outcome] = {"cut_off": "cut_off", "cancelled": "cancelled", "failed": "failed"}


def turn_started(session: str, model: str, question: Message) -> TurnStarted:
    folders = (name for name, _, _ in question.details.get("folders", ()))
    return TurnStarted(
        session,
        model,
        question.typed or question.content,
        tuple((wrong, right) for wrong, right in question.details.get("fixes", ())),
        (*(file.name for file in own_attachments(question)), *folders),
        "feishu_id" in question.details,
    )


def replay_turn(turn: list[Message]) -> tuple[TurnStarted, Reply]:
    """`turn` is a question and all that followed it."""
    reply, model = Reply(), ""
    calls: dict[str, ToolCall] = {}
    for file in turn[0].details.get("read_ahead", ()):
        call = ToolCall(f"ahead-{file['path']}", "read_file", {"path": file["path"]})
        result = Message("tool", file["text"], details={"summary": file["summary"], "output": None})
        calls[call.id] = call
        reply.parts.append(ToolPart(_finished_call(call, result)))
    for message in turn[1:]:
        if message.role == "assistant":
            model = message.model
            calls |= {call.id: call for call in message.calls}
            if message.thinking:
                seconds = message.details.get("thought_seconds", 0)
                reply.parts.append(ReasoningPart(0, seconds, [message.thinking]))
            if message.content.strip():
                reply.parts.append(AnswerPart(0, 0, [message.content]))
        elif message.call_id in calls:
            reply.parts.append(ToolPart(_finished_call(calls[message.call_id], message)))
    outcome = OUTCOMES.get(turn[-1].status, "complete")
    not_done = tuple(turn[0].details.get("not_done", ()))
    sources = sum(map(sources_of, turn), ()) if reply.answer else ()
    reply.end = TurnEnded(
        outcome, reply.answer, tools=len(calls), not_done=not_done, sources=sources
    )
    return turn_started("", model, turn[0]), reply


def _finished_call(call: ToolCall, message: Message) -> ToolChanged:
    details = message.details
    try:
        summary = Phrase(**details["summary"])
        tr(summary)
    except KeyError:  # the call was cut off by a crash, or its words have left the catalogue
        is_done = message.status == "complete"
        summary = Phrase("turn.call_ran" if is_done else "turn.call_cancelled", {"tool": call.name})
    output = details.get("output", "")
    result = ToolResult(
        message.content,
        summary,
        output=message.content if output is None else output,
        form=details.get("form", "text"),
        last_line=details.get("last_line", ""),
    )
    if message.status == "complete":
        return ToolChanged(call, "output-available", summary, result=result)
    if message.status == "denied":
        return ToolChanged(call, "output-denied", summary, result=result)
    return ToolChanged(call, "output-error", summary, result=result)
