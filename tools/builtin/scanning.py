"""The files that one search covers, their text, and what it had to leave out."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tools.builtin.globs import glob_test
from tools.builtin.walking import Entry, FileTree
from tools.context import ToolContext
from tools.files.text_files import Unreadable, decode_document, detect_encoding, read_text
from tools.permissions.secret_files import holds_private_key
from tools.util.text import format_size

SEARCH_SECONDS = 30
MAX_SEARCHED_BYTES = 16 * 2**20
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Source(NamedTuple):
    name: str  # as results show it
    inside: str = ""  # its path below the searched folder
    entry: Entry | None = None  # None for the one file that the call named


class Scan:
    def __init__(self, context: ToolContext, root: Path, glob: str) -> None:
        self._context, self._root, self._glob = context, root, glob
        self._name = context.access.name(root)
        self._prefix = "" if self._name == "." else self._name.rstrip("/") + "/"
        self._left_out = self._too_large = self._keys = self._guessed = 0
        self._deadline = float("inf")
        self.timed_out = False

    def start(self) -> None:
        self._deadline = min(self._deadline, time.monotonic() + SEARCH_SECONDS)

    def stop(self) -> None:
        self._deadline = 0

    def is_late(self) -> bool:
        self.timed_out = time.monotonic() > self._deadline
        return self.timed_out

    def top(self) -> list[Source]:
        """The folder's own entries, folders first."""
        tree = FileTree(self._root, self._context.access)
        entries = sorted(tree.top(), key=lambda e: not e.is_dir(follow_symlinks=False))
        self._left_out = tree.left_out
        return [Source(self._prefix + entry.name, entry.name, entry) for entry in entries]

    def sources(self) -> Iterator[Source]:
        """All that the path and the glob select, until time is up."""
        self._too_large = self._keys = self._guessed = 0  # a second pass meets them again
        if not self._root.is_dir():
            yield Source(self._name)
            return
        tree = FileTree(self._root, self._context.access)
        is_wanted = glob_test(self._glob.removeprefix(f"{self._context.access.folder}/"))
        for entry in tree.walk():
            if self.is_late():
                break
            inside = tree.relative(entry)
            # A glob with folders may start at the working folder instead of at `path`.
            if is_wanted(self._prefix + inside if "/" in self._glob else inside):
                yield Source(self._prefix + inside, inside, entry)
        self._left_out = tree.left_out

    def text(self, source: Source) -> bytes:
        """As UTF-8, and not yet masked."""
        if source.entry is None:
            return read_text(self._root, source.name).encode()
        return self._text(source.entry) if source.entry.is_file(follow_symlinks=False) else b""

    def masked(self, data: bytes) -> str:
        """Before matching: a match inside a secret, or a line cut there, would give a part away."""
        return self._context.mask(data.decode())

    def notes(self) -> list[str]:
        left_out = self._keys + self._left_out
        notes = {
            f"Stopped after {SEARCH_SECONDS} s; narrow the path.": self.timed_out,
            f"Skipped {left_out} ignored, secret or locked entries.": left_out,
            f"Skipped {self._too_large} files over {MAX_SEARCHED_BYTES >> 20} MB.": self._too_large,
            f"Guessed the encoding of {self._guessed} files.": self._guessed,
        }
        return [note for note, applies in notes.items() if applies]

    def _text(self, entry: Entry) -> bytes:
        """A file's text as UTF-8; empty if it is binary, secret or too large."""
        try:
            descriptor = os.open(entry.path, _OPEN_FLAGS)  # `open` would double the whole search
            try:
                size = os.fstat(descriptor).st_size
                if size > MAX_SEARCHED_BYTES:
                    self._too_large += 1
                    return b""
                data = os.read(descriptor, min(size, 8192))
                if b"\0" in data:
                    detect_encoding(data)  # raises for a binary file, before the rest is read
                if size > len(data):
                    data += os.read(descriptor, size - len(data))
            finally:
                os.close(descriptor)
            if not data.isascii() or b"\r" in data or b"\0" in data:
                document = decode_document(data)
                self._guessed += bool(document.guessed_encoding)
                data = document.text.encode()
        except (OSError, Unreadable):
            return b""
        if holds_private_key(data):
            self._keys += 1
            return b""
        return data


def is_folder(source: Source) -> bool:
    return source.entry is not None and source.entry.is_dir(follow_symlinks=False)


def size_of(source: Source) -> int | None:
    """None for what is not a plain file."""
    try:
        entry = source.entry
        return entry.stat().st_size if entry and entry.is_file(follow_symlinks=False) else None
    except OSError:  # it has just gone
        return None


def described(source: Source) -> str:
    if (size := size_of(source)) is None:
        return source.name + "/" * is_folder(source)
    return f"{source.name} ({format_size(size)})"
