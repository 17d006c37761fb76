"""Measures and breaks text in terminal cells, where a Han character takes two."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from rich.cells import cell_len, get_character_cell_size, split_graphemes

TAB = 8  # as terminals set their stops
_NEVER_FIRST = frozenset("，。、；：！？）］｝】》〉」』〕〗”’…‥—～·・ー々％．,.;:!?)]}%")
_NEVER_LAST = frozenset("（［｛【《〈「『〔〖“‘￥([{$")
_WIDE = re.compile("[^\0-\u2e7f]+")  # near enough: CJK, and emoji after it
_JOINER, _AS_EMOJI = "\u200d", "\ufe0f"


def width(text: str) -> int:
    return len(text) if text.isascii() and text.isprintable() else cell_len(text)


def clip(text: str, width: int) -> str:
    """One row of at most `width` cells, ending in an ellipsis if anything was cut."""
    if width < 1:
        return ""
    if _fit(text, 0, width) == len(text):
        return text
    return text[: _fit(text, 0, width - 1)] + "…"


def wrap(text: str, width: int) -> list[str]:
    """Rows broken between words. Only the spaces at a break are left out."""
    text = expand_tabs(text) + "\n"
    return [text[start:end] for start, end, _ in breaks(text, width)]


def fold(text: str, width: int) -> list[str]:
    """Rows cut at the width, with every space kept."""
    lines = expand_tabs(text).split("\n")
    return [line[start:end] for line in lines for start, end in cuts(line, width)]


def expand_tabs(text: str) -> str:
    if text.isascii() or "\t" not in text:
        return text.expandtabs(TAB)
    lines = (line.split("\t") for line in text.split("\n"))
    return "\n".join("".join(map(to_tab_stop, parts[:-1])) + parts[-1] for parts in lines)


def to_tab_stop(text: str) -> str:
    return text + " " * (TAB - width(text) % TAB)


def cuts(line: str, width: int) -> Iterator[tuple[int, int]]:
    """Where each row of a folded line starts and ends. An empty line is one row."""
    start = 0
    while (end := _fit_some(line, start, width)) < len(line):
        yield start, end
        start = end
    yield start, len(line)


def breaks(text: str, width: int) -> Iterator[tuple[int, int, int]]:
    """Where each wrapped row starts and ends, and where the next one starts."""
    start, size, line_end = 0, len(text), -1
    while start < size:
        if line_end < start and (line_end := text.find("\n", start)) < 0:
            line_end = size
        end = min(_fit_some(text, start, width), line_end)
        if end < line_end:
            end = _break_before(text, start, end)
        after = end
        while after < line_end and text[after] == " ":
            after += 1
        if after == line_end < size:
            after += 1
        yield start, start + len(text[start:end].rstrip(" ")), after
        start = after


def longest_word(text: str) -> int:
    """About the cells that a row needs so that `wrap` splits no word of `text`."""
    longest = max(map(width, _WIDE.sub(" ", text).split()), default=0)
    return max(longest, 2) + 2 if _WIDE.search(text) else longest  # with a comma that must follow


def _fit(text: str, start: int, width: int) -> int:
    """The end of the longest stretch from `start` that takes at most `width` cells."""
    if text[start : start + width + 1].isascii():
        return min(start + width, len(text))
    # Marks that take no cell could go on for ever, so a row's characters are limited too.
    window = text[start : start + width * 4 + 16]
    if _JOINER in window or _AS_EMOJI in window:
        spans, _ = split_graphemes(window)
        count = bisect_right(list(accumulate(span[2] for span in spans)), width)
        return start + (spans[count - 1][1] if count else 0)
    totals = list(accumulate(map(get_character_cell_size, window[: width + 1])))
    if totals[-1] <= width < len(window):
        totals = list(accumulate(map(get_character_cell_size, window)))
    return start + bisect_right(totals, width)


def _fit_some(text: str, start: int, width: int) -> int:
    return max(_fit(text, start, max(width, 1)), start + 1)


def _break_before(text: str, start: int, limit: int) -> int:
    indented = limit - len(text[start:limit].lstrip(" "))
    for at in range(limit, indented, -1):
        if _may_break(text, at):
            return at
    # One word fills the row. A path or an address reads best cut after one of its separators.
    for at in range(limit, (indented + limit) // 2, -1):
        if text[at - 1] in "/\\-_.,;&?=" and text[at].isalnum():
            return at
    for at in range(limit, indented, -1):
        if text[at].isascii() or (text[at] not in _NEVER_FIRST and _starts_glyph(text, at)):
            return at
    return limit


def _may_break(text: str, at: int) -> bool:
    before, after = text[at - 1], text[at]
    if after == " ":
        following = text[at : at + 8].lstrip(" ")[:1]
        return following.isascii() or following not in _NEVER_FIRST
    if before.isascii() and after.isascii():
        return before == " "
    if after in _NEVER_FIRST or before in _NEVER_LAST or not _starts_glyph(text, at):
        return False
    return before == " " or 2 in (get_character_cell_size(before), get_character_cell_size(after))


def _starts_glyph(text: str, at: int) -> bool:
    return text[at - 1] != _JOINER and get_character_cell_size(text[at]) > 0
