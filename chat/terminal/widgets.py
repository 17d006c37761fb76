"""General Rich renderables. Each shows its text literally, with control codes spelled out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from chat.core.events import Level
from chat.terminal.cells import expand_tabs, width, wrap
from chat.terminal.theme import ACCENT, BAD, PLAIN, QUIET, WARNING
from chat.text.catalogue import tr
from chat.text.escaping import one_line, visible

NOTE_MARKS = {"info": ("·", QUIET), "warning": ("!", WARNING), "error": ("✗", BAD)}
BAR_WIDTH = 20


@dataclass(frozen=True, slots=True)
class Wrapped:
    """Text that also breaks between Han characters. Rich's own wrapping needs spaces."""

    text: str
    style: Style = PLAIN

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = wrap(visible(self.text), options.max_width)
        yield SegmentLines(([Segment(row, self.style)] for row in rows), new_lines=True)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, max(map(width, expand_tabs(visible(self.text)).split("\n"))))


@dataclass(frozen=True, slots=True)
class Items:
    """A list such as `y once · n no`, which breaks between its items where it can."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows: list[str] = []
        for item in visible(self.text).split(" · "):
            if rows and width(joined := f"{rows[-1]} · {item}") <= options.max_width:
                rows[-1] = joined
            else:
                rows.append(item)
        yield Wrapped("\n".join(rows), QUIET)


@dataclass(frozen=True, slots=True)
class Trimmed:
    """Drops the spaces that Rich pads lines with, which a mouse would copy."""

    renderable: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.renderable, options, pad=False):
            while line and not line[-1].text.strip(" "):
                line.pop()
            yield from line[:-1]
            yield from (Segment(last.text.rstrip(" "), last.style) for last in line[-1:])
            yield Segment.line()


class DownloadBar(ProgressBar):
    """Its remainder is a thin line, which needs no colour to be told from the part done."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in super().__rich_console__(console, options):
            if isinstance(part, Segment) and part.style == self.style:
                part = Segment("─" * len(part.text), part.style)
            yield part


def clipped(text: str, style: Style = QUIET) -> Text:
    """One line, which ends in an ellipsis if it does not fit."""
    return Text(visible(text).expandtabs(4), style, no_wrap=True, overflow="ellipsis")


def indented(renderable: RenderableType) -> Trimmed:
    return Trimmed(Padding.indent(renderable, 2))


def grid(columns: Iterable[Column], rows: Iterable[Sequence[RenderableType]], gap: int) -> Trimmed:
    """A table with no header and no borders."""
    table = Table.grid(*columns, padding=(0, gap, 0, 0))
    for row in rows:
        table.add_row(*row)
    return Trimmed(table)


def marked(mark: str, mark_style: Style, text: str, style: Style = PLAIN) -> Trimmed:
    return grid([Column(width=1), Column()], [(Text(mark, mark_style), Wrapped(text, style))], 1)


def note(text: str, level: Level) -> Trimmed:
    return marked(*NOTE_MARKS[level], text, QUIET if level == "info" else PLAIN)


def name_table(entries: Sequence[tuple[str, str]], columns: int) -> Trimmed:
    """What is said of a name wraps before the name does."""
    rows = [(Wrapped(one_line(name)), Wrapped(about, QUIET)) for name, about in entries]
    return grid([Column(no_wrap=True, max_width=columns * 3 // 5), Column()], rows, 2)


def menu(
    entries: Sequence[tuple[str, str]], chosen: int | None, columns: int, more: int = 0
) -> Trimmed:
    """`more` counts the entries below those shown."""
    rows = [
        (
            clipped(f"› {one_line(label)}", ACCENT)
            if index == chosen
            else clipped(f"  {one_line(label)}", PLAIN),
            clipped(one_line(about)),
        )
        for index, (label, about) in enumerate(entries)
    ]
    # Labels get all the room that the details leave, since a model's name ends in its size.
    details = max((about.cell_len for _, about in rows), default=0)
    room = max(columns * 2 // 3 + 2, columns - details - 2)
    listed = grid([Column(no_wrap=True, max_width=room), Column()], rows, 2)
    rest = [clipped(f"  {tr('screen.more_choices', count=more)}")] if more > 0 else []
    return Trimmed(Group(listed, *rest))


def progress(label: str, done: int, total: int, size: str, columns: int) -> RenderableType:
    """One line. A total of 0 is unknown, and a narrow terminal gets no bar."""
    if not total:
        return clipped(one_line(label))
    bar = DownloadBar(total, done, BAR_WIDTH, style=QUIET, complete_style=ACCENT)
    bar.finished_style = ACCENT
    figures = Text(f"{min(100 * done // total, 100)}% · {size}".removesuffix(" · "), QUIET)
    fixed: list[RenderableType] = [bar, figures] if columns >= 59 else [figures]
    layout = [Column(), *(Column(no_wrap=True) for _ in fixed)]
    return grid(layout, [(clipped(one_line(label)), *fixed)], 1)
