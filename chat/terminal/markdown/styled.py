"""Text with a look (bits of style) for each character. It slices far faster than Rich's Text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from chat.terminal import cells
from chat.terminal.theme import ACCENT, BAD, GOOD, QUIET, STRONG

# A look is a sum of these bits.
PLAIN = 0
BOLD, ITALIC, UNDERLINE, STRUCK, FAINT, CYAN, GREEN, RED, MAGENTA, BLUE = (
    1 << n for n in range(10)
)
_STYLES = {
    BOLD: STRONG,
    ITALIC: Style(italic=True),
    UNDERLINE: Style(underline=True),
    STRUCK: Style(strike=True, dim=True),  # faint too, as some terminals cannot strike
    FAINT: QUIET,
    CYAN: ACCENT,
    GREEN: GOOD,
    RED: BAD,
    MAGENTA: Style(color="magenta"),
    BLUE: Style(color="bright_blue"),  # plain blue vanishes on many dark themes
}
_RUN = re.compile(r"(.)\1*", re.DOTALL)

Row = list[Segment]


@dataclass(slots=True, unsafe_hash=True)
class Styled:
    """Never changed once made. It is not declared frozen, which would double the cost of one."""

    text: str = ""
    looks: str = ""  # chr(look) for each character of the text

    def __add__(self, other: "Styled") -> "Styled":
        return Styled(self.text + other.text, self.looks + other.looks)

    def __getitem__(self, part: slice) -> "Styled":
        return Styled(self.text[part], self.looks[part])

    def __len__(self) -> int:
        return len(self.text)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for row in self.wrap(options.max_width):
            if options.justify == "left":  # as most cells are, and Text is slow
                yield from (*row.segments(), Segment.line())
            else:
                yield Text.assemble(*((text, style or "") for text, style, _ in row.segments()))

    def segments(self) -> Row:
        runs = _RUN.finditer(self.looks)
        return [Segment(self.text[run.start() : run.end()], _style(run[1])) for run in runs]

    def wrap(self, width: int) -> list["Styled"]:
        return [self[start:end] for start, end, _ in cells.breaks(self.text, width)]

    def fold(self, width: int) -> list["Styled"]:
        """One line cut at the width, as a terminal would show it."""
        line = self._without_tabs() if "\t" in self.text else self
        return [line[start:end] for start, end in cells.cuts(line.text, width)]

    def _without_tabs(self) -> "Styled":
        *stopped, last = self.text.split("\t")
        parts, start = [], 0
        for text in stopped:
            padded = cells.to_tab_stop(text)
            looks = self.looks[start : start + len(text)]
            parts.append(Styled(padded, looks.ljust(len(padded), chr(PLAIN))))
            start += len(text) + 1
        return join([*parts, Styled(last, self.looks[start:])])


NOTHING = Styled()


def styled(text: str, look: int = PLAIN) -> Styled:
    return Styled(text, chr(look) * len(text))


def join(parts: Iterable[Styled]) -> Styled:
    parts = list(parts)
    return Styled("".join([p.text for p in parts]), "".join([p.looks for p in parts]))


@cache
def _style(look: str) -> Style:
    return sum((style for bit, style in _STYLES.items() if ord(look) & bit), Style())
