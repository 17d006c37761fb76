"""Joining each front end to a client."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from chat.core.errors import as_problem
from chat.core.events import Event, Notice
from chat.repl.chat import Client
from chat.repl.controller import Controller
from chat.text.catalogue import Problem, tr
from chat.text.stdio import print_stderr

if TYPE_CHECKING:
    from chat.terminal.prompt import Prompt


@contextmanager
def drawn(client: Client, prompt: "Prompt") -> Iterator[Controller]:
    from chat.terminal.dialogue import ScreenDialogue
    from chat.terminal.screen import InlineScreen

    def after_the_screen(event: Event) -> None:
        if isinstance(event, Notice):
            print_stderr(tr(event))

    screen = InlineScreen(prompt, client)
    client.server.dialogue = ScreenDialogue(screen, allow_downloads=client.mode.allow_downloads)
    _report_stray_faults(client)
    try:
        yield screen.controller
    finally:
        client.listeners.append(after_the_screen)  # the mirror may still have something to say


@contextmanager
def plain(client: Client, *, as_json: bool) -> Iterator[Controller]:
    from chat.pipe.approvals import ApprovalPrompt
    from chat.pipe.dialogue import ConsoleDialogue
    from chat.pipe.line_screen import LineScreen
    from chat.pipe.printer import JsonPrinter, Stdout, TextPrinter

    screen = LineScreen()
    controller = screen.controller = Controller(client, screen)
    stdout = Stdout(on_failure=controller.end)
    printer = JsonPrinter(stdout) if as_json else TextPrinter(stdout)
    client.listeners += printer.handle, ApprovalPrompt(client).handle
    client.server.dialogue = ConsoleDialogue(client.mode.allow_downloads)
    _report_stray_faults(client)
    yield controller
    stdout.flush()
    if stdout.failed:
        sys.exit(1)


def mirror(client: Client, *, asked: bool) -> None:
    """One that is only on in the settings never keeps a chat from starting."""
    try:
        if asked or (client.settings.feishu.enabled and client.mode.save):
            client.start_mirror()
    except Problem as problem:
        if asked:
            raise
        client.emit(Notice(problem.key, problem.values, "warning"))


def _report_stray_faults(client: Client) -> None:
    def report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            problem = as_problem(error)
            loop.set_exception_handler(lambda loop, context: None)  # it may fail again at once
            client.emit(Notice(problem.key, problem.values, "error"))

    asyncio.get_running_loop().set_exception_handler(report)
