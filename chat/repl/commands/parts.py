"""`/parts INSTRUCTION @file`, which is a message, and so keeps its pastes apart."""

from chat.input.draft import Draft
from chat.repl.chat import Chat
from chat.text.catalogue import Problem


def message_after_command(draft: Draft) -> Draft | None:
    """None unless `draft` is the command with an argument."""
    if not (draft.command and draft.command[0].lower() == "parts" and draft.command[1]):
        return None
    skipped = len(draft.text) - len(draft.text[len("/parts") :].lstrip())
    spans = ((max(start - skipped, 0), end - skipped) for start, end in draft.pasted)
    return Draft(draft.text[skipped:], tuple(span for span in spans if span[1] > 0))


async def explain(chat: Chat, argument: str) -> None:
    raise Problem("parts.usage")
