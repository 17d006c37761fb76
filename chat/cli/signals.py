"""Ctrl+C stops the reply. A hang-up or a kill ends the program, with everything saved."""

import asyncio
import signal
from collections.abc import Callable


class Signals:
    def __init__(self) -> None:
        self.stop_reply: Callable[[], bool] = lambda: False
        self.status = 0  # the exit status, once a signal has cancelled the present task
        self._task = asyncio.current_task()
        loop = asyncio.get_running_loop()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda n, _: loop.call_soon_threadsafe(self._receive, n))

    def _receive(self, number: int) -> None:
        if number == signal.SIGINT and self.stop_reply():
            return
        if self._task and (not self.status or number == signal.SIGINT):
            self.status = 128 + number
            self._task.cancel()
