"""The terminal itself: its size, its modes, and writing to it."""

import os
import sys
from contextlib import suppress

from prompt_toolkit.output import create_output

MODES_ON = "\x1b[?2004h"  # bracketed paste
MODES_OFF = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[0m"
ENTER_ALTERNATE, LEAVE_ALTERNATE = "\x1b[?1049h", "\x1b[?1049l"
SMALLEST = (12, 4)


class Device:
    def __init__(self) -> None:
        self._output = create_output()  # on Windows, it also turns escape codes on

    def size(self) -> tuple[int, int]:
        columns = lines = 0
        with suppress(OSError):
            columns, lines = os.get_terminal_size(sys.stdout.fileno())
        return max(columns or 80, SMALLEST[0]), max(lines or 24, SMALLEST[1])

    def write(self, text: str) -> None:
        # A closed terminal also ends the input, and that is what ends the chat.
        with suppress(OSError):
            self._output.write_raw(text)
            self._output.flush()
