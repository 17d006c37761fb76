"""Takes back a change to a file, without losing work done since."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from tools.files.saving import digest, save
from tools.files.text_files import Unreadable, read_bytes
from tools.results import FileChange, Phrase

Outcome = Literal["done", "conflict", "failed"]


def revert(
    change: FileChange, name: str, keep: Callable[[FileChange], None] | None = None
) -> tuple[Phrase, Outcome]:
    """A file that has changed since is a conflict, unless `keep` is there to store that work.

    `keep` is called before the file is touched. `name` is what the user reads for the path.
    """
    path, named = Path(change.path), {"path": name}
    try:
        current = read_bytes(path, name) if os.path.lexists(path) else None
        if current == change.before:
            return Phrase("tools.revert_needless", named), "done"
        if path.is_symlink():
            return Phrase("tools.revert_refused", named), "failed"
        if _digest(current) != change.after_digest:
            if keep is None:
                return Phrase("tools.revert_refused", named), "conflict"
            mode = None if current is None else path.stat().st_mode
            keep(FileChange(change.path, current, _digest(change.before), mode))
        if change.before is None:
            path.unlink()
            return Phrase("tools.revert_removed", named), "done"
        # A file that has gone may have been private, so it comes back so unless its mode is known.
        save(path, change.before, new_mode=0o600)
        if current is None and change.mode is not None:
            path.chmod(stat.S_IMODE(change.mode))
    except Unreadable as error:
        return Phrase(error.key, error.values), "failed"
    except OSError as error:
        return Phrase("tools.cannot_write", named | {"cause": error.strerror or ""}), "failed"
    return Phrase("tools.reverted", named), "done"


def _digest(data: bytes | None) -> str | None:
    return None if data is None else digest(data)
