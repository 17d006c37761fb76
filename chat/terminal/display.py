"""When to paint, and what: the flow with a footing below it, or the viewer."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from chat.terminal.device import (
    ENTER_ALTERNATE,
    LEAVE_ALTERNATE,
    MODES_OFF,
    MODES_ON,
    Device,
)
from chat.terminal.rows import Rows
from chat.terminal.stage import DRAG_SETTLES, Cursor, Stage
from chat.terminal.theme import Theme

if TYPE_CHECKING:
    from chat.terminal.flow import Flow
    from chat.terminal.viewer import Viewer

SHORTEST_FRAME = 0.008  # seconds

Footing = Callable[[Rows, int], tuple[list[str], Cursor | None]]


class Display:
    def __init__(self, footing: Footing) -> None:
        """`footing` gives the rows below the flow and the caret in them, for a height."""
        self.device = Device()
        self.viewer: Viewer | None = None
        theme = Theme(color=not os.environ.get("NO_COLOR"))
        # One column stays spare, for characters that terminals measure differently.
        self.rows = Rows(theme, self.device.size()[0] - 1)
        self.flow: Flow | None = None  # the prompt is up before there is one
        self._footing = footing
        self._stage = Stage(self.device.write)
        self._loop = asyncio.get_running_loop()
        self._next_frame: asyncio.Handle | None = None
        self._clock: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._below: tuple[tuple[int, int], list[str], Cursor | None] | None = None
        self._is_ours = False

    @property
    def is_covered(self) -> bool:
        """By the viewer, an editor or the shell."""
        return self.viewer is not None or not self._is_ours

    def take(self) -> None:
        self._is_ours = True
        self.device.write(MODES_ON)

    def release(self, *, last_words: list[str] | None = None) -> None:
        """Leaves the terminal as we found it, with the cursor below the last final line.

        With `last_words` it is for good: all that is still live is printed, and then those.
        """
        if self._is_ours:
            self.close_viewer()
            self._is_ours = False
            rest = self.flow.fold_all() if self.flow and last_words is not None else []
            self._stage.paint(rest + (last_words or []), [], None, self.device.size())
            self.device.write(MODES_OFF)

    @contextmanager
    def lent(self) -> Iterator[None]:
        self.release()
        try:
            yield
        finally:
            self.take()

    def open_viewer(self, viewer: "Viewer") -> None:
        self._stage.paint([], [], None, self.device.size())
        self.viewer = viewer
        self.device.write(ENTER_ALTERNATE)

    def close_viewer(self) -> None:
        if self.viewer:
            self.viewer = None
            self.device.write(LEAVE_ALTERNATE)

    def clear(self) -> None:
        """Scrolls the conversation out of sight without erasing any of it."""
        size = self.device.size()
        self._stage.paint([], [], None, size)
        self.device.write("\n" * (size[1] - 1) + "\x1b[H")

    def refresh(self) -> None:
        """Paints once all that has piled up is in."""
        self._below = None
        self._schedule()

    def show_text(self) -> None:
        """For when the reply has grown and nothing else has changed, as in nearly every frame."""
        if self._next_frame is None and self._loop.time() >= self._painted_at + SHORTEST_FRAME:
            self._paint()
        else:
            self._schedule()

    def _schedule(self) -> None:
        if self._next_frame is None:
            wait = self._painted_at + SHORTEST_FRAME - self._loop.time()
            self._next_frame = (
                self._loop.call_later(wait, self._paint)
                if wait > 0
                else self._loop.call_soon(self._paint)
            )

    def _paint(self) -> None:
        self._next_frame, self._painted_at = None, self._loop.time()
        if not self._is_ours:
            return
        size = columns, lines = self.device.size()
        flow = self.flow
        if self.rows.width != columns - 1:
            self.rows = Rows(self.rows.theme, columns - 1)
            if flow:
                flow.fit(self.rows)
        if self.viewer and flow:
            self._stage.paint_page(self.viewer.draw(flow.rows, lines))
            return
        is_fresh = self._below is None
        if self._below is None or self._below[0] != size:
            self._below = size, *self._fitted_footing(lines)
        _, below, caret = self._below
        final, live = flow.frame(lines - 1 - len(below)) if flow else ([], [])
        cursor = caret and (len(live) + caret[0], caret[1])
        self._stage.paint(final, live + below, cursor, size)
        if self._stage.is_being_resized:
            self.wake_in(DRAG_SETTLES)
        elif flow and (is_fresh or self._clock is None):
            self.wake_in(flow.next_change())

    def _fitted_footing(self, lines: int) -> tuple[list[str], Cursor | None]:
        """The live area must stay on the screen: a row that scrolls off cannot be erased."""
        rows, caret = self._footing(self.rows, lines)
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
