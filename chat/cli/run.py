"""Running a chat or one question on the front end that suits the terminal, and ending in order."""

import argparse
import asyncio
import gc
import shlex
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from chat.client import Client
from chat.controller import Controller
from chat.events import Notice
from chat.faults import as_problem
from chat.keyboard import can_ask, is_dumb
from chat.streams import note
from chat.words import say, tell
from sessions.messages import Message

STATUSES = {"complete": 0, "failed": 1, "cut_off": 1, "cancelled": 130}


async def run(client: Client, question: Message | None, flags: argparse.Namespace) -> int:
    draws = can_ask() and not is_dumb()
    front_end = (
        _drawn(client) if draws and not (flags.plain or flags.json) else _plain(client, flags)
    )
    signals = Signals(client)
    try:
        if flags.feishu or (client.settings.feishu.enabled and client.mode.save):
            _start_mirror(client, asked=flags.feishu)
        async with front_end as controller:
            signals.controller = controller
            gc.freeze()
            gc.enable()
            if question:
                end = await controller.answer_once(question)
                return signals.status or STATUSES[end.outcome if end else "failed"]
            await controller.chat()
    except asyncio.CancelledError:
        return signals.status
    finally:
        signals.controller = None
        session = client.conversation.session
        if not question and session.stored and client.mode.save:
            note(say("cli.how_to_resume", id=shlex.quote(session.id)))
        await client.close()
    return signals.status


def _start_mirror(client: Client, *, asked: bool) -> None:
    """A mirror that is only on in the settings never keeps a chat from starting."""
    try:
        client.start_mirror()
    except Exception as error:
        if asked:
            raise
        note(str(as_problem(error)))


class Signals:
    """Ctrl+C stops the reply. A hang-up or a kill ends the program, with everything saved."""

    def __init__(self, client: Client) -> None:
        self.controller: Controller | None = None
        self.status = 0
        self._client, self._task = client, asyncio.current_task()
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._report)
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda n, _: loop.call_soon_threadsafe(self._receive, n))

    def _receive(self, number: int) -> None:
        if number == signal.SIGINT and self.controller and self.controller.stop():
            return
        if self._task and (not self.status or number == signal.SIGINT):
            self.status = 128 + number
            self._task.cancel()

    def _report(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            problem = as_problem(error)
            loop.set_exception_handler(lambda loop, context: None)  # it may fail again at once
            self._client.emit(Notice(problem.key, problem.values, "error"))


@asynccontextmanager
async def _drawn(client: Client) -> AsyncIterator[Controller]:
    from chat.terminal.asker import ScreenDialogue
    from chat.terminal.screen import InlineScreen

    screen = InlineScreen(client)
    screen.controller = Controller(client, screen)
    client.server.dialogue = ScreenDialogue(
        screen.asker, screen.display, allow_downloads=client.mode.allow_downloads
    )
    try:
        async with screen.shown():
            yield screen.controller
    finally:
        # The mirror may still have something to say as it closes.
        client.listeners.append(
            lambda event: note(tell(event)) if isinstance(event, Notice) else None
        )


@asynccontextmanager
async def _plain(client: Client, flags: argparse.Namespace) -> AsyncIterator[Controller]:
    from chat.firstrun.dialogue import ConsoleDialogue
    from chat.pipe.asking import Asker
    from chat.pipe.line_screen import LineScreen
    from chat.pipe.printer import JsonPrinter, Stdout, TextPrinter

    screen = LineScreen()
    controller = screen.controller = Controller(client, screen)
    stdout = Stdout(on_failure=controller.end)
    printer = JsonPrinter(stdout) if flags.json else TextPrinter(stdout)
    client.listeners += printer.handle, Asker(client).handle
    client.server.dialogue = ConsoleDialogue(client.mode.allow_downloads)
    yield controller
    stdout.flush()
    if stdout.failed:
        sys.exit(STATUSES["failed"])
