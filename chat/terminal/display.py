"""When to paint, and what: the conversation with the input area below it, or the viewer."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from chat.terminal.writer import RESIZE_DELAY, Cursor, Writer

if TYPE_CHECKING:
    from chat.terminal.chat_view import ChatView
    from chat.terminal.viewer import Viewer

FRAME_INTERVAL = 0.008  # seconds, at least
MODES_ON = "\x1b[?2004h"  # bracketed paste
MODES_OFF = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[0m"
ENTER_ALTERNATE, LEAVE_ALTERNATE = "\x1b[?1049h", "\x1b[?1049l"


class Display:
    def __init__(self, draw_input: Callable[[int, int], tuple[list[str], Cursor | None]]) -> None:
        self.draw_input = draw_input  # from a width and a height to lines and the caret
        self.writer = Writer()
        self.view: ChatView | None = None  # until the chat has loaded
        self.viewer: Viewer | None = None
        self._loop = asyncio.get_running_loop()
        self._next_frame: asyncio.Handle | None = None
        self._clock: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._below: tuple[tuple[int, int], list[str], Cursor | None] | None = None
        self._has_terminal = False

    @property
    def width(self) -> int:
        """One column stays spare, for characters that terminals measure differently."""
        return self.writer.size()[0] - 1

    @property
    def is_covered(self) -> bool:
        """By the viewer, an editor or the shell."""
        return self.viewer is not None or not self._has_terminal

    def acquire(self) -> None:
        self._has_terminal = True
        self.writer.write(MODES_ON)

    def release(self, *, last_lines: list[str] | None = None) -> None:
        """Leaves the terminal as we found it, with the cursor below the last final line.

        `last_lines` are for the program's end: they are printed after all that was still live.
        """
        if self._has_terminal:
            self.close_viewer()
            self._has_terminal = False
            rest = self.view.finish(self.width) if self.view and last_lines is not None else []
            self.writer.paint(rest + (last_lines or []), [], None, self.writer.size())
            self.writer.write(MODES_OFF)

    @contextmanager
    def released(self) -> Iterator[None]:
        self.release()
        try:
            yield
        finally:
            self.acquire()

    def open_viewer(self, viewer: "Viewer") -> None:
        self.writer.paint([], [], None, self.writer.size())
        self.viewer = viewer
        self.writer.write(ENTER_ALTERNATE)

    def close_viewer(self) -> None:
        if self.viewer:
            self.viewer = None
            self.writer.write(LEAVE_ALTERNATE)

    def clear(self) -> None:
        """Scrolls the conversation out of sight without erasing any of it."""
        size = self.writer.size()
        self.writer.paint([], [], None, size)
        self.writer.write("\n" * (size[1] - 1) + "\x1b[H")

    def refresh(self) -> None:
        """Paints soon, in one frame for all the changes made until then."""
        self._below = None
        self._schedule()

    def show_text(self) -> None:
        """Paints a reply that has grown, without drawing the input area again."""
        if self._next_frame is None and self._loop.time() >= self._painted_at + FRAME_INTERVAL:
            self._paint()
        else:
            self._schedule()

    def _schedule(self) -> None:
        if self._next_frame is None:
            wait = self._painted_at + FRAME_INTERVAL - self._loop.time()
            self._next_frame = (
                self._loop.call_later(wait, self._paint)
                if wait > 0
                else self._loop.call_soon(self._paint)
            )

    def _paint(self) -> None:
        self._next_frame, self._painted_at = None, self._loop.time()
        if not self._has_terminal:
            return
        size = columns, lines = self.writer.size()
        view, width = self.view, columns - 1
        if self.viewer:
            self.writer.paint_screen(self.viewer.draw(width, lines))
            return
        is_fresh = self._below is None
        if self._below is None or self._below[0] != size:
            self._below = size, *self._fitted_input(width, lines)
        _, below, caret = self._below
        final, live = view.frame(width, lines - 1 - len(below)) if view else ([], [])
        cursor = caret and (len(live) + caret[0], caret[1])
        self.writer.paint(final, live + below, cursor, size)
        if self.writer.is_being_resized:
            self.wake_in(RESIZE_DELAY)
        elif view and (is_fresh or self._clock is None):
            self.wake_in(view.next_change())

    def _fitted_input(self, width: int, lines: int) -> tuple[list[str], Cursor | None]:
        """The live area must stay on the screen: a row that scrolls off cannot be erased."""
        rows, caret = self.draw_input(width, lines)
        rows = rows or [""]
        surplus = min(max(len(rows) - (lines - 2), 0), caret[0] if caret else lines)
        return rows[surplus:][: lines - 2], caret and (caret[0] - surplus, caret[1])

    def wake_in(self, seconds: float | None) -> None:
        if seconds is None:
            return
        when = self._loop.time() + seconds
        if self._clock is None or when < self._clock.when() - 0.01:
            if self._clock:
                self._clock.cancel()
            self._clock = self._loop.call_at(when, self._tick)

    def _tick(self) -> None:
        self._clock = None
        self.refresh()
