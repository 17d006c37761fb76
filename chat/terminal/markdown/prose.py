"""A paragraph or a heading. Only the row being filled, and markup still open, are held."""

from dataclasses import dataclass

from chat.terminal import cells
from chat.terminal.markdown import inline
from chat.terminal.markdown.margin import Margin, Viewport
from chat.terminal.markdown.styled import NOTHING, PLAIN, Row, Styled


@dataclass(slots=True)
class Prose:
    margin: Margin
    look: int = PLAIN
    row: Styled = NOTHING  # parsed, but not yet a full row
    source: str = ""
    parsed: int = 0  # the source before this is kept only as context
    started: bool = False

    def held(self) -> str:
        marker = "" if self.started else self.margin.first.text
        return marker + self.row.text + self.source[self.parsed :]

    def write(self, text: str, view: Viewport) -> list[Row]:
        self.source += text.replace("\t", "    ")
        # A live tail is closed next, which lays it out.
        return [] if view.live else self._flow(view, "more")

    def close(self, view: Viewport) -> list[Row]:
        if self.started and not self.row.text and self.parsed == len(self.source):
            return []
        return self._flow(view, "guess" if view.live else "end")

    def _flow(self, view: Viewport, then: inline.Next) -> list[Row]:
        new, stop = inline.parse(self.source, self.parsed, view.color, self.look, then)
        self.parsed = min(stop, inline.CONTEXT)
        self.source = self.source[stop - self.parsed :]
        text, first, rest = self.row + new, self.margin.first, self.margin.within(view.width)
        if self.margin.crowds(view.width):
            if not self.started and first != self.margin.rest:
                text = first[len(first) - len(first.text.lstrip()) :] + text
            self.started = True
        if then != "more" and not text.text and not self.started:
            return [first[: len(first.text.rstrip())].segments()]
        rows, done = [], 0
        for start, end, after in cells.breaks(text.text, view.width - len(rest)):
            # The last two characters can still move a break: a comma may not start a row.
            if then == "more" and after + 2 > len(text) and not text.text.endswith("\n"):
                break
            rows.append(((rest if self.started else first) + text[start:end]).segments())
            self.started, done = True, after
        self.row = text[done:]
        if self.row.text.endswith(" " * (view.width + 1)):  # more spaces would change nothing
            self.row = self.row[: len(self.row.text.rstrip(" ")) + view.width]
        return rows
