"""Finding files by name and content, and listing a folder."""

import fnmatch
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import re2  # type: ignore[import-untyped]

from tools.builtin.walking import Entry, FileTree
from tools.context import ToolContext, changed_since_approval
from tools.files.text_files import Unreadable, decode_document, detect_encoding, read_text
from tools.permissions.secret_files import holds_private_key
from tools.plans import CallPlan, OutputCallback, ToolError
from tools.results import Phrase, ToolResult
from tools.util.text import brief, format_size, utf8_size
from tools.util.threads import run_in_thread

SEARCH_SECONDS = 30
MAX_SEARCHED_BYTES = 16 * 2**20
_MAX_MATCHES_PER_FILE = 20  # so that one log cannot crowd out the rest of a folder
_MAX_GLOBS = 1000
_MORE = ": …"
_LINE_BYTES = 200
_CUT = "Cut to fit; narrow the pattern, path or glob to see the rest."
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)


def search_files(
    context: ToolContext, pattern: str = "", path: str = "", glob: str = ""
) -> CallPlan:
    """List the files in a folder, or search their names and contents.

    Args:
        pattern: text or regex to find
        path: folder, default .
        glob: like *.py
    """
    pattern, glob = ("" if given in (".", "./") else given for given in (pattern, glob))
    if not glob and pattern in ("*", "**/*"):
        glob = "*"
    pattern = "" if pattern in (".*", glob) and not pattern.strip(".*/") else pattern
    root = context.access.resolve(path)
    name = context.access.name(root)
    shown_name = f"{root.name or root}{os.sep}" if name == "." else name
    query = brief(pattern or glob, 40)
    values = {"path": shown_name, "query": query}
    search = _Search(context, root, pattern, glob)

    def find(budget: int) -> ToolResult:
        if context.access.resolve(path) != root:
            raise changed_since_approval(name)
        if not os.path.lexists(root):
            raise context.missing(root, "Leave out path to search it.")
        lines, is_cut = _take(map(context.mask, search.lines()), budget)
        notes = " ".join(search.notes())
        lines, is_crowded = _take(lines, budget - utf8_size(notes) - len(_CUT) - 4)
        if is_cut := is_cut or is_crowded:
            notes = f"{_CUT} {notes}".strip()
        found = "\n".join(lines)
        content = found if found or is_cut else "No matches." if query else "Nothing to list."
        if is_cut or search.timed_out:
            key = "tools.searched_some" if query else "tools.listed_some"
        else:
            key = "tools.searched" if query else "tools.listed"
        return ToolResult(
            content + (f"\n[{notes}]" if notes else ""),
            Phrase(key, {**values, "count": sum(not line.endswith(_MORE) for line in lines)}),
            output=found,
            form="list",
        )

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        try:
            return await run_in_thread(lambda: find(budget))
        finally:
            search.deadline = 0  # stops the thread of a cancelled call

    activity = Phrase("tools.searching" if query else "tools.listing", values)
    return CallPlan(activity, shown_name, run, context.access.for_read(path, search=True))


def _take(lines: Iterable[str], room: int) -> tuple[list[str], bool]:
    taken: list[str] = []
    for line in lines:
        if (room := room - utf8_size(line) - 1) < 0:
            return taken, True
        taken.append(line)
    return taken, False


