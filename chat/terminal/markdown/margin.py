"""What stands to the left of a block: the bars of quotes and the markers of list items."""

from functools import lru_cache
from typing import NamedTuple

from chat.terminal.markdown.styled import CYAN, FAINT, GREEN, NOTHING, Styled, styled
from chat.text.markdown_splitter import QUOTE, Container

_BULLETS = "•◦▪"
_TASKS = {" ": styled("☐ "), "x": styled("✓ ", GREEN)}


class Viewport(NamedTuple):
    """What rows are laid out for."""

    width: int
    color: bool  # without it, headings and inline code keep their marks
    live: int = 0  # when drawing the live tail, the rows that it has room for


class Margin(NamedTuple):
    """Both are as long as each other, and each of their characters takes one cell."""

    first: Styled
    rest: Styled

    def crowds(self, width: int) -> bool:
        return len(self.rest) > width // 2

    def within(self, width: int) -> Styled:
        """The margin of later rows, cut short if it would leave little room for text."""
        return self.rest[: width // 4] if self.crowds(width) else self.rest


@lru_cache(256)
def margin_of(containers: tuple[Container, ...], kept: int) -> Margin:
    """The first `kept` containers have shown their markers already."""
    first = rest = NOTHING
    bullets = 0
    for depth, container in enumerate(containers):
        if container.marker == QUOTE:
            marker = below = styled("│ ", FAINT)
        else:
            if container.marker[0].isdigit():
                marker = (
                    styled(container.marker, CYAN)
                    + styled(" ")
                    + _TASKS.get(container.task, NOTHING)
                )
            else:
                # At the left edge, a plus is as likely to belong to a sum or a diff.
                is_plus = container.marker == "+" and depth == 0
                sign = "+" if is_plus else _BULLETS[bullets % len(_BULLETS)]
                bullet = styled(sign, CYAN) + styled(" ")
                marker, bullets = _TASKS.get(container.task, bullet), bullets + 1
            below = styled(" " * len(marker))
        first += below if depth < kept else marker
        rest += below
    return Margin(first, rest)
