"""From what the user wrote to the message that is stored and sent."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path

from chat.core.events import Emit, Notice
from chat.core.prompting.intent import PIPED
from chat.core.sources import own_attachments
from chat.input import attachments
from chat.input.arguments import doubtful_mentions
from chat.input.draft import MAX_CHARACTERS, Draft, Span
from chat.input.places import PlaceMention, find_places, without
from chat.text.catalogue import Problem, tr
from chat.text.escaping import well_formed
from prompts.sanitizer import Sanitizer
from sessions.messages import Attachment, Message
from tools.documents.document import Document
from tools.workspace import Workspace

Confirm = Callable[[str], Awaitable[bool]]


async def to_message(
    draft: Draft,
    folder: Path,
    workspace: Workspace,
    sanitizer: Sanitizer | None,
    confirm: Confirm,
    emit: Emit,
    can_see: attachments.CanSee,
) -> Message:
    if len(draft.text) + len(draft.piped) > MAX_CHARACTERS:
        raise Problem("turn.message_too_long", most=MAX_CHARACTERS)
    piped, piped_file, may_quote = draft.piped, draft.piped_file, draft.may_quote
    draft = draft.map(workspace.mask)
    # Pasted text is not the user's own: an `@path` in it must not attach a file.
    own = "".join(re.sub("[@＠]", "_", text) if pasted else text for text, pasted in draft.pieces())
    places = await asyncio.to_thread(find_places, own, folder)
    mentions, missing = await asyncio.to_thread(attachments.find, without(places, own), folder)
    for name in missing:
        if similar := await asyncio.to_thread(attachments.similar_file, name, folder):
            raise Problem("attachments.mistyped", path=name, similar=similar)
        emit(Notice("attachments.missing", {"path": name}, "warning"))
    files = [Attachment(PIPED, "text", workspace.mask(piped))] if piped else []
    if piped_file:
        document = await attachments.load(piped_file, PIPED, can_see)
        files += from_document(document, PIPED, workspace, emit)
    taken = [*draft.pasted, *((found.start, found.end) for found in mentions)]
    taken += [(place.start, place.end) for place in places]
    for drop in await asyncio.to_thread(attachments.find_dropped, draft.text):
        if not any(start < drop.end and drop.start < end for start, end in taken):
            mentions.append(drop)
    named: list[attachments.Mention | PlaceMention] = [*mentions, *places]
    if may_quote and named:
        doubtful = await asyncio.to_thread(doubtful_mentions, draft.text, named, workspace.access)
        names = {"names": ", ".join(dict.fromkeys(each.name for each in doubtful))}
        if doubtful and not await confirm(tr("attachments.ask_outside", **names)):
            emit(Notice("attachments.outside", names, "warning"))
            mentions = [each for each in mentions if each not in doubtful]
            places = [each for each in places if each not in doubtful]
            # Marked as pasted, they stay text after `/edit` too.
            draft = draft._replace(pasted=tuple((each.start, each.end) for each in doubtful))
    for found in {(each.path, each.lines): each for each in mentions}.values():
        try:
            files += await _attach(found, workspace, confirm, emit, can_see)
        except Problem as problem:
            if not found.is_guess:
                raise
            emit(Notice("attachments.not_attached", {"cause": tr(problem)}, "warning"))
    for url in dict.fromkeys(place.name for place in places if not place.scope):
        page = await workspace.fetch(url)
        if page.outcome != "ok":
            raise Problem("folders.not_fetched", cause=page.summary)
        files.append(Attachment(url, "text", page.content))
    message = Message("user", well_formed(draft.text), attachments=tuple(files))
    if folders := [[well_formed(place.name), *place.scope] for place in places if place.scope]:
        message.details["folders"] = folders
    if draft.pasted:
        message.details["pasted"] = [list(span) for span in draft.pasted]
    fix_typos(message, sanitizer, {*taken, *((found.start, found.end) for found in mentions)})
    return message


def fix_typos(message: Message, sanitizer: Sanitizer | None, kept: Iterable[Span]) -> None:
    if sanitizer and (fixed := sanitizer.fix(message.content, sorted(kept))).fixes:
        message.typed, message.content = message.content, well_formed(fixed.text)
        message.details["fixes"] = [list(fix) for fix in fixed.fixes]


async def _attach(
    mention: attachments.Mention,
    workspace: Workspace,
    confirm: Confirm,
    emit: Emit,
    can_see: attachments.CanSee,
) -> list[Attachment]:
    name = mention.name
    # Line numbers are those of the source, as an editor shows it.
    document = await attachments.load(mention.path, name, can_see, raw=bool(mention.lines))
    # The `@` may stand in text that the user only quoted, as in "$(cat issue.txt)".
    is_secret = await asyncio.to_thread(
        lambda: document.hides_private_key or workspace.is_secret(mention.path)
    )
    if is_secret and not await confirm(tr("attachments.ask_secret", path=name)):
        if mention.is_guess:
            return []
        raise Problem("attachments.secret", path=name)
    if mention.is_guess and document.pictures and not await can_see():
        raise Problem("attachments.needs_vision", path=name)
    files = from_document(document, name, workspace, emit)
    if mention.lines:
        files = [attachments.cut_to_lines(files[0], *mention.lines)]
    if not document.is_converted:
        workspace.mark_seen(mention.path, files[0].data)
    return files


def from_document(
    document: Document, name: str, workspace: Workspace, emit: Emit
) -> list[Attachment]:
    for warning in document.warnings(name):
        emit(Notice(warning.key, warning.values, "warning"))
    return [
        replace(file, data=workspace.mask(file.data)) if file.kind == "text" else file
        for file in attachments.to_attachments(document, name)
    ]


def to_draft(message: Message) -> Draft:
    spans = tuple((start, end) for start, end in message.details.get("pasted", ()))
    # Files are attached again by their mentions. Piped input has none, so it comes as a paste.
    texts = (file for file in own_attachments(message) if file.kind == "text")
    piped = (Draft.of([(file.data, True)]) for file in texts if file.name == PIPED)
    draft = Draft.joined([Draft(message.typed or message.content, spans), *piped])
    is_command = message.details.get("in_parts")
    return Draft.of([("/parts ", False), *draft.pieces()]) if is_command else draft
