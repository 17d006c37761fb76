"""From what the user wrote to the message that is stored and sent."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from chat.core.events import Emit, Notice
from chat.input import attachments
from chat.input.draft import MAX_CHARACTERS, Draft
from chat.text.catalogue import Problem, tr
from chat.text.escaping import well_formed
from prompts.sanitizer import Sanitizer
from sessions.messages import Attachment, Message
from tools.workspace import Workspace

PIPED = "stdin"

Confirm = Callable[[str], Awaitable[bool]]


async def to_message(
    draft: Draft,
    folder: Path,
    workspace: Workspace,
    sanitizer: Sanitizer | None,
    confirm: Confirm,
    emit: Emit,
) -> Message:
    if len(draft.text) + len(draft.piped) > MAX_CHARACTERS:
        raise Problem("turn.message_too_long", most=MAX_CHARACTERS)
    piped, draft = draft.piped, draft.map(workspace.mask)
    # Pasted text is not the user's own: an `@path` in it must not attach a file.
    own = (re.sub("[@＠]", "_", text) if is_pasted else text for text, is_pasted in draft.pieces())
    mentions, missing = await asyncio.to_thread(attachments.find, "".join(own), folder)
    for name in missing:
        if similar := await asyncio.to_thread(attachments.similar_file, name, folder):
            raise Problem("attachments.mistyped", path=name, similar=similar)
        emit(Notice("attachments.missing", {"path": name}, "warning"))
    files = [Attachment(PIPED, "text", workspace.mask(piped))] if piped else []
    for found in {(each.path, each.lines): each for each in mentions}.values():
        files.append(await _attach(found, workspace, confirm, emit))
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


async def _attach(
    mention: attachments.Mention, workspace: Workspace, confirm: Confirm, emit: Emit
) -> Attachment:
    file, warning = await asyncio.to_thread(attachments.load, mention.path, mention.name)
    # The `@` may stand in text that the user only quoted, as in "$(cat issue.txt)".
    is_secret = await asyncio.to_thread(workspace.is_secret, str(mention.path))
    if is_secret and not await confirm(tr("attachments.ask_secret", path=mention.name)):
        raise Problem("attachments.secret", path=mention.name)
    if warning:
        emit(Notice(warning.key, warning.values, "warning"))
    if mention.lines:
        file = attachments.cut_to_lines(file, *mention.lines)
    if file.kind == "image":
        return file
    workspace.mark_seen(mention.path, file.data)
    return replace(file, data=workspace.mask(file.data))


def to_draft(message: Message) -> Draft:
    spans = tuple((start, end) for start, end in message.details.get("pasted", ()))
    # Files are attached again by their mentions. Piped input has none, so it comes as a paste.
    piped = (Draft.of([(file.data, True)]) for file in message.attachments if file.name == PIPED)
    return Draft.joined([Draft(message.typed or message.content, spans), *piped])
