"""The user's own commands: `commands/NAME.md` is the message that `/NAME` sends. This blocks."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from chat.input.draft import MAX_CHARACTERS, Draft
from chat.text.catalogue import Problem
from tools.files.text_files import MAX_SETTINGS_BYTES, Unreadable, read_text
from tools.util.text import brief

PLACEHOLDER = "$ARGUMENTS"
_NAME = re.compile(r"[\w-]{1,60}")
_CALL = re.compile(rf"[/／]({_NAME.pattern})(?:\s+|\Z)")


def files(folder: Path, taken: Container[str]) -> dict[str, Path]:
    found = {path.stem.lower(): path for path in sorted(folder.glob("*.md"))}
    return {
        name: path for name, path in found.items() if _NAME.fullmatch(name) and name not in taken
    }


def summaries(folder: Path, taken: Container[str]) -> dict[str, str]:
    return {name: _summary(path) for name, path in files(folder, taken).items()}


def expand(draft: Draft, folder: Path, taken: Container[str]) -> Draft | None:
    """None unless `draft` calls one. Pastes among its arguments stay marked as pastes."""
    if not (call := _CALL.match(draft.text)) or draft.is_pasted_block:
        return None
    if not (path := files(folder, taken).get(call[1].lower())):
        return None
    template, arguments = _read(path).strip(), draft.after(call.end())
    if PLACEHOLDER not in template and arguments.text:
        template += f"\n\n{PLACEHOLDER}"
    first, *rest = template.split(PLACEHOLDER)
    if len(rest) * len(arguments.text) > MAX_CHARACTERS:
        raise Problem("turn.message_too_long", most=MAX_CHARACTERS)
    pieces = [piece for text in rest for piece in (*arguments.pieces(), (text, False))]
    message = Draft.of([(first, False), *pieces])
    return draft._replace(text=message.text, pasted=message.pasted) if message.text else None


def _read(path: Path) -> str:
    return read_text(path, limit=MAX_SETTINGS_BYTES)


def _summary(path: Path) -> str:
    with suppress(Unreadable):
        return brief(_read(path))
    return ""
