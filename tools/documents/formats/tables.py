"""Finds a PDF page's tables by where its words stand, so that an empty cell keeps its column."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

# In heights of a line:
_CELL_GAP = 0.6  # a space is about 0.25
_ROW_GAP = 4
_PROSE = 8  # the width of a line of it
_FULL_LINE = 0.8  # of its column's width
_MAX_COLUMNS = 60
_HEAD_LINES = 3


class Box(NamedTuple):
    """A word, or the words of one cell. `start` and `end` are offsets in the page's text."""

    start: int
    end: int
    left: float
    right: float
    top: float  # grows down the page
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def is_level_with(self, other: "Box") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > 0.4 * min(self.height, other.height)


Line = list[Box]
Column = tuple[float, float]
Grid = list[tuple[str, ...]]  # column by column


def table_row(cells: Iterable[str]) -> str:
    return "|" + "|".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + "|"


def with_tables(text: str, words: Iterable[Box], before: list[Column]) -> tuple[str, list[Column]]:
    """`text`, with each table in it rewritten as rows of cells; and the last table's columns.

    `before` has those of the previous page, whose table may go on here without its headings.
    """
    parts, position = [], 0
    last: list[Column] = []
    for lines, columns, goes_on in _tables(_lines(words), before):
        cells = [cell for line in lines for cell in line]
        grid = _grid(text, cells, columns)
        grid, last = (grid, columns) if goes_on else _under_headings(grid, columns)
        parts += [text[position : cells[0].start].strip()]
        parts += map(table_row, zip(*grid, strict=True))
        position = cells[-1].end
    return "\n".join(filter(None, [*parts, text[position:].strip()])), last


def _lines(words: Iterable[Box]) -> list[Line]:
    """In the page's own order, with words that are close together joined into cells."""
    lines: list[Line] = []
    for word in words:
        last = lines[-1][-1] if lines else None
        if last is None or word.left < last.left or not word.is_level_with(last):
            lines.append([word])
        elif word.left - last.right > _CELL_GAP * max(word.height, last.height):
            lines[-1].append(word)
        else:
            lines[-1][-1] = Box(last.start, word.end, last.left, word.right, last.top, last.bottom)
    return lines


def _tables(
    lines: list[Line], before: list[Column]
) -> Iterator[tuple[list[Line], list[Column], bool]]:
    """Runs of lines whose cells stand in common columns, and whether those are `before`."""
    taken = first = 0
    by_columns = dict(_drawn_by_columns(lines))
    while first < len(lines):
        if stacks := by_columns.get(first):
            taken = first + sum(map(len, stacks))
            yield lines[first:taken], list(map(_span, stacks)), False
            first, before = taken, []
            continue
        if len(lines[first]) == 1 or not (columns := _widened([], lines[first])):
            first += 1
            continue
        start, head = first, lines[first][0]
        end, columns = _last_line(lines, first, columns)
        # Wrapped cells of the first row come before it, and reach down to it.
        while (
            start > taken
            and head.top + 1 < lines[start - 1][0].bottom < head.bottom + _ROW_GAP * head.height
        ):
            if not (wider := _widened(columns, lines[start - 1])):
                break
            start, columns = start - 1, wider
        is_table = _is_table(lines[start:end], columns)
        # A last row or two count only at the top, where a running head may come first.
        may_go_on = len(before) > 2 and (is_table or start <= _HEAD_LINES)
        continued = _continued(before, columns) if may_go_on else None
        if is_table or continued:
            yield lines[start:end], continued or columns, bool(continued)
            taken = end
        if is_table:
            before = []
        first = end


def _drawn_by_columns(lines: list[Line]) -> Iterator[tuple[int, list[list[Box]]]]:
    """The first line and the columns of each table that is drawn one column after another."""
    runs: list[tuple[int, list[Box]]] = []  # of lone cells, each below the last
    for index, (cell, *others) in enumerate(lines):
        if others:
            continue
        if not runs or runs[-1][0] + len(runs[-1][1]) < index or cell.top < runs[-1][1][-1].top:
            runs.append((index, []))
        runs[-1][1].append(cell)
    start, stacks = 0, list[list[Box]]()
    for index, run in [*runs, (-1, [])]:
        end, beside = start + sum(map(len, stacks)), []
        if stacks and index == end:
            above = len(list(takewhile(lambda cell: not cell.is_level_with(run[0]), stacks[0])))  # noqa: B023
            if above < len(stacks[0]) and (len(stacks) == 1 or not above):
                start, stacks[0] = start + above, stacks[0][above:]  # less the text before it
                edge = _span(stacks[-1])[1]
                beside = list(takewhile(lambda cell: cell.left > edge, run))  # noqa: B023
        stacks += [beside] * bool(beside)
        if not beside or len(beside) < len(run):
            if _are_columns(stacks):
                yield start, stacks
            start, stacks = index + len(beside), [run[len(beside) :]]


