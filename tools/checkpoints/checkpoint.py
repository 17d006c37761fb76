"""The state of a folder before a command. Only what differs afterwards goes to the session."""

import os
import stat
import sys
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from tools.files.entries import content_of, digest_of
from tools.files.saving import digest
from tools.files.stamps import Stamp, stamp
from tools.files.text_files import Unreadable
from tools.results import FileChange

MAX_FILE_BYTES = 16 * 2**20
MAX_BYTES = 256 * 2**20
MAX_FILES = 50_000


class _State(NamedTuple):
    stamp: Stamp | None
    digest: str
    mode: int


class Checkpoint:
    """Everything here blocks."""

    def __init__(self, folder: Path, data_folder: Path | None) -> None:
        self._folder, self._data_folder = str(folder), data_folder
        self._states: dict[str, _State] = {}
        self._skipped: set[str] = set()
        self._file: IO[bytes] | None = None  # has no name, so it goes when we do
        self._copies: dict[str, tuple[int, int]] = {}  # by digest: offset and size in the file
        self._size = 0
        self._close: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def take(self, skipped: Iterable[Path]) -> list[Path]:
        """Returns what else it cannot cover, which the caller must protect."""
        with self._lock:
            if self._size > 2 * MAX_BYTES:  # most of it is old versions by now
                self._close()
                self._file, self._copies, self._size = None, {}, 0
            self._skipped = set(map(str, skipped))
            found = self._walk()
            left = {path for path, status in found.items() if not _can_cover(status)}
            left |= self._over_budget(found, left)
            below, states = tuple(f"{path}/" for path in left if os.path.isdir(path)), {}  # noqa: PTH112
            for path, status in found.items():
                if path not in left and not path.startswith(below):
                    known = self._states.get(path)
                    is_same = known and known.stamp and known.stamp == stamp(status)
                    if known and is_same and known.digest in self._copies:
                        states[path] = known
                    elif state := self._copy(path, status):
                        states[path] = state
                    elif os.path.lexists(path):
                        left.add(path)
            self._states = states
            self._skipped |= left
            return sorted(map(Path, left))

    def changes(self) -> list[FileChange]:
        """Since `take`, or the last call."""
        with self._lock:
            found, before, states, changes = self._walk(), self._states, {}, []
            for path, status in found.items():
                known = before.get(path)
                if known and known.stamp and known.stamp == stamp(status):
                    states[path] = known
                elif stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                    has_room = _can_cover(status) and self._size < 3 * MAX_BYTES
                    copied = self._copy(path, status) if has_room else None
                    states[path] = copied or _without_copy(path, status)
            for path in sorted(p for p in before.keys() | states if before.get(p) != states.get(p)):
                old, new = before.get(path), states.get(path)
                if not old:
                    changes.append(FileChange(path, None, new and new.digest))
                elif (not new or old[1:] != new[1:]) and old.digest in self._copies:
                    content = self._content(old.digest)
                    changes.append(FileChange(path, content, new and new.digest, old.mode))
            self._states = states
            return changes

    def _walk(self) -> dict[str, os.stat_result]:
        found, waiting = {}, [self._folder]
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if entry.path in self._skipped:
                        continue
                    try:
                        found[entry.path] = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        return found

    def _over_budget(self, found: dict[str, os.stat_result], left: Collection[str]) -> set[str]:
        """The largest entries at the top of the folder, until the rest fits."""
        sizes, counts, start = Counter[str](), Counter[str](), len(self._folder) + 1
        if len(found) <= MAX_FILES and sum(s.st_size for s in found.values()) <= MAX_BYTES:
            return set()
        for path, status in found.items():
            if path not in left and not stat.S_ISLNK(status.st_mode):
                top = path[:start] + path[start:].partition("/")[0]
                sizes[top] += status.st_size
                counts[top] += 1
        size, count, over = sizes.total(), counts.total(), set()
        for top in sorted(sizes, key=lambda t: -max(sizes[t] / MAX_BYTES, counts[t] / MAX_FILES)):
            if size > MAX_BYTES or count > MAX_FILES:
                size, count = size - sizes[top], count - counts[top]
                over.add(top)
        return over

    def _copy(self, path: str, status: os.stat_result) -> _State | None:
        if sys.platform == "win32":  # it has no sandbox, and so no checkpoints
            raise NotImplementedError
        now = stamp(status)
        try:
            content = content_of(Path(path), status.st_mode, path)
        except (OSError, Unreadable):
            return None
        if (key := digest(content)) not in self._copies:
            if not self._file:
                folder = self._data_folder
                place = folder if folder and folder.is_dir() else None  # /tmp may be in memory
                self._file = tempfile.TemporaryFile(dir=place, buffering=0)  # noqa: SIM115
                self._close = weakref.finalize(self, self._file.close)
            try:
                if os.pwrite(self._file.fileno(), content, self._size) < len(content):
                    return None
            except OSError:  # the disk is full
                return None
            self._copies[key] = self._size, len(content)
            self._size += len(content)
        return _State(now, key, status.st_mode)

    def _content(self, key: str) -> bytes:
        if sys.platform == "win32":
            raise NotImplementedError
        assert self._file
        offset, size = self._copies[key]
        return os.pread(self._file.fileno(), size, offset)


def _can_cover(status: os.stat_result) -> bool:
    """A file with a second name may be outside the folder too, and would change there."""
    is_file = stat.S_ISREG(status.st_mode)
    return not is_file or (status.st_size <= MAX_FILE_BYTES and status.st_nlink == 1)


def _without_copy(path: str, status: os.stat_result) -> _State:
    try:
        return _State(stamp(status), digest_of(Path(path), status.st_mode, path), status.st_mode)
    except (OSError, Unreadable):
        return _State(None, "", status.st_mode)
