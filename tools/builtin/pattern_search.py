"""Finds and counts the lines and names that match a pattern."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import re2  # type: ignore[import-untyped]

from tools.builtin.findings import Findings, counted, definition_in, shown_line
from tools.builtin.globs import glob_test
from tools.builtin.scanning import Scan, described

_MAX_MATCHES_PER_FILE = 20  # of one rank, so that one log cannot crowd out the rest of a folder
_MAX_SHOWN_BYTES = 600
_DECLARED, _ASSIGNED, _NAME, _PART_DECLARED, _USE = range(5)


def find_pattern(scan: Scan, pattern: str, room: int) -> Findings:
    found = Findings(room)
    regex, is_regex = _compile(pattern)
    # Small models put "*.py" in `pattern`, so it is tried on names as a glob too.
    is_glob = re.fullmatch(r"[^\s()|\\]*\*[^\s()|\\]*", pattern) and pattern != "**"
    is_named = glob_test(pattern) if is_glob else lambda path: False
    lines = files = names = 0
    has_more = False
    declared: list[str] = []
    named_text = b""
    for source in scan.sources():
        text = scan.text(source, regex.search)
        if source.entry:
            name = source.inside if "/" in pattern else source.entry.name
            if regex.search(name.encode(errors="replace")) or is_named(source.inside):
                names, named_text = names + 1, text.data
                found.add(described(source), _NAME)
        if not (data := text.data) or not regex.search(data):
            continue
        ranks: Counter[int] = Counter()
        for number, line, start, end in _matches(regex, scan.masked(data).encode()):
            if scan.is_late():
                break
            ranks[rank := _rank(line, start, end)] += 1
            if rank == _DECLARED:
                declared.append(f"{source.name}:{text.locate(number)}")
            if found.wants(rank) and (ranks[rank] <= _MAX_MATCHES_PER_FILE or not source.entry):
                found.add(shown_line(source.name, text.locate(number), line, start), rank)
        lines, files = lines + ranks.total(), files + bool(ranks)
        if source.entry and max(ranks.values(), default=0) > _MAX_MATCHES_PER_FILE:
            has_more = True
            found.add(f"{source.name}: … {ranks.total()} in all", _USE)
    found.count = lines + names
    counts = {
        f"{counted(lines, 'matching line')} in {counted(files, 'file')}": lines,
        counted(names, "matching name"): names,
    }
    found.heading = ", ".join(words for words, count in counts.items() if count)
    if (names, lines) == (1, 0) and 0 < len(named_text) <= min(_MAX_SHOWN_BYTES, room // 2):
        found.ending = f"Its text:\n{scan.masked(named_text).strip()}"  # spares the model a read
    if len(declared) == 1 and lines > 1:
        found.notes.append(f"It is defined at {declared[0]}.")
    if not is_regex and not pattern.startswith("*"):
        found.notes.append("The pattern is no RE2 regex, so it was taken as text.")
    if has_more:
        found.notes.append("… marks a file with more matches; give it as path to see them.")
    return found


def _matches(regex: Any, data: bytes) -> Iterator[tuple[int, bytes, int, int]]:
    """Each matching line's number and text, and where in it the first match starts and ends."""
    start, number = 0, 1
    while start < len(data) and (match := regex.search(data, start)):
        at, to = match.span()
        if at == len(data) and data.endswith(b"\n"):  # no line follows the last line end
            return
        line_start = data.rfind(b"\n", 0, at) + 1
        line_end = end if (end := data.find(b"\n", at)) != -1 else len(data)
        number += data.count(b"\n", start, line_start)
        yield number, data[line_start:line_end], at - line_start, to - line_start
        start, number = line_end + 1, number + 1


def _rank(line: bytes, start: int, end: int) -> int:
    if not (definition := definition_in(line)):
        return _USE
    first, last = definition.span(definition.lastgroup or 0)
    name = line[first:last]  # "version" is the whole of __version__
    is_whole = start <= last - len(name.lstrip(b"_")) and first + len(name.rstrip(b"_")) <= end
    if definition["assigned"]:
        return _ASSIGNED if is_whole else _USE
    return _DECLARED if is_whole else _PART_DECLARED if start < last else _USE


def _compile(pattern: str) -> tuple[Any, bool]:
    """RE2 takes linear time on any pattern. Models mean "f(x)" as text, so that matches too."""
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    options.never_nl = "\n" not in pattern and "\\n" not in pattern
    source = pattern.encode(errors="replace")
    try:
        re2.compile(source, options)
        return re2.compile(b"(?m)%b|(?:%b)" % (re2.escape(source), source), options), True
    except re2.error:
        return re2.compile(re2.escape(source), options), False
