"""From what the user wrote to the message that is stored and sent."""

import re
from pathlib import Path

from chat import attachments
from chat.turn.draft import MOST_CHARACTERS, Draft
from chat.visible import well_formed
from chat.words import Problem
from prompts.sanitizer import Sanitizer
from sessions.messages import Attachment, Message

PIPED = "stdin"


def to_message(draft: Draft, folder: Path, sanitizer: Sanitizer | None) -> Message:
    if len(draft.text) + len(draft.piped) > MOST_CHARACTERS:
        raise Problem("turn.message_too_long", most=MOST_CHARACTERS)
    # Pasted text is not the user's own: an `@path` in it must not attach a file.
    own = (re.sub("[@＠]", "_", text) if is_pasted else text for text, is_pasted in draft.pieces())
    mentions = attachments.find("".join(own), folder)
    names = {found.path: found.name for found in mentions}
    files = [attachments.load(path, name) for path, name in names.items()]
    if draft.piped:
        files.insert(0, Attachment(PIPED, "text", draft.piped))
    message = Message("user", well_formed(draft.text), attachments=tuple(files))
    if draft.pasted:
        message.details["pasted"] = [list(span) for span in draft.pasted]
    if sanitizer:
        spans = sorted([*draft.pasted, *((found.start, found.end) for found in mentions)])
        fixed = sanitizer.fix(draft.text, spans)
        if fixed.fixes:
            message.typed, message.content = message.content, well_formed(fixed.text)
            message.details["fixes"] = [list(fix) for fix in fixed.fixes]
    return message


def to_draft(message: Message) -> Draft:
    spans = tuple((start, end) for start, end in message.details.get("pasted", ()))
    # Files are attached again by their mentions. Piped input has none, so it comes as a paste.
    piped = (Draft.of([(file.data, True)]) for file in message.attachments if file.name == PIPED)
    return Draft.joined([Draft(message.typed or message.content, spans), *piped])
