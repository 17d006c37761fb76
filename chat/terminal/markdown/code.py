"""A code block. Its final lines are the source exactly, so a copy made with the mouse runs."""

from dataclasses import dataclass

from chat.terminal import cells
from chat.terminal.markdown.highlight import MAX_LINE, Highlighter
from chat.terminal.markdown.margin import Viewport
from chat.terminal.markdown.styled import FAINT, Row, styled

_LIVE_ROWS = 6  # of one very long line

# Pieces of a line, the last first. Unlike a list, it can be shared with a fork that adds to it.
_Chain = tuple[str, "_Chain"] | None


def label(info: str, view: Viewport) -> list[Row]:
    return [row.segments() for row in styled(f"╭─ {info}".expandtabs(), FAINT).wrap(view.width)]


@dataclass(slots=True)
class Code:
    highlighter: Highlighter
    pieces: _Chain = None  # of the unfinished line
    recent: str = ""  # all of that line or, if it is very long, its last rows
    is_long: bool = False

    def held(self) -> str:
        texts, chain = [], self.pieces
        while chain:
            text, chain = chain
            texts.append(text)
        return "".join(reversed(texts))

    def write(self, text: str, view: Viewport) -> list[Row]:
        ended, text = text.endswith("\n"), text.removesuffix("\n")
        self.pieces = (text, self.pieces)
        self.recent += text
        if ended:
            return self._end_line(view)
        if len(self.recent) > max(MAX_LINE, 2 * _LIVE_ROWS * view.width):
            self.recent = "".join(cells.fold(self.recent, view.width)[-_LIVE_ROWS:])
            self.is_long = True
        return []

    def close(self, view: Viewport) -> list[Row]:
        rows = self._end_line(view) if self.pieces else []
        return rows if view.live else [*rows, styled("╰─", FAINT).segments()]

    def _end_line(self, view: Viewport) -> list[Row]:
        if self.is_long or len(self.recent) > MAX_LINE:
            texts = (
                cells.fold(self.recent, view.width)[-_LIVE_ROWS:] if view.live else [self.held()]
            )
            rows = list(map(styled, texts))
        else:
            line, self.highlighter = self.highlighter.colour(self.recent)
            rows = line.fold(view.width) if view.live else [line]
        self.pieces, self.recent, self.is_long = None, "", False
        return [row.segments() for row in rows]
