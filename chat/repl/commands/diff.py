"""`/diff`: what `/revert` would take back."""

import os
import stat
from pathlib import Path

from chat.repl.chat import Chat
from chat.repl.commands.revert import combined, pending_files
from chat.text.catalogue import tr
from sessions.changes import Change
from tools.files.entries import LINK, content_of, mode_of
from tools.files.text_files import Unreadable, decode, plain_lines
from tools.permissions.secret_files import holds_private_key

MAX_FILES = 30
MAX_LINES = 400  # of each file, unless it is named


async def show_diff(chat: Chat, argument: str) -> None:
    files = await pending_files(chat, argument)
    for name in list(files)[:MAX_FILES]:
        title, lines = await chat.conversation.writer.call(_describe, chat, name, files[name])
        chat.screen.notify(title)
        shown = lines if argument else lines[:MAX_LINES]
        if shown:
            chat.screen.show(chat.services.workspace.mask("\n".join(shown)), "diff")
        if len(shown) < len(lines):
            chat.screen.notify(tr("sandbox.diff_cut", path=name, count=len(lines) - len(shown)))
    if len(files) > MAX_FILES:
        chat.screen.notify(tr("sandbox.diff_more", count=len(files) - MAX_FILES))


def _describe(chat: Chat, name: str, changes: list[Change]) -> tuple[str, list[str]]:
    from tools.builtin.diffs import diff

    change, path = combined(chat.session, changes), Path(changes[0].path)
    mode = mode_of(path) if os.path.realpath(path.parent) == str(path.parent) else None
    key = "sandbox.diff_new" if change.before is None else "sandbox.diff_edited"
    name += os.sep * stat.S_ISDIR(mode or change.mode or 0)
    title = tr("sandbox.diff_deleted" if mode is None else key, path=name)
    if mode and change.mode and mode != change.mode:
        title += f" · {stat.filemode(change.mode)} → {stat.filemode(mode)}"
    is_secret = chat.services.workspace.is_secret
    if change.before and (holds_private_key(change.before) or is_secret(path)):
        return f"{title} · {tr('sandbox.diff_secret')}", []
    try:
        now = None if mode is None else content_of(path, mode, name)
        text = diff(_text(change.before, change.mode), _text(now, mode), 2).text
    except Unreadable:
        return f"{title} · {tr('sandbox.diff_not_text')}", []
    return title, text.split("\n") if text else []


def _text(content: bytes | None, mode: int | None) -> str:
    if content is None or stat.S_ISDIR(mode or 0):
        return ""
    if stat.S_ISLNK(mode or 0):
        return f"→ {content.removeprefix(LINK).decode(errors='replace')}"
    return plain_lines(decode(content))
