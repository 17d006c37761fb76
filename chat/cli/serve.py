"""`ollark feishu serve`: checks the settings, wires the bot together, and runs it."""

import argparse
import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from pathlib import Path

from chat import app
from chat.cli.signals import Signals
from chat.config.folders import Folders
from chat.config.settings import FeishuSettings, Settings
from chat.core.events import Emit, Event, Notice
from chat.feishu.bot.agents import Agents, BotOptions
from chat.feishu.bot.reception import Reception
from chat.feishu.bot.server import Bot
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.templates import Templates
from chat.feishu.client.addresses import check_open_id
from chat.feishu.client.api import AppApi
from chat.feishu.client.errors import FeishuError, as_warning
from chat.feishu.client.pacing import Pacer
from chat.feishu.client.sender import Timing
from chat.feishu.receiving.clicks import mailbox_id
from chat.feishu.receiving.inbox_thread import InboxThread
from chat.feishu.receiving.receiver import Receiver
from chat.pipe.dialogue import ConsoleDialogue
from chat.repl.commands.permissions import start_auto
from chat.repl.services import Services
from chat.text.catalogue import Problem, tr
from chat.text.escaping import one_line
from chat.text.stdio import print_stderr
from tools.workspace import Workspace

_MAX_RETRY_SECONDS = 30
# So that the first message does not wait for them.
_PRELOADED = ("tools.builtin", "tools.mcp.server", "tools.user.loader", "markdown_it")


class NoQuestions:
    """Once the bot runs, nobody is at its terminal."""

    def notify(self, text: str) -> None:
        print_stderr(text)

    async def confirm(self, question: str, *, download: bool) -> bool:
        return False

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        return None

    def progress(self, label: str, done: int, total: int) -> None:
        """Nothing is downloaded."""


def run(arguments: argparse.Namespace, folders: Folders, settings: Settings) -> int:
    if arguments.yes:
        print_stderr(f"ollark: {tr('bot.no_yes')}")
        return 2
    _check(settings.feishu)
    documents = list(map(_document_folder, arguments.documents))
    services = app.make_services(arguments, folders, settings, one_shot=False)
    app.hide_secrets(services)
    services.listeners.add(_print_notice)
    return asyncio.run(_serve(services, BotOptions(arguments.model, arguments.auto, documents)))


def _check(settings: FeishuSettings) -> None:
    if missing := [name for name in ("app_id", "app_secret") if not getattr(settings, name)]:
        raise Problem("feishu.incomplete", missing=", ".join(missing))
    if not (people := (*settings.approvers, *settings.users)):
        raise Problem("bot.nobody_listed")
    for open_id in people:
        check_open_id(open_id)


def _document_folder(name: str) -> Path:
    folder = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (never raises)
    if not (name and os.path.isdir(folder)):  # noqa: PTH112 (never raises)
        raise Problem("bot.no_documents", path=name)
    return folder


async def _serve(services: Services, options: BotOptions) -> int:
    signals = Signals()
    app.report_background_errors(services)
    with suppress(asyncio.CancelledError):
        async with AsyncExitStack() as closing:
            closing.callback(services.storage.close)
            closing.push_async_callback(services.connection.close)
            closing.push_async_callback(services.workspace.close)
            await _run_bot(services, options, closing)
    return 130 if signals.status == 130 else 0  # a service manager's stop is no failure


async def _run_bot(services: Services, options: BotOptions, closing: AsyncExitStack) -> None:
    """Ends only by a cancellation or a `Problem`."""
    settings, store_file, emit = (
        services.settings,
        services.folders.store_file,
        services.listeners.emit,
    )
    feishu, language = settings.feishu, settings.lang or "zh-Hans"
    inbox = InboxThread(store_file, feishu.app_id, emit)
    closing.push_async_callback(inbox.close)
    if not await inbox.call(lambda opened: opened.start_reading()):
        raise Problem("bot.already_running")
    agents = await _make_agents(services, options)
    api = AppApi(feishu, pacer=Pacer())
    closing.push_async_callback(api.aclose)
    problems: list[Problem] = []  # the latest is why the connection ended
    receiver = Receiver(feishu, store_file, language, problems.append)
    receiver.on_state = _StateLine().show
    reception = Reception(feishu, api, Timing(), receiver, inbox, emit)
    templates = Templates(feishu.template_path)
    for problem in templates.problems:
        emit(as_warning(problem))
    await _identify(reception, emit)
    with suppress(FeishuError):
        if others := await api.count_connections():
            emit(Notice("bot.others_online", {"count": others}, "warning"))
    cards = CardFactory(
        templates, language, services.folder, api.max_card_bytes, mailbox_id(store_file)
    )
    bot = Bot(reception, agents, cards)
    closing.push_async_callback(bot.close)
    closing.push_async_callback(receiver.close)
    facts = {"folder": services.folder, "model": agents.services.settings.model}
    print_stderr(
        tr("bot.started", approvers=len(feishu.approvers), users=len(feishu.users), **facts)
    )
    receiver.start()
    tasks = [asyncio.create_task(work) for work in (bot.run(), receiver.wait_until_refused())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    done.pop().result()
    raise Problem("bot.refused", cause=problems[-1].values["cause"])


async def _make_agents(services: Services, options: BotOptions) -> Agents:
    """Meets every fault of the flags now, and not at the first message."""
    services.connection.dialogue = ConsoleDialogue(allow_downloads=False)
    trial = services.agent_for(services.storage.store.new(str(services.folder)))
    try:
        await trial.conversation.use_model(services.settings.model)
    finally:
        await trial.close()
    if options.auto:
        await start_auto(services)
        services.workspace.permissions.stop_auto()
    services.connection.dialogue = NoQuestions()
    for name in _PRELOADED:
        import_module(name)
    model = trial.conversation.model
    settings, folders = replace(services.settings, model=model), services.folders

    def make_workspace(folder: Path, emit: Emit) -> Workspace:
        return app.make_workspace(folder, settings, folders, emit, keeps_logs=True)

    options = replace(options, forced_model=options.forced_model and model)
    return Agents(replace(services, settings=settings), options, make_workspace)


async def _identify(reception: Reception, emit: Emit) -> None:
    """A service may start before the network is up."""
    delay = 1
    while not reception.bot_id:
        try:
            await reception.identify()
        except FeishuError as error:
            if error.kind != "transient":
                raise
            if delay == 1:
                emit(as_warning(error))
            await asyncio.sleep(delay := min(2 * delay, _MAX_RETRY_SECONDS))


class _StateLine:
    def __init__(self) -> None:
        self._shown: bool | None = None

    def show(self, is_connected: bool) -> None:
        if is_connected != self._shown:
            self._shown = is_connected
            key = "bot.connected" if is_connected else "bot.disconnected"
            print_stderr(tr(key, time=f"{datetime.now():%H:%M:%S}"))


def _print_notice(event: Event) -> None:
    if isinstance(event, Notice):
        print_stderr(one_line(tr(event)))
