"""Text laid out for a width and a theme."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.style import Style

from chat.terminal.cells import clip, width, wrap
from chat.terminal.theme import BAD, QUIET, WARNING, Theme
from chat.visible import one_line, visible
from chat.words import say

if TYPE_CHECKING:
    from chat.screen import Level

NOTE_MARKS = {"info": ("·", QUIET), "warning": ("!", WARNING), "error": ("✗", BAD)}
PLAIN = Style()


@dataclass(frozen=True, slots=True)
class Rows:
    theme: Theme
    width: int

    def quiet(self, text: str) -> str:
        return self.theme.paint(clip(text, self.width), QUIET)

    def marked(self, mark: str, mark_style: Style, text: str, style: Style = PLAIN) -> list[str]:
        rows = [self.theme.paint(row, style) for row in wrap(visible(text), self.width - 2)] or [""]
        return [f"{self.theme.paint(mark, mark_style)} {rows[0]}", *indent(rows[1:])]

    def note(self, text: str, level: "Level") -> list[str]:
        return self.marked(*NOTE_MARKS[level], text, QUIET if level == "info" else PLAIN)

    def table(self, entries: Sequence[tuple[str, str]]) -> list[str]:
        column = max((width(one_line(name)) for name, _ in entries), default=0) + 2
        is_narrow = column > self.width * 0.6
        column = 2 if is_narrow else column
        rows = []
        for name, about in entries:
            name = one_line(name)
            lines = wrap(visible(about), self.width - 2 - column)
            lines = [self.theme.paint(line, QUIET) for line in lines]
            if is_narrow or not about:
                rows += wrap(name, self.width - 2)
            else:
                rows.append(name + " " * (column - width(name)) + lines.pop(0))
            rows += (" " * column + line for line in lines if about)
        return indent(rows)

    def rule(self, left: str = "", right: str = "") -> str:
        left = clip(one_line(left), self.width - 5)
        right = clip(right, self.width - 5)
        start, end = f"── {left} " if left else "", f" {right} ─" if right else ""
        return self.quiet(start + "─" * (self.width - width(start) - width(end)) + end)


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes:
        return say("screen.minutes", minutes=minutes, seconds=rest)
    return say("screen.seconds", seconds=rest)


def indent(rows: Iterable[str]) -> list[str]:
    return [f"  {row}" for row in rows]
