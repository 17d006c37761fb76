"""A table: live while it is short, then printed row by row in the columns settled so far."""

import operator
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from rich.box import Box
from rich.console import JustifyMethod, RenderableType
from rich.rule import Rule
from rich.table import Column, Table

from chat.terminal import cells
from chat.terminal.console import OFFSCREEN
from chat.terminal.markdown import inline
from chat.terminal.markdown.margin import Margin, Viewport
from chat.terminal.markdown.styled import BOLD, NOTHING, PLAIN, Row, Styled, join, styled
from chat.terminal.theme import QUIET
from chat.terminal.widgets import Trimmed

_LIVE_ROWS = 12
_GAP = 2
_GAPS = Box("    \n" * 8)
_GAPS.head_vertical = " " * _GAP  # quicker than padding each cell
_JUSTIFY: dict[str, JustifyMethod] = {"<": "left", "^": "center", ">": "right"}
_MAX_COLUMNS = 64  # further cells join the last
_WHOLE_WORD = 20  # a longer word may be folded to make room for other columns
_COMFORTABLE = 12  # what other columns must be left with before a longer word is kept whole
_NARROWEST = 6  # below this, rows are shown as lists of fields

_DIVIDER = re.compile(r"(?!\+)(?=.*\|)(?=.*[-–—])[-–—+:| \t]+")  # a plus first starts a drawn box
_SPARE_DIVIDER = re.compile(r"\|?(?: *:?-{3,}:? *\|)+")
_BAR = re.compile(r"\\.|\|")
_BAR_OUTSIDE_SPANS = re.compile(
    r"\\.|(?P<ticks>`++).{1,300}?(?<!`)(?P=ticks)(?!`)|\$[^\s$][^$]{0,80}(?<!\s)\$(?!\w)|\|"
)


class _Cells(NamedTuple):
    cells: tuple[Styled, ...]
    full: tuple[int, ...]  # for each cell, the width at which it does not wrap
    least: tuple[int, ...]  # and the width at which no word of it is split


def start_table(header: str, aligns: str, margin: Margin) -> "MarkdownTable":
    columns = len(_split(header, _BAR_OUTSIDE_SPANS))
    return MarkdownTable(margin, aligns.ljust(columns, "<")[:_MAX_COLUMNS], header)


def alignments(divider: str) -> str | None:
    """One of `<`, `^` and `>` for each column, if this is the line under a table's header."""
    if not _DIVIDER.fullmatch(divider := divider.strip()):
        return None
    parts = filter(None, _split(divider.replace("+", "|"), _BAR))
    return "".join("<" if part[-1] != ":" else "^" if part[0] == ":" else ">" for part in parts)


@dataclass(slots=True)
class MarkdownTable:
    margin: Margin
    aligns: str
    header: str
    waiting: tuple[str, ...] = ()  # the source of rows that are not yet printed
    full: tuple[int, ...] = ()  # as in _Cells, over the rows printed
    least: tuple[int, ...] = ()
    widths: tuple[int, ...] = ()  # none if the columns do not fit
    room: int = 0  # that the widths were made for; 0 until the header is printed
    ruled: bool = False  # once a row wraps, rules tell the rows apart

    def held(self) -> str:
        lines = self.waiting if self.room else (self.header, *self.waiting)
        return "".join(line + "\n" for line in lines)

    def write(self, line: str, view: Viewport) -> list[Row]:
        if _SPARE_DIVIDER.fullmatch(line.strip()):
            return []
        self.waiting += (line,)
        if view.live:
            return []
        if not self.room and len(replace(self)._print(view, more_follow=False)) < _LIVE_ROWS:
            return []
        return self._print(view, more_follow=True)

    def close(self, view: Viewport) -> list[Row]:
        return self._print(view, more_follow=False) if self.waiting or not self.room else []

    def _print(self, view: Viewport, *, more_follow: bool) -> list[Row]:
        color, columns, indent = view.color, len(self.aligns), self.margin.within(view.width)
        room, is_top = view.width - len(indent), not self.room
        header = _parse(self.header, columns, color, BOLD, "end")
        rows = [_parse(line, columns, color, PLAIN, "end") for line in self.waiting]
        if view.live and rows:
            rows[-1] = _parse(self.waiting[-1], columns, color, PLAIN, "guess")
        needs_header = not self.widths
        moved = self._fit([header, *rows] if is_top else rows, room, more_follow or not is_top)
        lines: list[Row] = []
        if not self.widths:
            for number, row in enumerate(rows or [_Cells((NOTHING,) * columns, (), ())]):
                lines += [_rule((room,))] * (number > 0 or not is_top)
                lines += _fields(header, row, room)
        else:
            rule = _rule(self.widths)
            drawn = [_draw(row.cells, self.widths, self.aligns) for row in rows]
            self.ruled |= any(len(row) > 1 for row in drawn)
            if view.live and drawn and len(drawn[-1]) > view.live:
                drawn[-1] = _up_to_newest(drawn[-1], rows[-1], self.widths)
            if needs_header and any(header.full):
                lines += _draw(header.cells, self.widths, self.aligns)
            for number, row_lines in enumerate(drawn or [[]]):
                lines += [rule] * (self.ruled or (number == 0 and (moved or needs_header)))
                lines += row_lines
        self.waiting = ()
        margin = indent.segments()
        return [margin + line for line in lines]

    def _fit(self, rows: list[_Cells], room: int, more_follow: bool) -> bool:
        """Sets the widths, and returns whether the columns moved.

        They move only after a resize, or when that saves a cell from wrapping or splitting a word.
        """
        least_before, before = self.least, self.widths
        self.full = _widest([self.full, *(row.full for row in rows)])
        self.least = _widest([self.least, *(row.least for row in rows)])
        all_fits = sum(self.full) + _GAP * (len(self.full) - 1) <= room
        needed = self.full if all_fits else self.least if self.least != least_before else ()
        if room != self.room or any(map(operator.gt, needed, before)):
            self.widths, self.room = _share(self.full, self.least, room, more_follow), room
        return self.widths[:-1] != before[:-1] or (self.widths != before and self.aligns[-1] != "<")


