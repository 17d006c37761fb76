"""The one walk that looks for secrets. A folder is read again only when it has changed."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property

from tools.files.stamps import Stamp, stamp
from tools.permissions.secret_files import is_secret_file, is_secret_folder

REPOSITORIES = (".git", ".hg", ".svn")
_PACKAGES = ("node_modules", "site-packages")


class Listing:
    """One folder's entries by kind. One that has gone is empty."""

    def __init__(self, path: str, is_own: Callable[[str], bool]) -> None:
        self.path, self._is_own = path, is_own
        self.is_secret = any(map(is_secret_folder, path.split(os.sep)))  # noqa: PTH206
        self.stamp: Stamp | None = None
        self.is_unreadable = False
        self.size = 0
        self.file_names: list[str] = []
        self.special: list[str] = []  # pipes, sockets and devices
        self.links: list[str] = []
        self.folders: list[str] = []  # but for the next three kinds
        self.own_folders: list[str] = []
        self.packages: list[str] = []  # folders of installed libraries
        self.repositories: list[str] = []

    def add(self, entry: os.DirEntry[str]) -> None:
        self.size += 1
        if entry.is_file(follow_symlinks=False) and entry.name.lower() not in REPOSITORIES:
            self.file_names.append(entry.name)  # whole paths would take twice the memory
            return
        if entry.is_symlink():
            kind = self.links
        elif entry.name.lower() in REPOSITORIES:
            kind = self.repositories
        elif not entry.is_dir():
            kind = self.special
        elif self._is_own(entry.path):
            kind = self.own_folders
        else:
            kind = self.packages if entry.name in _PACKAGES else self.folders
        kind.append(entry.path)

    @property
    def files(self) -> list[str]:
        start = self.path.rstrip(os.sep) + os.sep
        return [start + name for name in self.file_names]

    # Judging names takes most of the time of a first walk, so it waits until it is needed.

    @cached_property
    def secret_files(self) -> list[str]:
        return [f for f in self.files + self.special if is_secret_file(f) or self._is_own(f)]

    @cached_property
    def secret_folders(self) -> list[str]:
        return [path for path in self.folders if is_secret_folder(path.rpartition(os.sep)[2])]

    @cached_property
    def secret_links(self) -> list[str]:
        return [
            link
            for link in self.links
            if is_secret_file(link) or any(map(is_secret_folder, link.rsplit(os.sep, 2)[-2:]))
        ]


class Listings:
    """Everything here blocks."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self._known: dict[str, Listing] = {}

    def of(self, folder: str) -> Listing:
        try:
            now = stamp(os.lstat(folder))
            if now and (known := self._known.get(folder)) and known.stamp == now:
                return known
            listing = Listing(folder, self._is_own)
            with os.scandir(folder) as entries:
                for entry in entries:
                    listing.add(entry)
        except (OSError, ValueError) as error:
            listing = Listing(folder, self._is_own)
            listing.is_unreadable = not isinstance(error, FileNotFoundError | NotADirectoryError)
            return listing
        listing.stamp, self._known[folder] = now, listing
        return listing

    def walk(self, root: str, *, packages: bool = False) -> Iterator[Listing]:
        """Breadth first. It enters no link, no repository and none of our own folders."""
        waiting = deque([root])
        while waiting:
            yield (listing := self.of(waiting.popleft()))
            waiting += listing.folders
            if packages:
                waiting += listing.packages
