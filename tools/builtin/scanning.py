"""The files that one search covers, their text, and what it had to leave out."""

import os
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tools.builtin.globs import glob_test
from tools.builtin.walking import Entry, FileTree
from tools.context import ToolContext
from tools.documents.document import Document
from tools.documents.reader import format_of, read_document
from tools.files.text_files import (
    Unreadable,
    decode_document,
    detect_encoding,
    is_plain_utf8,
    read_bytes,
)
from tools.permissions.secret_files import holds_private_key
from tools.util.text import brief, format_size

SEARCH_SECONDS = 30
MAX_SEARCHED_BYTES = 16 * 2**20
_MAX_NAMED = 3
_MAX_KEPT_BYTES = 32 * 2**20
_UNREAD_PAGES = ("documents.scans", "documents.broken_pages")
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Source(NamedTuple):
    name: str  # as results show it
    inside: str = ""  # its path below the searched folder
    entry: Entry | None = None  # None for the one file that the call named


class Text(NamedTuple):
    data: bytes = b""  # UTF-8, and not yet masked
    places: tuple[tuple[int, str], ...] = ()  # the line on which each begins

    def locate(self, line: int) -> str:
        """As in "12 (page 3)"."""
        index = bisect_right(self.places, line, key=lambda place: place[0])
        return f"{line} ({self.places[index - 1][1]})" if index else str(line)


class Scan:
    def __init__(self, context: ToolContext, root: Path, glob: str) -> None:
        self._context, self._root, self._glob = context, root, glob
        self._name = context.access.name(root)
        self._prefix = "" if self._name == "." else self._name.rstrip("/") + "/"
        self._left_out = self._too_large = self._secrets = self._guessed = 0
        self._is_hard_link = context.access.hard_link_test(root)
        self._deadline = float("inf")
        self.timed_out = False
        self.unread: dict[str, str] = {}  # why a document was not searched whole, by its name
        self._converted: dict[str, Text] = {}  # kept for a second pass
        self._kept_bytes = 0

    def start(self, seconds: float | None = None) -> None:
        self._deadline = min(self._deadline, time.monotonic() + (seconds or SEARCH_SECONDS))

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
        self._too_large = self._secrets = self._guessed = 0  # a second pass meets them again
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

    def text(self, source: Source, matches: Callable[[bytes], object]) -> Text:
        """Empty for a file that cannot be searched. `matches` tells a text worth searching."""
        if source.name in self._converted:
            return self._converted[source.name]
        if source.entry is None:
            return self._to_text(read_bytes(self._root, source.name), source.name, matches)
        if not source.entry.is_file(follow_symlinks=False):
            return Text()
        try:
            text = self._to_text(self._bytes(source.entry, source.name), source.name, matches)
        except OSError:
            return Text()
        except Unreadable as error:
            if not error.key.startswith("tools.binary"):
                self.unread[source.name] = str(error)
                self._converted[source.name] = Text()
            return Text()
        if holds_private_key(text.data):
            self._secrets += 1
            self._converted.pop(source.name, None)
            return Text()
        return text

    def masked(self, data: bytes) -> str:
        """Before matching: a match inside a secret, or a line cut there, would give a part away."""
        return self._context.mask(data.decode())

    def notes(self) -> list[str]:
        left_out = self._secrets + self._left_out
        causes = [brief(cause, 150) for cause in self.unread.values()]
        notes = {
            f"Not searched: {' '.join(causes[:_MAX_NAMED])}": causes,
            f"Nor {len(causes) - _MAX_NAMED} more documents.": len(causes) > _MAX_NAMED,
            f"Stopped after {SEARCH_SECONDS} s; narrow the path.": self.timed_out,
            f"Skipped {left_out} ignored, secret or locked entries.": left_out,
            f"Skipped {self._too_large} files over {MAX_SEARCHED_BYTES >> 20} MB.": self._too_large,
            f"Guessed the encoding of {self._guessed} files.": self._guessed,
        }
        return [note for note, applies in notes.items() if applies]

    def _bytes(self, entry: Entry, name: str) -> bytes:
        """Empty if it is too large, or a secret."""
        descriptor = os.open(entry.path, _OPEN_FLAGS)  # `open` would double the whole search
        try:
            if self._is_hard_link(status := os.fstat(descriptor)):
                self._secrets += 1
                return b""
            size = status.st_size
            data = os.read(descriptor, min(size, 8192))
            if len(data) == size:
                return data
            if format_of(data, name) in ("pdf", "office", "notebook"):
                return read_bytes(Path(entry.path), name)
            if size > MAX_SEARCHED_BYTES:
                self._too_large += 1
                return b""
            if b"\0" in data:
                detect_encoding(data)  # raises for a binary file, before the rest is read
            return data + os.read(descriptor, size - len(data))
        finally:
            os.close(descriptor)

    def _to_text(self, data: bytes, name: str, matches: Callable[[bytes], object]) -> Text:
        kind = format_of(data, name)
        if kind not in ("text", "html"):
            text = self._convert(data, name)
            if (kept := self._kept_bytes + len(text.data)) <= _MAX_KEPT_BYTES:
                self._converted[name], self._kept_bytes = text, kept
            return text
        plain = data
        if not is_plain_utf8(data):
            decoded = decode_document(data, name)
            self._guessed += bool(decoded.guessed_encoding)
            plain = decoded.text.encode()
        # Converting every page of a built site would take minutes, so its source is tried first.
        if kind == "html" and matches(plain):
            text = self._convert(data, name)
            return text if matches(text.data) else Text(plain, ((1, "raw"),))
        return Text(plain)

    def _convert(self, data: bytes, name: str) -> Text:
        document = read_document(data, name)
        if notes := [each.note for each in document.left_out if each.phrase.key in _UNREAD_PAGES]:
            self.unread[name] = f"{name}: {' '.join(notes)}"
        return _without_marks(document)


def _without_marks(document: Document) -> Text:
    """With the lines that `read_file` shows, but blank where they are our own words."""
    parts, places = [""] * bool(document.left_out), []
    line = 1 + 2 * len(parts)
    for text, place in document.sections:
        if place:
            places.append((line, str(place)))
        parts.append(f"\n{text}" if place else text)
        line += parts[-1].count("\n") + 2
    return Text("\n\n".join(parts).encode(), tuple(places))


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
