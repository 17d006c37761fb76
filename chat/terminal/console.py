"""The Rich consoles. Rich takes about 35 ms to load, so the prompt is up before this is."""

import io
import shutil
from functools import partial
from typing import TextIO

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments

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
    with OFFSCREEN.capture() as capture:
        OFFSCREEN.print(Segments(Segment.simplify(segments)), crop=False)
    return capture.get().split("\n")[:-1]


def console_for(stream: TextIO) -> Console:
    """For output outside the drawn chat. In a pipe, nothing is styled or wrapped."""
    columns, lines = shutil.get_terminal_size()
    width = columns - 1 if stream.isatty() else UNLIMITED  # some terminals wrap a full line
    return _literal_console(file=stream, force_terminal=stream.isatty(), width=width, height=lines)
