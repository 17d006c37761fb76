"""Edits whose old text differs from the file only in spacing or in the shape of its quotes."""

import heapq
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

import re2  # type: ignore[import-untyped]

from tools.files.text_files import line_end_of

_MAX_CHARS = 8000  # of the old and of the new text: difflib is quadratic at worst
_HINT_LINES = 8
_BLANK = " \t\u00a0"
_QUOTES = ("'‘’", '"“”')
_TOKEN = re.compile(rf"[{_BLANK}]*(?:\r\n|\r|\n)|[{_BLANK}]+|[A-Za-z0-9_]+|.")
_LINE_END = re.compile(r"(\r\n|\r|\n)")


def replace_loosely(text: str, old: str, new: str) -> str | None:
    """`text` edited in its own style. None unless the place and the indentation are certain."""
    if not old.strip() or max(len(old), len(new)) > _MAX_CHARS:
        return None
    old, new = _LINE_END.sub("\n", old), _LINE_END.sub("\n", new)
    ends_line = old.endswith("\n") and new.endswith("\n")
    if ends_line:  # the file's last line may have no end
        old, new = old[:-1], new[:-1]
    if not (span := _only_match(text, old, ends_line)):
        return None
    start, end = span
    line_start = max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) + 1
    starts_line = not text[line_start:start].strip(_BLANK)
    start = line_start if starts_line else start
    actual = text[start:end]
    if len(_tokens(actual, trim=False)) != len(_tokens(old, trim=True)):
        return None  # a CRLF was matched as two line ends
    indents = _indents(actual, old, new, starts_line, has_tabs="\n\t" in text)
    if indents is None:
        return None
    replacement, waiting = "", iter(indents)
    indent = next(waiting)
    for token in _restyled(actual, old, new, line_end_of(text)):
        is_end = token.endswith(("\n", "\r"))
        replacement += token if is_end else indent + token
        indent = next(waiting) if is_end else ""
    # If nothing differs, the change was to the very spacing that the model has wrong.
    return None if replacement == actual else text[:start] + replacement + text[end:]


def _only_match(text: str, old: str, ends_line: bool) -> tuple[int, int] | None:
    def loose(token: str) -> str:
        if token.endswith("\n"):
            return rf"[{_BLANK}]*(?:\r\n|\r|\n)[{_BLANK}]*"
        if token[0] in _BLANK:
            return f"[{_BLANK}]+"
        return next((f"[{kind}]" for kind in _QUOTES if token in kind), re2.escape(token))

    core = "".join(map(loose, _tokens(old, trim=True)))
    if old.rstrip(_BLANK).endswith("\n"):
        core = core.removesuffix(f"[{_BLANK}]*")  # that is the next line's
    # A space at either end still has to be a word's edge.
    before = rf"(?:^|[\r\n{_BLANK}])" if old[0] in _BLANK and old.lstrip(_BLANK)[0] != "\n" else ""
    after = rf"(?:$|[\r\n{_BLANK}])" if old[-1] in _BLANK else ""
    after = rf"[{_BLANK}]*(?:$|[\r\n])" if ends_line else after
    options = re2.Options()
    options.log_errors = False
    try:
        regex = re2.compile(f"{before}({core}){after}", options)
    except (re2.error, UnicodeError):
        return None
    if not (match := regex.search(text)):
        return None
    start, end = match.span(1)
    first_word = end - len(text[start:end].lstrip())
    return None if regex.search(text, first_word + 1) else (start, end)


def _tokens(text: str, *, trim: bool) -> list[str]:
    """Without indentation. Unless trimmed, a line's trailing spaces are part of its end."""
    parts, tokens = _LINE_END.split(text), []
    for line, end in zip(parts[::2], [*parts[1::2], ""], strict=True):
        tokens += _TOKEN.findall((line.strip(_BLANK) if trim else line.lstrip(_BLANK)) + end)
    return tokens


def _restyled(actual: str, old: str, new: str, line_end: str) -> list[str]:
    """The tokens of `new` unindented, and spelt as in the file wherever they repeat `old`."""
    real, before = _tokens(actual, trim=False), _tokens(old, trim=True)
    after = _tokens(new, trim=True)
    spelling = _agreed(zip(before, real, strict=True)) | {"\n": line_end}
    result = [spelling.get(token, token) for token in after]
    for source, target, size in SequenceMatcher(None, before, after).get_matching_blocks():
        result[target : target + size] = real[source : source + size]
    return result


def _indents(
    actual: str, old: str, new: str, starts_line: bool, *, has_tabs: bool
) -> list[str] | None:
    """The indentation in the file for each line of `new`."""
    real, before, after = (_LINE_END.split(text)[::2] for text in (actual, old, new))
    # Models often begin at the first word, and then its line tells nothing of their indentation.
    keeps_first = not starts_line or not (_indent(before[0]) or _indent(after[0]))
    skip = int(not starts_line or not _indent(before[0]))
    pairs = [(_indent(b), _indent(r)) for b, r in zip(before, real, strict=True) if b.strip()]
    pairs = pairs[skip if before[0].strip() else 0 :]
    if any(theirs for _, theirs in pairs):
        has_tabs = any("\t" in theirs for _, theirs in pairs)
    indents = [_indent(real[0])] if keeps_first else []
    for line in after[len(indents) :]:
        if (indent := _moved(_indent(line), pairs, has_tabs) if line.strip() else "") is None:
            return None
        indents.append(indent)
    return indents


def _moved(indent: str, pairs: list[tuple[str, str]], has_tabs: bool) -> str | None:
    """`pairs` holds the model's indentation and the file's, for the lines that both have."""
    if indent in (known := _agreed(pairs)):
        return known[indent]
    fits = []
    for tab in (4, 2, 8):
        shifts = {len(real.expandtabs(tab)) - len(given.expandtabs(tab)) for given, real in pairs}
        if len(shifts) <= 1:
            fits.append((sum(shifts), tab))
    if not fits:
        return None
    shift, tab = min(fits, key=lambda fit: fit[0] != 0)
    if (width := len(indent.expandtabs(tab)) + shift) < 0:
        return None
    return "\t" * (width // tab) + " " * (width % tab) if has_tabs else " " * width


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(_BLANK))]


def _agreed(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The keys that always come with the same value."""
    values: dict[str, set[str]] = {}
    for key, value in pairs:
        values.setdefault(key, set()).add(value)
    return {key: found.pop() for key, found in values.items() if len(found) == 1}


def nearest_lines(text: str, old: str) -> str:
    """The lines of `text` most like `old`, or nothing if none is."""
    wanted = [line.strip()[:200].lower() for line in old.strip().split("\n")[:_HINT_LINES]]
    words = list(dict.fromkeys(re.findall(r"[a-z0-9]+|[^\W_]", " ".join(wanted))))[:20]
    lines = text.split("\n")

    def shared(index: int) -> int:
        return sum(map(len, filter(lines[index].lower().__contains__, words)))

    def likeness(start: int) -> float:
        return sum(
            SequenceMatcher(None, given, line.strip()[:200].lower()).ratio()
            for given, line in zip(wanted, lines[start : start + len(wanted)], strict=False)
        )

    anchors = filter(shared, heapq.nlargest(10, range(len(lines)), key=shared))
    starts = sorted({max(at - back, 0) for at in anchors for back in range(len(wanted))})
    if not starts:
        return ""
    start = max(starts, key=likeness)
    return "\n".join(line[:300] for line in lines[start : start + len(wanted)])
