"""A secret is one under any name: what a link such as `.env` leads to, and its hard links."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.permissions.listings import Listing, Listings
from tools.permissions.secret_files import is_secret_folder

MAX_ENTRIES = 200_000
MAX_SECONDS = 2
_REUSE = 4  # a result serves for so many times as long as it took, which bounds a burst's cost
_MIN_REUSED = 2000  # entries; a smaller tree is looked at afresh each time

FileId = tuple[int, int]  # device and inode


class Linked(NamedTuple):
    targets: frozenset[str] = frozenset()  # of symbolic links with a secret's name
    files: frozenset[FileId] = frozenset()  # the secrets that have several hard links


class SecretLinks:
    """Everything here blocks."""

    def __init__(self, listings: Listings, home: Path, own: Collection[Path]) -> None:
        self._listings, self._home, self._own = listings, home, own
        self._recent: dict[tuple[Path, bool, bool], tuple[float, Linked]] = {}

    def find(self, root: Path, *, below: bool, hard: bool = False) -> Linked:
        """Looks in `root`, above it and in the home folder; with `below`, under it too.

        `files` is filled in only with `hard`, as that takes a look at the name of every file.
        """
        began, count = time.monotonic(), 0
        until, linked = self._recent.get((root, below, hard), (0, Linked()))
        if began < until:
            return linked

        def walk(folder: str) -> Iterator[Listing]:
            nonlocal count
            for listing in self._listings.walk(folder):
                if count >= MAX_ENTRIES or time.monotonic() > began + MAX_SECONDS:
                    return
                count += listing.size
                yield listing

        near = [self._listings.of(str(folder)) for folder in {self._home, root, *root.parents}]
        near += walk(str(root)) if below else ()
        linked = Linked(secret_targets(near))
        if hard:
            secrets = [path for each in near for path in each.secret_files + each.secret_folders]
            secrets += linked.targets
            secrets += [file for path in secrets for each in walk(path) for file in each.files]
            # Not deeper: the packages installed there share their files with any project's.
            for own in map(str, self._own):
                secrets += [own, *self._listings.of(own).files]
            linked = linked._replace(files=frozenset(_with_several_names(secrets)))
        if count > _MIN_REUSED:
            now = time.monotonic()
            self._recent[root, below, hard] = now + (now - began) * _REUSE, linked
        return linked


def secret_targets(listings: Iterable[Listing]) -> frozenset[str]:
    """Where their links with a secret's name lead. A folder `.env` is a virtual environment."""
    return frozenset(
        os.path.realpath(link)
        for listing in listings
        for link in listing.secret_links
        if is_secret_folder(link.rpartition(os.sep)[2]) or not os.path.isdir(link)  # noqa: PTH112
    )


def _with_several_names(paths: Iterable[str]) -> Iterator[FileId]:
    for path in paths:
        with suppress(OSError):
            if (status := os.lstat(path)).st_nlink > 1:
                yield status.st_dev, status.st_ino
