"""Finds what must be hidden in a folder. It remembers what it read, so a second look is quick."""

import os
import time
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import Literal, NamedTuple

from tools.files.stamps import Stamp, stamp
from tools.files.text_files import Unreadable, read_bytes
from tools.permissions.access import AccessRules
from tools.permissions.listings import Listing
from tools.permissions.secret_files import holds_private_key
from tools.permissions.secret_links import MAX_ENTRIES, secret_targets
from tools.sandbox.boundary import CannotConfine

MAX_SECONDS = 5

FileCheck = Literal["none", "names", "contents"]


@dataclass(slots=True)
class Findings:
    secret_files: list[str] = field(default_factory=list)
    secret_folders: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    special: list[str] = field(default_factory=list)

    def add(self, listing: Listing) -> None:
        """All but its secret files, which take time to tell."""
        self.secret_folders += listing.secret_folders + listing.own_folders
        if listing.is_unreadable:  # a command could make it readable again
            self.secret_folders.append(listing.path)
        self.repositories += listing.repositories
        self.packages += listing.packages
        self.links += listing.links
        self.special += listing.special

    def extend(self, other: "Findings") -> None:
        for name in self.__slots__:
            getattr(self, name).extend(getattr(other, name))


class _Contents(NamedTuple):
    """What the files of one listing held, at their times of change."""

    listing: Listing
    names: list[bytes]
    changed: list[int]
    keys: list[str]  # those that hold a private key, or cannot be checked
    hard_links: list[tuple[str, os.stat_result]]


class Survey:
    def __init__(self, access: AccessRules) -> None:
        self._access = access
        self._contents: dict[str, _Contents] = {}
        self._keys: dict[str, tuple[Stamp | None, bool]] = {}

    def of(self, root: Path, files: FileCheck, *, packages: bool = False) -> Findings:
        """`files` says how secret files are told, if at all. With `packages`, libraries count."""
        access, found, listings, count = self._access, Findings(), [], 0
        deadline = time.monotonic() + MAX_SECONDS
        is_hard_link = access.hard_link_test(root)
        for listing in access.listings.walk(str(root), packages=packages):
            listings.append(listing)
            count += listing.size
            if count > MAX_ENTRIES:
                raise CannotConfine("sandbox.ask_too_many_files")
            _require_time(deadline)
            if listing.is_secret:  # it is hidden whole, and only its links count
                continue
            found.add(listing)
            if files != "none":
                found.secret_files += listing.secret_files
            if files == "contents" and listing.file_names:
                held = self._contents_of(listing, deadline)
                found.secret_files += held.keys
                found.secret_files += [f for f, status in held.hard_links if is_hard_link(status)]
        for target in access.links.find(root, below=False).targets | secret_targets(listings):
            if access.folder in (path := Path(target)).parents and path.exists():
                (found.secret_folders if path.is_dir() else found.secret_files).append(target)
        return found

    def _contents_of(self, listing: Listing, deadline: float) -> _Contents:
        """Each search pays this for each file, so an unchanged one costs one short system call."""
        known = self._contents.get(listing.path)
        if known and known.listing is listing and known.changed == _times_of_change(known):
            return known
        held, is_settled = _Contents(listing, [], [], [], []), True
        secret = set(listing.secret_files)
        for file in filterfalse(secret.__contains__, listing.files):
            _require_time(deadline)
            try:
                status = os.lstat(file)
            except OSError as error:
                if not isinstance(error, FileNotFoundError):
                    held.keys.append(file)
                is_settled = False
                continue
            held.names.append(os.fsencode(file.rpartition("/")[2]))
            held.changed.append(status.st_ctime_ns)
            is_settled &= (now := stamp(status)) is not None
            if self._may_hold_key(file, now):
                held.keys.append(file)
            elif status.st_nlink > 1:
                held.hard_links.append((file, status))
        if is_settled:
            self._contents[listing.path] = held
        return held

    def _may_hold_key(self, file: str, now: Stamp | None) -> bool:
        if not now or self._keys.get(file, (None,))[0] != now:
            try:
                self._keys[file] = now, holds_private_key(read_bytes(Path(file), file))
            except Unreadable as error:
                self._keys[file] = now, error.key == "tools.cannot_read"
        return self._keys[file][1]


def _require_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise CannotConfine("sandbox.ask_too_many_files")


def _times_of_change(known: _Contents) -> list[int] | None:
    try:
        descriptor = os.open(known.listing.path, os.O_RDONLY)
        try:
            return [os.lstat(name, dir_fd=descriptor).st_ctime_ns for name in known.names]
        finally:
            os.close(descriptor)
    except OSError:
        return None
