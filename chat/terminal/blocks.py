"""The pieces of the conversation that are not yet in scrollback, each drawing itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from chat.policy import is_open
from chat.reply import AnswerPart, ReasoningPart, ToolPart
from chat.terminal.cells import wrap
from chat.terminal.markdown.stream import MarkdownStream
from chat.terminal.parts import PartRows
from chat.visible import visible
from chat.words import say

LATEST_ROWS = 4

Kind = Literal["question", "row", "answer", "note"]


@dataclass(slots=True)
class Frame:
    rows: PartRows
    room: int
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


class Still(Block):
    def __init__(self, kind: Kind, lines: Callable[[PartRows], list[str]]) -> None:
        super().__init__()
        self.kind, self._lines = kind, lines

    def draw(self, frame: Frame) -> list[str]:
        self.final += self._lines(frame.rows)
        self.done = True
        return []


class Foldable(Block):
    kind = "row"
    opened_by_user = False

    def toggle(self) -> None:
        self.opened_by_user = not self.opened_by_user

    def latest(self, frame: Frame) -> int:
        return max(1, min(frame.room - 2, frame.room if self.opened_by_user else LATEST_ROWS))


class ToolBlock(Foldable):
    def __init__(self, part: ToolPart) -> None:
        super().__init__()
        self._part = part

    def draw(self, frame: Frame) -> list[str]:
        if self._part.latest.state == "approval-requested":
            return []  # the question stands in its place
        opened = is_open(self._part, frame.now, opened_by_user=self.opened_by_user)
        rows = frame.rows.tool(self._part, frame.now, is_open=opened, latest=self.latest(frame))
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
        part, rows = self._part, frame.rows
        opened = is_open(part, frame.now, screen_full=frame.screen_full) and not self._hidden
        if part.ended is not None and (self.opened_by_user or not opened):
            self.final += rows.part(part, "", is_open=self.opened_by_user)
            self.done = True
            return []
        if not (opened or self.opened_by_user):
            return [rows.reasoning(part, frame.now, is_open=False)]
        latest = self.latest(frame)
        self._tail += visible("".join(part.pieces[self._read :]).replace("\r", "")).expandtabs(1)
        self._read = len(part.pieces)
        body = rows.thoughts(self._tail, mid_paragraph=self._mid_paragraph)
        if len(body) > latest + 1 or len(self._tail) > 4 * latest * rows.width:
            self._trim(latest, rows.width - 4)
        return [rows.reasoning(part, frame.now, is_open=True), *body[-latest:]]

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
    kind = "answer"

    def __init__(self, part: AnswerPart, model: str, rows: PartRows) -> None:
        super().__init__()
        self.closing: Callable[[PartRows], str | None] | None = (
            None  # the rule below, once that is known
        )
        self._part, self._width = part, rows.width
        self._stream = MarkdownStream(rows.width, rows.theme)
        self._fed = 0
        self._finished = False
        self._rule = rows.rule()
        self.final.append(rows.rule(model))

    def draw(self, frame: Frame) -> list[str]:
        stream, pieces, rows = self._stream, self._part.pieces, frame.rows
        if rows.width != self._width:
            self._width, self._rule = rows.width, rows.rule()
            stream.resize(rows.width)
        if self._fed < len(pieces):
            stream.feed("".join(pieces[self._fed :]))
            self._fed = len(pieces)
        if self._part.ended is None:
            final, tail = stream.frame(max(frame.room - 1, 1))
            self.final += final
            return [*tail, self._rule]
        if not self._finished:
            self._finished = True
            self.final += stream.finish()
        if not (closing := self.closing and self.closing(rows)):
            return [self._rule]
        self.final.append(closing)
        if stream.failed:
            self.final += rows.note(say("screen.render_failed"), "warning")
        self.done = True
        return []
