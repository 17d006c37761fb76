"""The sandbox on Linux: new namespaces, in which only what is mounted exists."""

import os
import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.sandbox.boundary import Boundary, CannotConfine
from tools.sandbox.seccomp import MACHINES, socket_filter

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /run/current-system/sw"
# Not all of /etc, which has passwords that root can read.
_SETTINGS = "ld.so.cache alternatives passwd group localtime"


class Bubblewrap:
    name, can_replace = "bubblewrap", True

    def __init__(self, program: str, private: Path) -> None:
        """`private` is a folder for our own files, which no command can write."""
        if (machine := platform.machine()) not in MACHINES:
            raise CannotConfine("sandbox.unsupported", system=machine)
        self._program, self._filter = program, private / "filter"
        self._filter.write_bytes(socket_filter(machine))
        self._empty, self._unreadable = private / "empty", private / "unreadable"
        self._empty.touch(0o400)
        self._unreadable.touch(0)
        paths = [*_SYSTEM.split(), *(f"/etc/{name}" for name in _SETTINGS.split())]
        self.system: Sequence[Path] = [Path(path) for path in paths if os.path.lexists(path)]

    def wrap(self, boundary: Boundary, program: Sequence[str]) -> list[str]:
        # No new session: the command has one already, by which all that it starts is found.
        options = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--seccomp", "3"]
        mounts = [str(word) for mount in self._mounts(boundary) for word in mount]
        with_filter = ["/bin/sh", "-c", 'exec "$@" 3<"$0"', str(self._filter)]
        return [*with_filter, self._program, *options, *mounts, "--", *program]

    def _mounts(self, boundary: Boundary) -> Iterator[tuple[str | Path, ...]]:
        folder, scratch = boundary.folder, boundary.scratch
        yield "--proc", "/proc", "--dev", "/dev"
        # The folders on the way are not the real ones, so listing them must fail, not mislead.
        ends = (folder, scratch, *self.system, *boundary.readable, *boundary.replaced)
        on_the_way = {parent for end in ends for parent in end.parents[:-1]}
        for parent in sorted(on_the_way):
            if not any(map(parent.is_relative_to, ends)):
                yield "--perms", "0311", "--dir", parent
        for path in self.system:
            is_link = path.parent == path.parent.parent and path.is_symlink()
            yield ("--symlink", path.readlink(), path) if is_link else ("--ro-bind-try", path, path)
        for path in boundary.readable:
            yield "--ro-bind-try", path, path
        yield "--bind", scratch, scratch
        yield "--bind" if boundary.writable else "--ro-bind", folder, folder
        if boundary.writable:
            # A mount cannot be renamed. Else what is protected could be moved with its folder.
            protected = (*boundary.hidden, *boundary.locked)
            for parent in sorted({parent for path in protected for parent in path.parents}):
                if folder in parent.parents:
                    yield "--bind", parent, parent
        for path in boundary.locked:
            yield "--ro-bind", path, path
        for path, shown in boundary.replaced.items():
            yield "--ro-bind", shown, path
        for path in boundary.hidden:
            if path.is_dir():
                mode = "0000" if boundary.writable else "0555"
                yield "--perms", mode, "--tmpfs", path, "--remount-ro", path
            else:
                yield "--ro-bind", self._unreadable if boundary.writable else self._empty, path
        yield "--chmod", "0111", "/", "--remount-ro", "/", "--chdir", folder
