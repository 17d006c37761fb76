"""One line on stderr that says what a plain run is waiting for, and is erased again."""

import asyncio
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from chat.core.events import AnswerDelta, Event, ReasoningDelta, ToolChanged, ToolOutput, Waiting
from chat.input.keyboard import is_dumb
from chat.repl.services import Mode
from chat.text.catalogue import tr
from chat.text.escaping import one_line
from chat.text.waits import WAITS, duration

ERASE = "\r\x1b[K"


class WaitLine:
    def __init__(self, mode: Mode, model: Callable[[], str]) -> None:
        self._model = model
        # What goes down a pipe may come out on this terminal, as with `| cat`.
        to_file = _is_file(sys.stdout.fileno())
        self._is_on = sys.stderr.isatty() and not is_dumb() and (to_file or not mode.as_json)
        self._hides_answer = to_file or not mode.streams
        self._label, self._began, self._is_drawn = "", 0.0, False
        self._timer: asyncio.TimerHandle | None = None

    def handle(self, event: Event) -> None:
        if not self._is_on or isinstance(event, ToolOutput):
            return
        label = ""
        match event:
            case Waiting(reason):
                label = tr(WAITS[reason], model=self._model())
            case ReasoningDelta() if self._label:  # else it may follow half a line of the answer
                label = tr("screen.thinking_plainly")
            case AnswerDelta() if self._hides_answer:
                label = tr("screen.answering")
            case ToolChanged(state="input-available" | "approval-responded", summary=summary):
                label = tr(summary)
        if label != self._label:
            self.clear()
            self._label, self._began = label, time.monotonic()
            if label:
                self._timer = asyncio.get_running_loop().call_later(1, self._draw)

    def clear(self) -> None:
        self._label = ""
        if self._timer:
            self._timer.cancel()
        if self._is_drawn:
            self._is_drawn = False
            _write(ERASE)

    def _draw(self) -> None:
        from chat.terminal.cells import clip  # a quick answer needs no Rich

        self._timer = asyncio.get_running_loop().call_later(1, self._draw)
        with suppress(OSError):
            if sys.platform == "win32" or os.tcgetpgrp(2) == os.getpgrp():  # not a background job
                text = f"· {one_line(self._label)} · {duration(time.monotonic() - self._began)}"
                self._is_drawn = True
                _write(ERASE + clip(text, (os.get_terminal_size(2).columns or 80) - 1))


def _is_file(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)


def _write(text: str) -> None:
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)
