"""Finds what must be hidden in a folder. It remembers what it saw, so a second look is quick."""

import os
import time
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from tools.files.stamps import Stamp, is_too_new, stamp
from tools.files.text_files import Unreadable, read_bytes
from tools.permissions.access import AccessRules
from tools.permissions.secret_files import holds_private_key, is_secret_file, is_secret_folder
from tools.permissions.secret_links import secret_targets
from tools.sandbox.boundary import CannotConfine

MAX_ENTRIES = 200_000
MAX_SECONDS = 5
_PACKAGES = ("node_modules", "site-packages")
_REPOSITORIES = (".git", ".hg", ".svn")


@dataclass(slots=True)
class Findings:
    secret_files: list[str] = field(default_factory=list)
    secret_folders: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # folders of installed libraries
    links: list[str] = field(default_factory=list)
    special: list[str] = field(default_factory=list)  # pipes, sockets and devices

    def add(self, other: "Findings") -> None:
        for name in self.__slots__:
            getattr(self, name).extend(getattr(other, name))


@dataclass(slots=True)
class _Listing:
    stamp: Stamp | None
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    findings: Findings | None = None
    names: list[bytes] = field(default_factory=list)  # of `files`
    changed: list[int] | None = None  # their times of change, when `keys` was found
    keys: list[str] = field(default_factory=list)


class Survey:
    def __init__(self, access: AccessRules) -> None:
        self._access = access
        self._listings: dict[str, _Listing] = {}
        self._keys: dict[str, tuple[Stamp | None, bool]] = {}

    def of(self, root: Path, *, contents: bool = False, packages: bool = False) -> Findings:
        """With `contents`, files are read for private keys. With `packages`, libraries count."""
        found, waiting, count = Findings(), [str(root)], 0
        deadline = time.monotonic() + MAX_SECONDS
        while waiting:
            folder = waiting.pop()
            try:
                listing = self._listing(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # a command could make it readable again
                found.secret_folders.append(folder)
                continue
            waiting += listing.folders
            if listing.findings:
                found.add(listing.findings)
                waiting += listing.findings.packages if packages else ()
            count += len(listing.files) + 1
            if contents:
                found.secret_files += self._with_keys(folder, listing, deadline)
            if count > MAX_ENTRIES or time.monotonic() > deadline:
                raise CannotConfine("sandbox.ask_too_many_files")
        for target in self._access.linked_secrets(root) | secret_targets(found.links):
            if self._access.folder in (path := Path(target)).parents and path.exists():
                (found.secret_folders if path.is_dir() else found.secret_files).append(target)
        return found

    def _listing(self, folder: str) -> _Listing:
        now = stamp(os.lstat(folder))
        if now and (known := self._listings.get(folder)) and known.stamp == now:
            return known
        listing, found = _Listing(now), Findings()
        with os.scandir(folder) as entries:
            for entry in entries:
                name, path = entry.name, entry.path
                if entry.is_symlink():
                    kind = found.links
                elif name.lower() in _REPOSITORIES:
                    kind = found.repositories
                elif entry.is_dir():
                    kind = found.packages if name in _PACKAGES else listing.folders
                    if is_secret_folder(name) or self._access.is_own(path):
                        kind = found.secret_folders
                elif is_secret_file(path) or self._access.is_own(path):
                    kind = found.secret_files
                else:
                    kind = listing.files if entry.is_file() else found.special
                kind.append(path)
        listing.findings = None if found == Findings() else found
        self._listings[folder] = listing
        return listing

    def _with_keys(self, folder: str, listing: _Listing, deadline: float) -> list[str]:
        """Each search pays this for each file, so an unchanged one costs one short system call."""
        if listing.changed is None:
            listing.names = [os.fsencode(file.rpartition("/")[2]) for file in listing.files]
        changed = _times_of_change(folder, listing.names)
        if changed is not None and changed == listing.changed:
            return listing.keys
        is_settled = changed is not None and not any(map(is_too_new, changed))
        in_time = takewhile(lambda _: time.monotonic() < deadline, listing.files)
        keys = list(filter(self._may_hold_key, in_time))
        if is_settled and time.monotonic() < deadline:
            listing.keys, listing.changed = keys, changed
        return keys

    def _may_hold_key(self, file: str) -> bool:
        try:
            now = stamp(os.lstat(file))
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        if not now or self._keys.get(file, (None,))[0] != now:
            try:
                self._keys[file] = now, holds_private_key(read_bytes(Path(file), file))
            except Unreadable as error:
                self._keys[file] = now, error.key == "tools.cannot_read"
        return self._keys[file][1]


def _times_of_change(folder: str, names: list[bytes]) -> list[int] | None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            return [os.lstat(name, dir_fd=descriptor).st_ctime_ns for name in names]
        finally:
            os.close(descriptor)
    except OSError:
        return None