class _Search:
    def __init__(self, context: ToolContext, root: Path, pattern: str, glob: str) -> None:
        self._context, self._root, self._pattern, self._glob = context, root, pattern, glob
        self._regex, self._is_regex = _compile(pattern)
        self._tree: FileTree | None = None
        self._too_large = self._keys = self._guessed = 0
        self._has_more = False
        self.deadline = float("inf")
        self.timed_out = False

    def lines(self) -> Iterator[str]:
        self.deadline = min(self.deadline, time.monotonic() + SEARCH_SECONDS)
        name = self._context.access.name(self._root)
        if not self._root.is_dir():
            if self._regex is None:
                return iter([f"{name} ({format_size(self._root.stat().st_size)})"])
            return self._matches(name, read_text(self._root, name).encode())
        self._tree = FileTree(self._root, self._context.access)
        prefix = "" if name == "." else name.rstrip("/") + "/"
        if self._pattern or self._glob:
            return self._in_tree(self._tree, prefix)
        folders_first = sorted(self._tree.top(), key=lambda e: not e.is_dir(follow_symlinks=False))
        return (_described(prefix + entry.name, entry) for entry in folders_first)

    def notes(self) -> list[str]:
        left_out = self._keys + (self._tree.left_out if self._tree else 0)
        notes = {
            f"Stopped after {SEARCH_SECONDS} s; narrow the path.": self.timed_out,
            "The pattern is no RE2 regex, so it was taken as text.": (
                not self._is_regex and not self._pattern.startswith("*")
            ),
            f"Skipped {left_out} ignored, secret or locked entries.": left_out,
            f"Skipped {self._too_large} files over {MAX_SEARCHED_BYTES >> 20} MB.": self._too_large,
            f"Guessed the encoding of {self._guessed} files.": self._guessed,
            "… marks a file with more matches; give it as path to see them.": self._has_more,
        }
        return [note for note, applies in notes.items() if applies]

    def _in_tree(self, tree: FileTree, prefix: str) -> Iterator[str]:
        is_wanted = _glob_test(self._glob.removeprefix(f"{self._context.access.folder}/"))
        # Small models put "*.py" in `pattern`, so it is tried on names as a glob too.
        is_glob = re.fullmatch(r"[^\s()|\\]*\*[^\s()|\\]*", self._pattern) and self._pattern != "**"
        is_named = _glob_test(self._pattern) if is_glob else lambda path: False
        root_length = len(str(self._root).rstrip(os.sep)) + 1
        for entry in tree.walk():
            if time.monotonic() > self.deadline:
                self.timed_out = True
                return
            inside = entry.path[root_length:].replace(os.sep, "/")
            # A glob with folders may start at the working folder instead of at `path`.
            if not is_wanted(prefix + inside if "/" in self._glob else inside):
                continue
            name = inside if "/" in self._pattern else entry.name
            if (
                self._regex is None
                or self._regex.search(name.encode(errors="replace"))
                or is_named(inside)
            ):
                yield _described(prefix + inside, entry)
            if self._regex and entry.is_file(follow_symlinks=False) and (data := self._text(entry)):
                matches = self._matches(prefix + inside, data)
                yield from islice(matches, _MAX_MATCHES_PER_FILE)
                if next(matches, None):
                    self._has_more = True
                    yield prefix + inside + _MORE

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

    def _matches(self, name: str, data: bytes) -> Iterator[str]:
        if not self._regex.search(data):
            return
        # Masked first: a match inside a secret, or a line cut there, would give a part away.
        data = self._context.mask(data.decode()).encode()
        start, number = 0, 1
        while start < len(data) and (match := self._regex.search(data, start)):
            at = match.start()
            line_start = data.rfind(b"\n", 0, at) + 1
            line_end = end if (end := data.find(b"\n", at)) != -1 else len(data)
            number += data.count(b"\n", start, line_start)
            left = max(line_start, min(at - _LINE_BYTES // 4, line_end - _LINE_BYTES))
            line = data[left : min(line_end, left + _LINE_BYTES)].decode(errors="ignore").strip()
            before, after = "…" * (left > line_start), "…" * (left + _LINE_BYTES < line_end)
            yield f"{name}:{number}: {before}{line}{after}"
            start, number = line_end + 1, number + 1


def _compile(pattern: str) -> tuple[Any, bool]:
    """RE2 takes linear time on any pattern. Models mean "f(x)" as text, so that matches too."""
    if not pattern:
        return None, True
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    options.never_nl = "\n" not in pattern and "\\n" not in pattern
    source = pattern.encode(errors="replace")
    try:
        re2.compile(source, options)
        return re2.compile(b"(?m)%b|(?:%b)" % (re2.escape(source), source), options), True
    except re2.error:
        return re2.compile(re2.escape(source), options), False


def _glob_test(glob: str) -> Callable[[str], object]:
    """Matches a path's end, so that "*.py" and "tests/*.{js,ts}" work at any depth."""
    if not glob:
        return bool
    if glob.startswith("!"):
        is_excluded = _glob_test(glob[1:])
        return lambda path: not is_excluded(path)
    regexes = set()
    for choice in {glob, *_expand_braces(f"{{{glob}}}")}:  # so "*.js,*.ts" is a choice too
        choice = choice.strip().removeprefix("./").lstrip("/") + "*" * choice.endswith("/")
        for folders in ("", "*/"):
            regexes.add(fnmatch.translate(f"*/{choice}".replace("**/", folders)))
        regexes.add(fnmatch.translate(f"*/{choice}".replace("[", "[[]")))  # pages/[id].tsx
    match = re.compile("|".join(regexes), re.IGNORECASE).match
    return lambda path: match("/" + path)


def _expand_braces(glob: str) -> Iterator[str]:
    waiting = [glob]
    for _ in range(_MAX_GLOBS):
        glob = waiting.pop()
        if braces := re.search(r"{([^{}]*)}", glob):
            start, end = glob[: braces.start()], glob[braces.end() :]
            waiting += [start + choice.strip() + end for choice in braces[1].split(",")]
        else:
            yield glob
        if not waiting:
            return
    raise ToolError("The glob has too many choices.", "tools.bad_arguments", tool="search_files")


def _described(name: str, entry: Entry) -> str:
    if entry.is_dir(follow_symlinks=False):
        return f"{name}/"
    try:
        is_file = entry.is_file(follow_symlinks=False)
        return f"{name} ({format_size(entry.stat().st_size)})" if is_file else name
    except OSError:  # it has just gone
        return name
