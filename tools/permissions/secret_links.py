"""What a link such as `.env` leads to is a secret, whatever its own name."""

import os
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tools.files.stamps import Stamp, stamp
from tools.permissions.secret_files import is_secret_file, is_secret_folder

MAX_ENTRIES = 200_000
MAX_SECONDS = 2
_REUSE = 4  # a result serves for so many times as long as it took, which bounds a burst's cost
_MIN_REUSED = 2000  # entries; a smaller tree is looked at afresh each time
_NOT_ENTERED = (".git", ".hg", ".svn", "node_modules", "site-packages")


class _Listing(NamedTuple):
    stamp: Stamp | None
    folders: list[str]
    links: list[str]
    size: int


class SecretLinks:
    """Blocks. It remembers each folder's links, so a second look is quick."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._listings: dict[str, _Listing] = {}
        self._recent: dict[tuple[Path, bool], tuple[float, frozenset[str]]] = {}

    def targets(self, root: Path, *, below: bool) -> frozenset[str]:
        """Of the links in `root`, above it and in the home folder; with `below`, under it too."""
        began = time.monotonic()
        until, targets = self._recent.get((root, below), (0, frozenset()))
        if began < until:
            return targets
        around = {self._home, root, *root.parents}
        links = [link for folder in around for link in self._listing(str(folder)).links]
        waiting, count = deque([str(root)] * below), 0
        while waiting and count < MAX_ENTRIES and time.monotonic() < began + MAX_SECONDS:
            listing = self._listing(waiting.popleft())
            waiting += listing.folders
            links += listing.links
            count += listing.size
        targets = secret_targets(links)
        now = time.monotonic()
        if count > _MIN_REUSED:
            self._recent[root, below] = now + (now - began) * _REUSE, targets
        return targets

    def _listing(self, folder: str) -> _Listing:
        try:
            now = stamp(os.lstat(folder))
            if now and (known := self._listings.get(folder)) and known.stamp == now:
                return known
            with os.scandir(folder) as scan:
                entries = list(scan)
        except (OSError, ValueError):
            return _Listing(None, [], [], 0)
        entered = (e for e in entries if e.is_dir(follow_symlinks=False))
        folders = [entry.path for entry in entered if entry.name not in _NOT_ENTERED]
        links = [e.path for e in entries if e.is_symlink() and _has_secret_name(e.path)]
        listing = self._listings[folder] = _Listing(now, folders, links, len(entries))
        return listing


def secret_targets(links: Iterable[str]) -> frozenset[str]:
    """Where those of `links` lead that have a secret's name."""
    return frozenset(filter(None, map(_secret_target, filter(_has_secret_name, links))))


def _has_secret_name(link: str) -> bool:
    return is_secret_file(link) or any(map(is_secret_folder, Path(link).parts[-2:]))


def _secret_target(link: str) -> str:
    """A folder named `.env` is a virtual environment."""
    is_secret = is_secret_folder(link.rpartition(os.sep)[2]) or not os.path.isdir(link)  # noqa: PTH112
    return os.path.realpath(link) if is_secret else ""
