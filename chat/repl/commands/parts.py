"""`/parts INSTRUCTION @file`, which is a message, and so keeps its pastes apart."""

from chat.input.draft import Draft
from chat.repl.chat import Chat
from chat.text.catalogue import Problem


def message_after_command(draft: Draft) -> Draft | None:
    """None unless `draft` is the command with an argument."""
    if not (draft.command and draft.command[0].lower() == "parts" and draft.command[1]):
        return None
    return draft.after(len(draft.text) - len(draft.text[len("/parts") :].lstrip()))


async def explain(chat: Chat, argument: str) -> None:
    raise Problem("parts.usage")
