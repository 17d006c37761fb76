"""Reads a paste in one piece. prompt-toolkit searches all of it again after each kilobyte."""

from prompt_toolkit.input.posix_utils import PosixStdinReader

START, END = "\x1b[200~", "\x1b[201~"


class PasteReader(PosixStdinReader):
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
