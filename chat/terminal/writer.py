"""The only writer to the chat's terminal.

Final lines are printed once and scroll away. Below them is a live area, shorter than the screen,
of which only the changed rows are written again, all in one synchronized write.
"""

import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from prompt_toolkit.output import create_output

from chat.terminal.cells import width as cell_width

BEGIN, END = "\x1b[?2026h\x1b[?25l", "\x1b[?2026l"
SHOW_CURSOR = "\x1b[?25h"
# With wrapping off, a live row takes one line even where the terminal measures it otherwise.
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"
# From the top left corner, tmux takes "erase below" for a clear, and copies the screen to history.
ERASE_BELOW = "\x1b[K\x1b[C\x1b[J\r"
STYLE_CODE = re.compile(r"\x1b\[[0-9;]*m")
RESIZE_DELAY = 0.4  # seconds; tmux reports a resize up to 250 ms after it has happened
MIN_COLUMNS, MIN_LINES = 12, 4

Cursor = tuple[int, int]


class Writer:
    def __init__(self) -> None:
        self._output = create_output()  # on Windows, it also turns escape codes on
        self._rows: Sequence[str] = ()
        self._cursor: Cursor | None = None
        self._size = (0, 0)
        self._resized_at = -RESIZE_DELAY
        self._reflows = "XTERM_VERSION" not in os.environ and os.environ.get("TERM") != "linux"

    def size(self) -> tuple[int, int]:
        columns = lines = 0
        with suppress(OSError):
            columns, lines = os.get_terminal_size(sys.stdout.fileno())
        return max(columns or 80, MIN_COLUMNS), max(lines or 24, MIN_LINES)

    def write(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal also ends the input, which ends the chat
            self._output.write_raw(text)
            self._output.flush()

    @property
    def is_being_resized(self) -> bool:
        return time.monotonic() < self._resized_at + RESIZE_DELAY

    def paint(
        self,
        final: Sequence[str],
        live: Sequence[str],
        cursor: Cursor | None,
        size: tuple[int, int],
    ) -> None:
        """`cursor` is a row of `live` and a column. With None, the cursor is hidden."""
        old, at = self._rows, self._cursor[0] if self._cursor else 0
        if old and size != self._size:
            at, self._resized_at = self._rows_above_cursor(size[0]), time.monotonic()
        if self.is_being_resized:
            # More reflows may come unannounced. A cursor left at the top of the live area moves
            # with the text, and so still marks where to erase from.
            old, cursor = (), None
        elif not final and live == old and cursor == self._cursor:
            return
        out = [BEGIN]
        if old and not final and len(live) == len(old):
            out.append(WRAP_OFF)
            for index, (before, line) in enumerate(zip(old, live, strict=True)):
                if line != before:
                    out += _move(at, index), "\x1b[K", line
                    at = index
        else:
            rows = [*final, *live]
            # Rows that were live and have not changed stay, whether or not they are now final.
            kept = 0
            while kept < min(len(old), len(rows)) - 1 and self._stays(old[kept], rows[kept], size):
                kept += 1
            out += _move(at, kept), ERASE_BELOW
            out += (f"{line}\r\n" for line in final[kept:])
            out += WRAP_OFF, "\r\n".join(rows[max(kept, len(final)) :])
            at = max(len(live) - 1, 0)
        row, column = cursor or (0, 0)
        out += WRAP_ON, _move(at, row), f"\x1b[{column}C" if column else ""
        out += SHOW_CURSOR if cursor or not live else "", END
        self._rows, self._cursor, self._size = live, cursor, size
        self.write("".join(out))

    def paint_screen(self, rows: Sequence[str]) -> None:
        """Fills the alternate screen."""
        page = "\r\n".join(f"\x1b[2K{row}" for row in rows)
        self.write(f"{BEGIN}{WRAP_OFF}\x1b[H{page}{WRAP_ON}{END}")

    @staticmethod
    def _stays(old: str, new: str, size: tuple[int, int]) -> bool:
        # A final line that was held back in the live area may have been cut at the edge there.
        return old == new and "\t" not in new and _width(new) < size[0]

    def _rows_above_cursor(self, columns: int) -> int:
        row, column = self._cursor or (0, 0)
        if not self._reflows:
            return row
        widths = (min(_width(line), self._size[0]) for line in self._rows[:row])
        return sum(max(-(-width // columns), 1) for width in widths) + column // columns


def _width(row: str) -> int:
    return cell_width(STYLE_CODE.sub("", row))


def _move(start: int, end: int) -> str:
    """To the first column of another row that is on the screen."""
    if start == end:
        return "\r"
    return f"\r\x1b[{start - end}A" if end < start else f"\r\x1b[{end - start}B"
