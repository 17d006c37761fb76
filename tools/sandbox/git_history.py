"""Tells whether a repository's objects hold a secret, which git would show on request."""

import hashlib
import os
import re
import signal
import sys
import threading
from binascii import hexlify
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tools.files.stamps import Stamp, stamp
from tools.files.text_files import MAX_FILE_BYTES, Unreadable, read_bytes
from tools.permissions.secret_files import holds_private_key, is_secret_file, is_secret_folder
from tools.sandbox.boundary import Boundary, CannotConfine
from tools.sandbox.sandbox import Sandbox

MAX_PACKED_BYTES = 100 * 2**20
MAX_SECONDS = 5


class GitHistory:
    """Each object is read once. Git runs in the sandbox, as a repository's settings can be code."""

    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        self._repository, self._sandbox = folder / ".git", sandbox
        self._index: tuple[Stamp | None, list[str]] = None, []
        self._checked: list[Stamp | None] = [None]
        self._problem: CannotConfine | None = None
        self._clean: set[bytes] = set()
        self._clean_entries: set[bytes] = set()
        self._named: set[bytes] = set()
        self._names: set[bytes] = set()  # of files and folders, in any commit

    def tracked(self, boundary: Boundary) -> list[str]:
        now = _stamp(self._repository / "index")
        if not now or now != self._index[0]:
            with self._git(boundary, "ls-files", "-z") as output:
                names = os.fsdecode(output.read()).split("\0")[:-1]
            self._index = now, names
        return self._index[1]

    def require_clean(
        self, boundary: Boundary, secret_files: list[str], linked: Iterable[str]
    ) -> None:
        """Raises `CannotConfine` if it holds a secret, or is too large to tell."""
        objects = self._repository / "objects"
        now = [_stamp(path) for path in (self._repository / "index", *sorted(objects.iterdir()))]
        if None in now or now != self._checked:
            try:
                self._check(boundary)
                self._problem = None
            except CannotConfine as problem:
                self._problem = problem
            self._checked = now
        if self._problem:
            raise self._problem.with_traceback(None)
        # The target of a linked `.env` has a plain name, and git may hold older versions of it.
        folder = self._repository.parent
        for path in map(Path, linked):
            if folder in path.parents and os.fsencode(path.name) in self._names:
                inside = f":(literal){path.relative_to(folder)}"
                with self._git(
                    boundary, "rev-list", "-1", "--all", "--reflog", "--", inside
                ) as log:
                    if log.read():
                        raise CannotConfine("sandbox.ask_history_secret")
        # One that was staged and taken back lives on without a name. A copy of a template has one.
        for file in secret_files:
            with suppress(Unreadable):
                data = read_bytes(Path(file), file, 2**20)
                blob = b"blob %d\0%s" % (len(data), data)
                ids = {hashlib.new(kind, blob).hexdigest().encode() for kind in ("sha1", "sha256")}
                if data and (ids & self._clean) - self._named:
                    raise CannotConfine("sandbox.ask_history_secret")

    def _check(self, boundary: Boundary) -> None:
        packs = (self._repository / "objects" / "pack").glob("*.pack")
        if sum(pack.stat().st_size for pack in packs) > MAX_PACKED_BYTES:
            raise CannotConfine("sandbox.ask_history_unchecked")
        for path in self.tracked(boundary):
            if is_secret_file(f"/{path}") or any(map(is_secret_folder, path.split("/")[:-1])):
                raise CannotConfine("sandbox.ask_history_secret")
        listing = "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"
        with self._git(boundary, "cat-file", *listing) as output:
            new = [name for name in output.read().split() if name not in self._clean]
        with self._git(boundary, "cat-file", "--batch", given=b"\n".join(new)) as output:
            for name in new:
                header = output.readline().split()
                if len(header) != 3 or int(header[2]) > MAX_FILE_BYTES:
                    raise CannotConfine("sandbox.ask_history_unchecked")
                if len(data := output.read(int(header[2]) + 1)) <= int(header[2]):
                    raise CannotConfine("sandbox.ask_history_unchecked")
                is_tree = header[1] == b"tree"
                if self._names_secret(data, len(name) // 2) if is_tree else holds_private_key(data):
                    raise CannotConfine("sandbox.ask_history_secret")
                self._clean.add(name)

    def _names_secret(self, tree: bytes, id_length: int) -> bool:
        entries = dict(re.findall(rb"(\d+ [^\0]+)\0(.{%d})" % id_length, tree, re.DOTALL))
        for entry in entries.keys() - self._clean_entries:
            mode, _, name = os.fsdecode(entry).partition(" ")
            self._names.add(os.fsencode(name))
            # Some folders make any plain file in them a secret.
            path = f"/{name}/file" if mode == "40000" else f"/{name}"
            if is_secret_file(path) or (mode == "40000" and is_secret_folder(name)):
                return True
        self._clean_entries.update(entries)
        self._named.update(map(hexlify, entries.values()))
        return False

    @contextmanager
    def _git(self, boundary: Boundary, *arguments: str, given: bytes = b"") -> Iterator[IO[bytes]]:
        program = ["git", "--no-replace-objects", *arguments]
        with self._sandbox.start(boundary, program, given) as process:

            def stop() -> None:
                if sys.platform != "win32" and process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

            assert process.stdout
            timer = threading.Timer(MAX_SECONDS, stop)
            timer.daemon = True
            timer.start()
            try:
                yield process.stdout
                if process.wait():
                    raise CannotConfine("sandbox.ask_history_unchecked")
            finally:
                timer.cancel()
                stop()


def _stamp(path: Path) -> Stamp | None:
    try:
        return stamp(path.stat())
    except FileNotFoundError:
        return 0, 0, 0, 0
