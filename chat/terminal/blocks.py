"""The pieces of the conversation that are not yet in scrollback, each drawing itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rich.console import RenderableType

from chat.core.folding import is_open
from chat.core.reply import AnswerPart, ReasoningPart, ToolPart
from chat.terminal.cells import wrap
from chat.terminal.console import draw, to_ansi
from chat.terminal.markdown.stream import MarkdownStream
from chat.terminal.markdown.styled import Row
from chat.terminal.parts import AnswerPanel, Thoughts, finished_part, reasoning_header, tool_row
from chat.terminal.widgets import note
from chat.text.catalogue import tr
from chat.text.escaping import visible

LIVE_ROWS = 4

Kind = Literal["question", "row", "answer", "note"]

_draw_cached = lru_cache(8)(draw)  # for what is the same in most frames


@dataclass(slots=True)
class Frame:
    width: int
    room: int  # for live rows
    now: float
    screen_full: bool = False


class Block:
    kind: Kind  # a blank line stands between blocks of different kinds

    def __init__(self) -> None:
        self.final: list[str] = []  # lines that will not change, waiting to be printed
        self.done = False

    def draw(self, frame: Frame) -> list[str]:
        """Adds to `final`, and returns the rows that may still change."""
        raise NotImplementedError


class StaticBlock(Block):
    def __init__(self, kind: Kind, renderable: RenderableType) -> None:
        super().__init__()
        self.kind, self._renderable = kind, renderable

    def draw(self, frame: Frame) -> list[str]:
        self.final += draw(self._renderable, frame.width)
        self.done = True
        return []


class Foldable(Block):
    kind = "row"
    opened_by_user = False

    def toggle(self) -> None:
        self.opened_by_user = not self.opened_by_user

    def live_rows(self, frame: Frame) -> int:
        return max(1, min(frame.room - 2, frame.room if self.opened_by_user else LIVE_ROWS))


class ToolBlock(Foldable):
    def __init__(self, part: ToolPart) -> None:
        super().__init__()
        self._part = part

    def draw(self, frame: Frame) -> list[str]:
        if self._part.latest.state == "approval-requested":
            return []  # the question stands in its place
        opened = is_open(self._part, frame.now, opened_by_user=self.opened_by_user)
        row = tool_row(self._part, frame.now, is_open=opened, live_lines=self.live_rows(frame))
        rows = draw(row, frame.width)
        if self._part.latest.result is None:
            return rows
        self.final += rows
        self.done = True
        return []


class ReasoningBlock(Foldable):
    def __init__(self, part: ReasoningPart, *, hidden: bool) -> None:
        super().__init__()
        self._part, self._hidden = part, hidden
        self._read = 0
        self._tail = ""  # no more than could be on screen, so a frame's cost stays the same
        self._mid_paragraph = False

    def draw(self, frame: Frame) -> list[str]:
        part, width = self._part, frame.width
        opened = is_open(part, frame.now, screen_full=frame.screen_full) and not self._hidden
        if part.ended is not None and (self.opened_by_user or not opened):
            self.final += draw(finished_part(part, "", is_open=self.opened_by_user), width)
            self.done = True
            return []
        if not (opened or self.opened_by_user):
            return _draw_cached(reasoning_header(part, frame.now, is_open=False), width)
        latest = self.live_rows(frame)
        self._tail += visible("".join(part.pieces[self._read :]).replace("\r", "")).expandtabs(1)
        self._read = len(part.pieces)
        body = _draw_cached(Thoughts(self._tail, self._mid_paragraph), width)
        if len(body) > latest + 1 or len(self._tail) > 4 * latest * width:
            self._trim(latest, width - 4)
        return _draw_cached(reasoning_header(part, frame.now, is_open=True), width) + body[-latest:]

    def toggle(self) -> None:
        super().toggle()
        self._read, self._tail, self._mid_paragraph = 0, "", False

    def _trim(self, keep: int, width: int) -> None:
        """Cuts at the start of a row, so that the rows that stay wrap as they did."""
        tail, start = self._tail, len(self._tail)
        for row in [row for row in wrap(tail, width) if row.strip()][: -keep - 1 : -1]:
            start = max(tail.rfind(row.strip(), 0, start), 0)
        if start:
            self._mid_paragraph = not tail[:start].rstrip(" ").endswith("\n\n")
        self._tail = tail[start:][-2 * keep * width :]


class AnswerBlock(Block):
    """Prints the lines of an AnswerPanel as they become final."""

    kind = "answer"

    def __init__(self, part: AnswerPart, model: str) -> None:
        super().__init__()
        self.footer: Callable[[], list[str] | None] = lambda: None  # None until it is known
        self._part, self._model = part, model
        self._stream = MarkdownStream(0)
        self._width = self._fed = 0
        self._bottom_rule = ""

    def draw(self, frame: Frame) -> list[str]:
        stream, pieces = self._stream, self._part.pieces
        if frame.width != self._width:
            top_rule, self._bottom_rule = draw(AnswerPanel(self._model), frame.width)
            if not self._width:
                self.final.append(top_rule)
            self._width = frame.width
            stream.resize(frame.width)
        if self._fed < len(pieces):
            stream.feed("".join(pieces[self._fed :]))
            self._fed = len(pieces)
        if self._part.ended is None:
            return self._draw_rows(*stream.frame(max(frame.room - 1, 1)))
        live = self._draw_rows(stream.finish(), [])
        if (footer := self.footer()) is None:
            return live
        self.final += draw(AnswerPanel(self._model, footer=footer), frame.width)[-1:]
        if stream.failed:
            self.final += draw(note(tr("screen.render_failed"), "warning"), frame.width)
        self.done = True
        return []

    def _draw_rows(self, final: list[Row], live: list[Row]) -> list[str]:
        self.final += map(to_ansi, final)
        return [*map(to_ansi, live), self._bottom_rule]
