"""Asking the last question again."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from chat.core.conversation import Conversation
from chat.core.events import TurnEnded
from chat.text.catalogue import Problem
from sessions.messages import Message


async def retry_last_turn(
    conversation: Conversation,
    send: Callable[[Message, bool], Awaitable[TurnEnded]],
    *,
    raw: bool = False,
    restores: bool = True,
) -> bool:
    """`send` gets the question, and whether it had an answer. `raw` undoes its typo fixes.

    False if the new turn gave nothing, and the earlier answer was put back.
    """
    asked, *answered = turn = await rewind_last_turn(conversation)
    again = asked_anew(asked)
    if raw:
        again.content, again.typed = asked.typed or asked.content, None
        again.details.pop("fixes", None)
    end = await send(again, bool(answered))
    if end.answer or end.tools or not (answered and restores):
        return True
    await put_back(conversation, turn)
    return False


def asked_anew(asked: Message) -> Message:
    again = _copy(asked)
    again.details["is_retry"] = True
    again.details.pop("feishu_id", None)
    again.details.pop("place", None)  # the new turn looks again
    again.details.pop("listing", None)
    again.details.pop("read_ahead", None)
    again.details.pop("not_done", None)
    again.details.pop("pictures_refused", None)
    if again.details.pop("stand_ins", None):
        again.details.pop("sources", None)
    return again


async def put_back(conversation: Conversation, turn: list[Message]) -> None:
    """In place of the last turn."""
    await rewind_last_turn(conversation)
    for message in turn:
        await conversation.add(_copy(message))


async def rewind_last_turn(conversation: Conversation) -> list[Message]:
    if not (turn := await conversation.writer.call(conversation.session.last_turns, 1)):
        raise Problem("commands.no_turn")
    await conversation.rewind(turn[0])
    return turn


def _copy(message: Message) -> Message:
    return replace(message, details=message.details.copy(), id=None)