def _are_columns(stacks: list[list[Box]]) -> bool:
    """Rather than columns of prose, whose lines are long."""
    if len(stacks) < 2:
        return False
    wide = [s for s in stacks if _most(cell.right - cell.left > _PROSE * cell.height for cell in s)]
    narrow = len(stacks) - len(wide)
    rows = _rows([cell for stack in stacks for cell in stack])
    if sum(len(row) > 1 for row in rows) <= max(2, len(rows) / 2):
        return False
    return (len(wide) <= 1 and narrow > 1) or (narrow > 0 and not any(map(_flows, wide)))


def _flows(cells: list[Box]) -> bool:
    """Lines of prose fill their column, while a table's cells end where their words do."""
    left, right = _span(cells)
    return _most(cell.right - cell.left > _FULL_LINE * (right - left) for cell in cells)


def _most(facts: Iterable[bool]) -> bool:
    held = list(facts)
    return 2 * sum(held) > len(held)


def _span(cells: list[Box]) -> Column:
    return min(cell.left for cell in cells), max(cell.right for cell in cells)


def _continued(before: list[Column], columns: list[Column]) -> list[Column] | None:
    """`before`, widened, if each of `columns` stands in a different one of them."""
    widened, taken = list(before), set()
    for left, right in columns:
        met = [i for i, (start, end) in enumerate(before) if left < end and start < right]
        if len(met) != 1 or met[0] in taken:
            return None
        taken.add(index := met[0])
        widened[index] = min(left, before[index][0]), max(right, before[index][1])
    return widened


def _last_line(lines: list[Line], first: int, columns: list[Column]) -> tuple[int, list[Column]]:
    """Where the table that starts at `first` ends, and its columns."""
    end, trial = first + 1, columns
    top, bottom = lines[first][0].top, lines[first][0].bottom
    for index in range(first + 1, len(lines)):
        line, cell = lines[index], lines[index][0]
        is_near = top - 2 * cell.height < cell.top < bottom + _ROW_GAP * cell.height
        if not is_near or not (wider := _widened(trial, line)):
            break
        if len(line) > 1 and line[-1].right < columns[0][0] and cell.top > bottom:
            break  # something else, further left
        if index > end and cell.top > bottom and len(wider) > len(columns) + 1:
            break  # another table, under its own title
        # A lone line at the margin is a wrapped cell only if the table goes on after it.
        if len(line) > 1 or cell.left > columns[0][1]:
            end, columns = index + 1, wider
        trial, bottom = wider, max(bottom, cell.bottom)
    return end, columns


def _is_table(lines: list[Line], columns: list[Column]) -> bool:
    """Wide spaces can line up by chance in justified text, and a list has two columns."""
    rows = [line for line in lines if len(line) > 1]
    if len(columns) == 2:
        return len(rows) > 2 and any(row[0].end - row[0].start > 4 for row in rows)
    gaps = (b.left - a.right > 2 * _CELL_GAP * a.height for row in rows for a, b in pairwise(row))
    return len(rows) > 2 or (len(lines) > 1 and any(gaps))


def _widened(columns: list[Column], line: Line) -> list[Column] | None:
    """The columns with this line in them, or None if one of its cells would join two."""
    columns = list(columns)
    for cell in line:
        met = [
            i for i, (left, right) in enumerate(columns) if cell.left < right and left < cell.right
        ]
        if len(met) > 1 or len(columns) > _MAX_COLUMNS:
            return None
        left, right = columns.pop(met[0]) if met else (cell.left, cell.right)
        columns.append((min(left, cell.left), max(right, cell.right)))
    return sorted(columns)


def _rows(cells: list[Box]) -> list[Line]:
    lines: list[Line] = []
    for cell in sorted(cells, key=lambda cell: cell.top):
        if not lines or not cell.is_level_with(lines[-1][0]):
            lines.append([])
        lines[-1].append(cell)
    return lines


def _grid(text: str, cells: list[Box], columns: list[Column]) -> Grid:
    lines = _rows(cells)
    rows = [[""] * len(columns) for _ in lines]
    for row, line in zip(rows, lines, strict=True):
        for cell in sorted(line):
            index = max(sum(left <= cell.left for left, _ in columns) - 1, 0)
            row[index] = f"{row[index]} {text[cell.start : cell.end]}".strip()
    return list(zip(*rows, strict=True))


def _under_headings(grid: Grid, columns: list[Column]) -> tuple[Grid, list[Column]]:
    """Joins a heading and its values where they do not overlap, as with numbers set right."""
    joined: Grid = []
    spans: list[Column] = []
    for cells, column in zip(grid, columns, strict=True):
        pair = sorted((joined[-1], cells), key=lambda each: not each[0]) if joined else None
        if pair and pair[0][0] and not any(pair[0][1:]) and not pair[1][0]:
            joined[-1], spans[-1] = (pair[0][0], *pair[1][1:]), (spans[-1][0], column[1])
        else:
            joined.append(cells)
            spans.append(column)
    return joined, spans
