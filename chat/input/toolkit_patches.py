"""Every change that we make to prompt-toolkit's insides, which offer no public way to do these."""

from typing import TextIO

from prompt_toolkit.input import Input, create_input
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.posix_utils import PosixStdinReader
from prompt_toolkit.keys import Keys

START, END = "\x1b[200~", "\x1b[201~"


def read_shift_enter_as_ctrl_j() -> None:
    ANSI_SEQUENCES["\x1b[13;2u"] = ANSI_SEQUENCES["\x1b[27;2;13~"] = Keys.ControlJ


def input_from(terminal: TextIO) -> Input:
    keys = create_input(terminal)
    if hasattr(keys, "stdin_reader"):  # not on Windows
        keys.stdin_reader = PasteReader(terminal.fileno())
    return keys


class PasteReader(PosixStdinReader):
    """Reads a paste in one piece. prompt-toolkit searches all of it again after each kilobyte."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self._held: list[str] = []

    def read(self, count: int = 65536) -> str:
        self._held.append(super().read(count))
        latest = "".join(self._held[-len(END) :])
        if START in self._held[0] and END not in latest and not self.closed:
            return ""
        text, self._held = "".join(self._held), []
        return text
