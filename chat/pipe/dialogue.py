"""Questions and download progress where nothing is drawn."""

import asyncio
import os
import shutil
import sys
import time
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from chat.input.answers import YES
from chat.text.catalogue import tr
from chat.text.escaping import visible
from tools.util.text import format_size

REDRAW_SECONDS = 0.1


class ConsoleDialogue:
    """Speaks on stderr and asks on the controlling terminal, so stdin and stdout stay free."""

    def __init__(self, allow_downloads: bool, make_way: Callable[[], None] = lambda: None) -> None:
        """`make_way` is called before anything is printed."""
        self._allow_downloads, self._make_way = allow_downloads, make_way
        self._label: str | None = None  # of the progress line, while that is the last one
        self._drawn_at = 0.0

    def notify(self, text: str) -> None:
        self._make_way()
        self._label = None
        print(visible(text), file=sys.stderr, flush=True)

    async def confirm(self, question: str, *, download: bool) -> bool:
        if download and self._allow_downloads:
            self.notify(question + " " + tr("firstrun.allowed"))
            return True
        return await self._ask(question, " [y/N] ", download=download) in YES

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        numbers = [str(number) for number in range(1, len(options) + 1)]
        if self._allow_downloads:
            self.notify(f"{question} {options[0]}")
            return 0
        menu = "\n".join([question, *map("  {}. {}".format, numbers, options)])
        prompt = tr("firstrun.pick", count=len(options))
        answer = await self._ask(menu, f"\n{prompt} ")
        while answer not in (*numbers, "", "n", "no", "q"):
            answer = await self._ask("", f"{prompt} ")
        return numbers.index(answer) if answer in numbers else None

    def progress(self, label: str, done: int, total: int, amount: str = "") -> None:
        self._make_way()
        now, same = time.monotonic(), label == self._label
        if not sys.stderr.isatty() or os.getenv("TERM") == "dumb":
            if not same:
                self.notify(label)
        elif not same or done == total or now - self._drawn_at > REDRAW_SECONDS:
            from chat.terminal import console, widgets  # most runs download nothing

            # The cursor rests below the bar, so whatever comes next has a line of its own.
            over_the_last = "\x1b[A\r\x1b[K" * (self._label is not None)
            columns = shutil.get_terminal_size().columns - 1
            bar = widgets.progress(label, done, total, amount or format_size(total), columns)
            print(over_the_last + console.draw(bar, columns)[0], file=sys.stderr, flush=True)
            self._drawn_at = now
        self._label = label

    async def _ask(self, question: str, prompt: str, *, download: bool = True) -> str:
        self._make_way()
        self._label = None
        with ExitStack() as stack:
            try:
                keyboard, screen = _open_terminal(stack)
            except OSError:
                reason = "firstrun.nobody_to_ask" if download else "screen.nobody_to_ask"
                self.notify(f"{question}\n{tr(reason)}")
                return ""
            while _has_line(keyboard) and keyboard.readline():
                pass  # what was typed ahead is no answer to this
            print(visible(question) + prompt, end="", file=screen, flush=True)
            while not _has_line(keyboard):  # a thread that reads could not be cancelled
                await asyncio.sleep(0.05)
            return unicodedata.normalize("NFKC", keyboard.readline()).strip().lower()


def _open_terminal(stack: ExitStack) -> tuple[TextIO, TextIO]:
    if not any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise OSError("no terminal")
    into, out = ("CONIN$", "CONOUT$") if sys.platform == "win32" else ("/dev/tty", "/dev/tty")
    keyboard = stack.enter_context(Path(into).open(encoding="utf-8", errors="replace"))  # noqa: SIM115
    if sys.platform != "win32" and os.tcgetpgrp(keyboard.fileno()) != os.getpgrp():
        raise OSError("a background job")
    return keyboard, stack.enter_context(Path(out).open("w", encoding="utf-8"))


def _has_line(keyboard: TextIO) -> bool:
    if sys.platform == "win32":
        import msvcrt

        return bool(msvcrt.kbhit())
    import select

    return bool(select.select([keyboard], [], [], 0)[0])


class SilentDialogue(ConsoleDialogue):
    def notify(self, text: str) -> None:
        pass

    def progress(self, label: str, done: int, total: int, amount: str = "") -> None:
        pass
