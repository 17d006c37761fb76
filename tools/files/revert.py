"""Takes back a change to a file, a link or a folder, without losing work done since."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from tools.files.entries import LINK, content_of, digest_of, mode_of
from tools.files.saving import digest, save
from tools.files.text_files import Unreadable
from tools.results import FileChange, Phrase

Outcome = Literal["done", "conflict", "failed"]


def revert(
    change: FileChange, name: str, keep: Callable[[FileChange], None] | None = None
) -> tuple[Phrase, Outcome]:
    """A file that has changed since is a conflict, unless `keep` is there to store that work.

    `keep` is called before the file is touched. `name` is what the user reads for the path.
    """
    path, named = Path(change.path), {"path": name}
    wanted = None if change.before is None else digest(change.before)
    try:
        if os.path.realpath(path.parent) != str(path.parent):  # it would land somewhere else
            return Phrase("tools.revert_refused", named), "failed"
        mode = mode_of(path)
        current = None if mode is None else digest_of(path, mode, name)
        if current == wanted and (mode is None or change.mode in (None, mode)):
            return Phrase("tools.revert_needless", named), "done"
        if current not in (wanted, change.after_digest):
            if path.is_symlink():
                return Phrase("tools.revert_refused", named), "failed"
            if keep is None:
                return Phrase("tools.revert_refused", named), "conflict"
            work = None if mode is None else content_of(path, mode, name)
            keep(FileChange(change.path, work, wanted, mode))
        with _writable(path):
            _restore(path, mode, change)
    except Unreadable as error:
        return Phrase(error.key, error.values), "failed"
    except OSError as error:
        if error.errno == errno.ENOTEMPTY:
            return Phrase("tools.revert_not_empty", named), "failed"
        return Phrase("tools.cannot_write", named | {"cause": error.strerror or ""}), "failed"
    return Phrase("tools.revert_removed" if wanted is None else "tools.reverted", named), "done"


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    """Opens the folder of `path` to its owner for a moment. A command may have locked it."""
    folder = next(parent for parent in path.parents if parent.exists())
    mode = stat.S_IMODE(folder.stat().st_mode)
    is_opened = False
    if not mode & stat.S_IWUSR:
        with suppress(PermissionError):  # another's folder, which we may still be able to write
            folder.chmod(mode | stat.S_IWUSR)
            is_opened = True
    try:
        yield
    finally:
        if is_opened:
            folder.chmod(mode)


def _restore(path: Path, mode: int | None, change: FileChange) -> None:
    kind = stat.S_IFMT(change.mode or 0) or stat.S_IFREG
    stays = change.before is not None and kind != stat.S_IFLNK
    if mode is not None and not (stays and stat.S_IFMT(mode) == kind):
        (path.rmdir if stat.S_ISDIR(mode) else path.unlink)()  # a folder goes only if it is empty
    if change.before is None:
        return
    if kind == stat.S_IFLNK:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(change.before.removeprefix(LINK)))
        return
    if kind == stat.S_IFDIR:
        path.mkdir(parents=True, exist_ok=True)
    else:
        # A file that has gone may have been private, so it comes back so unless its mode is known.
        save(path, change.before, new_mode=0o600)
    if change.mode is not None:
        path.chmod(stat.S_IMODE(change.mode))
