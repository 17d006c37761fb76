"""A reply as it arrives: rows that are final, to be printed once, and a short live tail.

The layout only ever sees whole pieces, which are cut by the text alone: to the end of a line, or a
fixed number of characters. So no chunking and no timing of frames can change a final row.
"""

import logging
import re

from chat.terminal import cells
from chat.terminal.markdown.highlight import highlighter_for
from chat.terminal.markdown.layout import Layout
from chat.terminal.markdown.margin import Viewport
from chat.terminal.markdown.styled import Row, styled
from chat.terminal.theme import COLOR
from chat.text.escaping import visible
from chat.text.markdown_splitter import PIECE

_PIECE = re.compile(rf".{{0,{PIECE - 1}}}\n|.{{{PIECE}}}")
_NARROWEST = 4


class MarkdownStream:
    """Rows fit the width, except final lines of code, which the terminal wraps."""

    def __init__(self, width: int, color: bool = COLOR) -> None:
        self.failed = False  # rendering raised, and the rest is plain text
        self._view = Viewport(max(width, _NARROWEST), color)
        self._layout = Layout()
        self._arrived: list[str] = []
        self._rest = ""  # less than a piece; after a failure, less than a row
        self._return = ""  # a carriage return that may be half of a line's end
        self._at_start = True
        self._blanks = 0  # final blank rows, kept back in case nothing follows them
        self._tail: list[Row] = []
        self._tail_room = 0  # that the tail was drawn for; 0 if it is stale

    def feed(self, text: str) -> None:
        self._arrived.append(text)

    def resize(self, width: int) -> None:
        self._view, self._tail_room = Viewport(max(width, _NARROWEST), self._view.color), 0

    def frame(self, room: int) -> tuple[list[Row], list[Row]]:
        """The rows that have become final, and the last `room` rows of the live tail."""
        final: list[Row] = []
        if self._arrived or self._tail_room != max(room, 1):
            self._tail_room = max(room, 1)
            final, tail = self._advance(self._tail_room)
            final = self._up_to_last_text(final)
            tail = [[] for _ in range(min(self._blanks, room))] + tail if tail else []
            self._tail = tail[-self._tail_room :]
        return final, self._tail if room > 0 else []

    def finish(self) -> list[Row]:
        """All rows that are not yet final."""
        final, last = self._advance(0)
        self._layout, self._rest, self._tail = Layout(), "", []
        return self._up_to_last_text(final + last)

    def _up_to_last_text(self, rows: list[Row]) -> list[Row]:
        end = len(rows)
        while end and not rows[end - 1]:
            end -= 1
        due: list[Row] = [[] for _ in range(self._blanks)] + rows[:end] if end else []
        self._blanks = len(rows) - end + (0 if end else self._blanks)
        return due

    def _advance(self, live: int) -> tuple[list[Row], list[Row]]:
        text = self._rest + self._take_arrived(is_last=not live)
        if not self.failed:
            try:
                return self._draw(text, live)
            except Exception:
                logging.getLogger(__name__).debug("Rendering failed", exc_info=True)
                self.failed, text = True, self._layout.held() + text
        rows = list(cells.breaks(text := cells.expand_tabs(text), self._view.width))
        settled = len(rows) if text.endswith("\n") else max(len(rows) - 1, 0)
        self._rest = text[rows[settled][0] :] if rows[settled:] else ""
        plain = [styled(text[start:end]).segments() for start, end, _ in rows]
        return plain[:settled], plain[settled:]

    def _draw(self, text: str, live: int) -> tuple[list[Row], list[Row]]:
        """Changes nothing unless it succeeds, so that plain text can take over at the same spot."""
        layout, view, final, done = self._layout, self._view, [], 0
        while piece := _PIECE.match(text, done):
            if not done:
                layout = layout.fork()
            final += layout.write(piece[0], view)
            done = piece.end()
        ending, view = layout.fork(), Viewport(view.width, view.color, live)
        tail = ending.write(text[done:], view) if text[done:] else []
        tail += ending.close(view)
        self._layout, self._rest = layout, text[done:]
        return final, tail

    def _take_arrived(self, *, is_last: bool) -> str:
        text = self._return + "".join(self._arrived)
        self._arrived.clear()
        if self._at_start and text:
            text, self._at_start = text.removeprefix("\ufeff"), False
        self._return = "\r" if text.endswith("\r") and not is_last else ""
        return visible(text.removesuffix(self._return).replace("\r\n", "\n"))


def render(text: str, width: int, color: bool = COLOR) -> list[Row]:
    stream = MarkdownStream(width, color)
    stream.feed(text)
    return stream.finish()


def preload() -> None:
    """Loads common lexers and Rich's tables, so that the first reply does not stutter."""
    for language in ("python", "bash", "json"):
        highlighter_for(language).colour("x = 1")
    render("**中文** `x`\n| a |\n|-|", 80)