def _widest(rows: list[tuple[int, ...]]) -> tuple[int, ...]:
    return tuple(map(max, zip_longest(*rows, fillvalue=0)))


@lru_cache(16)
def _share(
    full: tuple[int, ...], least: tuple[int, ...], room: int, more_follow: bool
) -> tuple[int, ...]:
    """Widths for the columns. Rich would pick new ones for each batch of rows, and split words."""
    room -= _GAP * (len(full) - 1)
    full = tuple(max(width, 1) for width in full)
    if (spare := room - sum(full)) >= 0:
        # Rows to come may be longer than those seen.
        extra = [width // 2 + 2 if more_follow else 0 for width in full]
        scale = min(1, spare / (sum(extra) or 1))
        return tuple(width + int(more * scale) for width, more in zip(full, extra, strict=True))
    for longest, floor in (room, _COMFORTABLE), (_WHOLE_WORD, _NARROWEST):
        widths = [min(f, max(floor, min(w, longest))) for f, w in zip(full, least, strict=True)]
        if sum(widths) <= room:
            break
    else:
        return ()
    for _ in range(room - sum(widths)):
        wrapping = (n for n, width in enumerate(widths) if width < full[n])
        widths[min(wrapping, key=widths.__getitem__)] += 1
    return tuple(widths)


def _split(line: str, bars: re.Pattern[str]) -> list[str]:
    line = line.strip()
    edges = [-1, *(m.start() for m in bars.finditer(line) if m[0] == "|"), len(line)]
    parts = [line[edges[n] + 1 : edges[n + 1]].strip() for n in range(len(edges) - 1)]
    if len(parts) > 1 and not parts[0]:
        del parts[0]
    if len(parts) > 1 and not parts[-1]:
        del parts[-1]
    return parts


@lru_cache(64)
def _parse(line: str, columns: int, color: bool, look: int, then: inline.Next) -> _Cells:
    parts = _split(line, _BAR_OUTSIDE_SPANS)
    if len(parts) < columns and line.rstrip().endswith("|") and len(_split(line, _BAR)) == columns:
        parts = _split(line, _BAR)  # stray backticks in two cells are no span
    parts[columns - 1 :] = [" | ".join(parts[columns - 1 :])]  # surplus cells join the last
    texts = []
    for number, part in enumerate(parts, 1):
        source = part.replace("\\|", "|").replace("\t", " ")
        is_last = number == len(parts) or not parts[number]
        texts.append(
            inline.parse(source, 0, color, look, then if is_last else "end", in_cell=True)[0]
        )
    texts += [NOTHING] * (columns - len(texts))
    full = tuple(max(map(cells.width, cell.text.split("\n"))) for cell in texts)
    return _Cells(tuple(texts), full, tuple(cells.longest_word(cell.text) for cell in texts))


@lru_cache(64)
def _draw(row: tuple[RenderableType, ...], widths: tuple[int, ...], aligns: str) -> list[Row]:
    """Each row is a Rich table of its own, so a frame draws only the row that has changed."""
    columns = (Column(width=w, justify=_JUSTIFY[a]) for w, a in zip(widths, aligns, strict=True))
    table = Table(*columns, box=_GAPS, padding=0, show_header=False, show_edge=False)
    table.add_row(*row)
    return OFFSCREEN.render_lines(Trimmed(table), pad=False)


def _up_to_newest(lines: list[Row], row: _Cells, widths: tuple[int, ...]) -> list[Row]:
    """The tail keeps its last lines, but the cell being written may end above its neighbours."""
    written = [(cell, width) for cell, width in zip(row.cells, widths, strict=True) if cell.text]
    cell, width = written[-1]
    return lines[: len(cell.wrap(width))]


def _fields(header: _Cells, row: _Cells, room: int) -> list[Row]:
    last = max((n for n, cell in enumerate(row.cells) if cell.text), default=len(row.cells))
    fields = [
        join([name, styled(": " if name.text else ""), value])
        for name, value in zip(header.cells, row.cells, strict=True)
    ]
    return [line.segments() for field in fields[: last + 1] for line in field.wrap(room)]


@lru_cache(16)
def _rule(widths: tuple[int, ...]) -> Row:
    return _draw((Rule(style=QUIET),) * len(widths), widths, "<" * len(widths))[0]
