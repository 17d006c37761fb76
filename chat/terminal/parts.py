"""The parts of a conversation as Rich renderables: questions, reasoning, tools and answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.box import Box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult, group
from rich.panel import Panel
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Column
from rich.text import Text

from chat.core.events import TurnEnded, TurnStarted
from chat.core.reply import Part, ReasoningPart, ToolPart
from chat.core.sources import Source, cite
from chat.terminal.cells import clip, fold, width, wrap
from chat.terminal.markdown.stream import render
from chat.terminal.theme import ACCENT, BAD, GOOD, PLAIN, QUIET, STRONG, WARNING
from chat.terminal.widgets import Items, Wrapped, clipped, grid, indented, marked
from chat.text.catalogue import tr
from chat.text.escaping import one_line, visible
from chat.text.waits import duration
from tools.results import Permission

TOOL_MARKS = {
    "output-available": ("✓", GOOD),
    "output-error": ("✗", BAD),
    "output-denied": ("⊘", WARNING),
}
RUNNING = ("○", ACCENT)
DIFF_STYLES = {"+": GOOD, "-": BAD}
SHORT_DIFF = 12  # lines
LONG_QUESTION, SHORTENED_QUESTION = 24, 6  # lines

RULES = Box("────\n" * 8)
RULES.bottom_left, RULES.bottom_right = "──", ""  # the footer ends one dash from the edge


class AnswerPanel(Panel):
    """A panel ruled above and below. With no text, it is only its two rules.

    Panel pads and crops what it holds, which would spoil code for a mouse copy. So the Markdown
    goes between the rules of an empty one.
    """

    def __init__(self, model: str, text: str = "", footer: Sequence[str] = ()) -> None:
        super().__init__(
            Group(), RULES, title_align="left", subtitle_align="right", border_style=QUIET
        )
        self.model, self.text, self.footer = model, text, footer

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        room, facts = options.max_width - 6, list(filter(None, self.footer))
        while len(facts) > 1 and width(" · ".join(facts)) > room:
            del facts[-2 if len(facts) > 2 or not facts[0].startswith("✗") else -1]
        self.title = Text(clip(one_line(self.model), room))
        self.subtitle = Text(clip(" · ".join(facts), room))
        parts = super().__rich_console__(console, options)
        top, bottom = Segment.split_lines(part for part in parts if isinstance(part, Segment))
        yield SegmentLines([top, *render(self.text, options.max_width), bottom], new_lines=True)


@dataclass(frozen=True, slots=True)
class Header:
    """The first line of a reasoning or tool row."""

    mark: str
    mark_style: Style
    sentence: str
    is_open: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # The result follows the last dot, as in "· exit 0". The subject is cut first.
        subject, dot, result = one_line(self.sentence).rpartition(" · ")
        room = options.max_width - 4
        subject = clip(subject, max(room - width(dot + result), room // 3))
        sentence = f"{clip(subject + dot + result, room)} {'▾' if self.is_open else '▸'}"
        yield Text.assemble((self.mark, self.mark_style), " ", (sentence, QUIET))


@dataclass(frozen=True, slots=True)
class Thoughts:
    """Open reasoning: on a faint rule, with a dot at each paragraph."""

    text: str
    mid_paragraph: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        is_new = not self.mid_paragraph
        for line in visible(self.text).split("\n"):
            for row in wrap(line.rstrip(), options.max_width - 4) if line.strip() else ():
                yield from (Segment(("│ · " if is_new else "│   ") + row, QUIET), Segment.line())
                is_new = False
            is_new = is_new or not line.strip()


@dataclass(frozen=True, slots=True)
class Verbatim:
    """One line with every space kept. Its later rows have a gutter of their own."""

    text: str
    style: Style
    gutters: tuple[str, str] = ("  ", "  ")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = fold(visible(self.text).expandtabs(4), options.max_width - len(self.gutters[0]))
        for index, row in enumerate(rows):
            yield Segment(self.gutters[index > 0], QUIET)
            yield Segment(row, self.style)
            yield Segment.line()


@dataclass(frozen=True, slots=True)
class UserMessage:
    """The message as typed, then each typo fix and attachment."""

    start: TurnStarted
    whole: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        start, text, notes = self.start, self.start.text, []
        if not self.whole and _first_lines(text, LONG_QUESTION, options.max_width) != text:
            text = _first_lines(text, SHORTENED_QUESTION, options.max_width)
            notes.append(tr("screen.more_characters", count=len(start.text) - len(text)))
        if start.from_feishu:
            notes.append(tr("bot.from_feishu"))
        if start.fixes:
            notes.append(" · ".join(f"{wrong} → {right}" for wrong, right in start.fixes))
        if start.attachments:
            notes.append(tr("screen.attached", names=", ".join(start.attachments)))
        yield marked("❯", ACCENT, text)
        yield from (indented(Wrapped(each, QUIET)) for each in notes)


def footer(end: TurnEnded, copied: str = "") -> list[str]:
    return [
        one_line(tr(end.warning)) if end.warning else "",
        tr("screen.tools", count=end.tools) if end.tools else "",
        tr("screen.tokens", count=end.tokens) if end.tokens else "",
        tr("screen.speed", speed=round(end.tokens_per_second)) if end.tokens_per_second else "",
        tr("screen.stopped") if end.outcome == "cancelled" else "",
        tr("screen.cut_off") if end.outcome == "cut_off" else "",
        tr("screen.failed") if end.outcome == "failed" else "",
        copied,
    ]


def finished_part(
    part: Part, model: str, *, is_open: bool, end: TurnEnded | None = None
) -> RenderableType:
    """`end` is given for the last part of a turn."""
    if isinstance(part, ToolPart):
        return tool_row(part, 0, is_open=is_open)
    if isinstance(part, ReasoningPart):
        header = reasoning_header(part, 0, is_open=is_open)
        return Group(header, Thoughts(part.text)) if is_open else header
    return AnswerPanel(model, part.text, footer(end) if end else ())


def reasoning_header(part: ReasoningPart, now: float, *, is_open: bool) -> Header:
    if part.ended is None:
        sentence = tr("screen.thinking", time=duration(now - part.started))
    else:
        sentence = tr("screen.thought", time=duration(max(part.ended - part.started, 1)))
    return Header("✻", ACCENT, sentence, is_open)


@group()
def tool_row(
    part: ToolPart, now: float, *, is_open: bool, live_lines: int = 0
) -> Iterator[RenderableType]:
    sentence, result = tr(part.latest.summary), part.latest.result
    if not result and now - part.started >= 2:
        sentence += f" · {duration(now - part.started)}"
    yield Header(*TOOL_MARKS.get(part.latest.state, RUNNING), sentence, is_open)
    if result is None:
        if output := part.live_output.replace("\r\n", "\n").replace("\r", "\n").rstrip():
            yield from (clipped(f"  {line}") for line in output.split("\n")[-live_lines:])
    elif result.form == "diff":
        yield from _diff(result.output, whole=is_open)
    elif not is_open:
        if result.last_line:
            yield clipped(f"  {one_line(result.last_line)}")
    elif result.form == "list":
        items = [(clipped("·"), Wrapped(item, QUIET)) for item in result.output.split("\n") if item]
        yield indented(grid([Column(width=1), Column()], items, 1))
    elif output := result.output.replace("\r\n", "\n").rstrip():
        yield indented(Wrapped(output, QUIET))


@group()
def sources_row(sources: Sequence[Source], *, is_open: bool) -> Iterator[RenderableType]:
    """It wraps, where other rows are cut: a source that is out of sight cannot be checked."""
    cited = Items(f"{one_line(cite(sources, tr))} {'▾' if is_open else '▸'}")
    yield grid([Column(width=1), Column()], [(Text("§", ACCENT), cited)], 1)
    for source in sources if is_open else ():
        yield indented(Wrapped(one_line(source.label(tr))))
        yield indented(indented(Wrapped(source.text.strip("\n"), QUIET)))


@group()
def permission_request(permission: Permission) -> Iterator[RenderableType]:
    """Exactly what will run: every character and every space of it."""
    yield marked("?", WARNING, tr(permission.question), STRONG)
    yield from exact_lines(permission.detail, permission.form)


def exact_lines(text: str, form: str) -> Iterator[RenderableType]:
    for line in text.split("\n"):
        style = DIFF_STYLES.get(line[:1], QUIET) if form == "diff" else PLAIN
        yield Verbatim(line, style, ("  │ ", "  ┆ "))


def _diff(diff: str, *, whole: bool) -> Iterator[RenderableType]:
    lines = [line for line in diff.rstrip("\n").split("\n") if whole or line[:1] in DIFF_STYLES]
    for line in lines if whole else lines[:SHORT_DIFF]:
        text = f"{line[0]} {line[1:]}" if line.startswith(("+", "-", " ")) else line
        style = DIFF_STYLES.get(line[:1], QUIET)
        yield Verbatim(text, style) if whole else clipped(f"  {text}", style)
    if not whole and len(lines) > SHORT_DIFF:
        yield clipped(f"  {tr('screen.more_text', count=len(lines) - SHORT_DIFF)}")


def _first_lines(text: str, count: int, columns: int) -> str:
    return "\n".join(text[: count * columns].split("\n")[:count])
