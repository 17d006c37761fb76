"""The Rich consoles. They are slow to import, so the prompt goes up first."""

import io
import shutil
from collections.abc import Iterable
from functools import cache, partial
from typing import TextIO

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style

from chat.terminal.theme import COLOR

UNLIMITED = 2**20  # columns

_literal_console = partial(Console, markup=False, emoji=False, highlight=False, no_color=not COLOR)

# Draws into memory, because only the Writer may write to the chat's terminal.
OFFSCREEN = _literal_console(
    file=io.StringIO(),
    force_terminal=True,
    color_system="standard",
    legacy_windows=False,
    width=UNLIMITED,
    height=1,
)


def draw(renderable: RenderableType, width: int) -> list[str]:
    """Lines with escape codes, none of which leaves a style open. Long lines are not cropped."""
    segments = OFFSCREEN.render(renderable, OFFSCREEN.options.update_width(width))
    return list(map(to_ansi, Segment.split_lines(Segment.simplify(segments))))


def to_ansi(line: Iterable[Segment]) -> str:
    return "".join([text.join(_escape_codes(style)) for text, style, _ in line if text])


@cache
def _escape_codes(style: Style | None) -> tuple[str, ...]:
    """What the console prints before and after text. Printing each frame would double its cost."""
    with OFFSCREEN.capture() as capture:
        OFFSCREEN.print(Segments([Segment(" ", style)]))
    return tuple(capture.get().split(" "))


def console_for(stream: TextIO) -> Console:
    """For output outside the drawn chat. In a pipe, nothing is styled or wrapped."""
    columns, lines = shutil.get_terminal_size()
    width = columns - 1 if stream.isatty() else UNLIMITED  # some terminals wrap a full line
    return _literal_console(file=stream, force_terminal=stream.isatty(), width=width, height=lines)
