"""Takes back edits, but never over work done since."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tools.results import FileChange, Phrase
from tools.saving import digest, save
from tools.text_files import Unreadable, read_bytes


def revert(changes: Sequence[FileChange]) -> list[tuple[Phrase, bool]]:
    """Takes `changes`, oldest first, back newest first. One sentence and verdict for each file."""
    paths = dict.fromkeys(change.path for change in reversed(changes))
    return [_revert_file(Path(path), [c for c in changes if c.path == path]) for path in paths]


def _revert_file(path: Path, changes: list[FileChange]) -> tuple[Phrase, bool]:
    original = changes[0].before
    try:
        name = str(path.relative_to(Path.cwd()))
    except (ValueError, OSError):
        name = str(path)
    named = {"path": name}
    try:
        current = read_bytes(path, name) if os.path.lexists(path) else None
        if current == original:
            return Phrase("tools.revert_needless", named), True
        # Between two edits of one turn, a command or the user may have changed it too.
        untouched = all(_left_by(older, newer.before) for older, newer in pairwise(changes))
        if not untouched or not _left_by(changes[-1], current) or path.is_symlink():
            return Phrase("tools.revert_refused", named), False
        if original is None:
            path.unlink()
            return Phrase("tools.revert_removed", named), True
        save(path, original)
    except Unreadable as error:
        return Phrase(error.key, error.values), False
    except OSError as error:
        return Phrase("tools.cannot_write", named | {"cause": error.strerror or ""}), False
    return Phrase("tools.reverted", named), True


def _left_by(change: FileChange, data: bytes | None) -> bool:
    return data is not None and digest(data) == change.after_digest
