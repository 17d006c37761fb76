"""From what the user wrote to the message that is stored and sent."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chat.visible import well_formed
from chat.words import Problem
from sessions.messages import Attachment, Message

if TYPE_CHECKING:
    from prompts.sanitizer import Sanitizer

MOST_CHARACTERS = 16_000_000  # several times the largest window of any model

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    pasted: tuple[Span, ...] = ()
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    def from_stored(cls, text: str) -> "Draft":
        """Where it is not known which parts were pasted, text of several lines counts as that."""
        return cls(text, ((0, len(text)),) if "\n" in text else ())


def to_message(draft: Draft, folder: Path, sanitizer: "Sanitizer | None") -> Message:
    from chat import attachments

    if len(draft.text) > MOST_CHARACTERS:
        raise Problem("turn.message_too_long", most=MOST_CHARACTERS)
    # Pasted text is not the user's own: an `@path` in it must not attach a file.
    mentions = [
        mention
        for mention in attachments.find(draft.text, folder)
        if not any(start <= mention.start < end for start, end in draft.pasted)
    ]
    names = {found.path: found.name for found in mentions}
    files = [attachments.load(path, name) for path, name in names.items()]
    message = Message("user", well_formed(draft.text), attachments=(*draft.attachments, *files))
    if sanitizer:
        spans = sorted([*draft.pasted, *((found.start, found.end) for found in mentions)])
        fixed = sanitizer.fix(draft.text, spans)
        if fixed.fixes:
            message.typed, message.content = message.content, well_formed(fixed.text)
            message.details["fixes"] = [list(fix) for fix in fixed.fixes]
    return message
