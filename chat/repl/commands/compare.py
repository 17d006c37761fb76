"""`/compare MODEL`: another model's answer to the last question, and the choice of which stays."""

import sys

from chat.core.history import replay_turn
from chat.core.retry import asked_anew, put_back, rewind_last_turn
from chat.repl.chat import Chat
from chat.repl.commands.model import pick_model
from chat.text.catalogue import Problem, tr


async def compare(chat: Chat, name: str) -> None:
    conversation = chat.conversation
    if not await chat.last_turns(1):
        raise Problem("commands.no_turn")
    chosen = name or await pick_model(chat, other=True)
    if not chosen:
        return
    own = conversation.info, conversation.wanted_model, conversation.backend
    await conversation.use_model(chosen)
    other, conversation.is_trial = conversation.model, True
    try:
        is_kept = await _answer_again(chat)
    finally:
        conversation.info, conversation.wanted_model, conversation.backend = own
        conversation.is_trial = False
        conversation.save_settings()
        chat.remember_model()
    if is_kept:
        chat.screen.notify(tr("commands.compare_kept", other=other, model=conversation.model))


async def _answer_again(chat: Chat) -> bool:
    """Returns whether the new answer stays. Unless the user says so, the earlier one does."""
    turn, is_kept = await rewind_last_turn(chat.conversation), False
    again = asked_anew(turn[0])
    try:
        end = await chat.send(again, may_return=False)
        if end.outcome == "complete" and end.answer:
            is_kept = await chat.confirm(tr("commands.compare_ask", model=chat.conversation.model))
    finally:
        if not is_kept:
            await put_back(chat.conversation, turn)
            chat.screen.notify(tr("commands.earlier_answer_stays"))
    is_copied = end.outcome == "complete" and chat.services.settings.copy and sys.stdout.isatty()
    if is_copied and not is_kept and (earlier := replay_turn(turn)[1].answer):
        await chat.copy(earlier)  # the clipboard has the answer that was dropped
    return is_kept
