"""Wires one run together: the services, the first agent, and the front ends."""

import argparse
import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chat.backends.base import Json
from chat.backends.connect import secrets
from chat.config.folders import Folders
from chat.config.options import merged_options
from chat.config.settings import Settings
from chat.core.approvals import Approver
from chat.core.errors import as_notice
from chat.core.events import Emit, Event, Notice, TaskEnded
from chat.firstrun.connection import Connection
from chat.log import mask_logs
from chat.repl.chat import Chat
from chat.repl.controller import Controller
from chat.repl.listeners import Listeners
from chat.repl.mirror_switch import DeferredMirror, Mirror, MirrorSwitch
from chat.repl.services import Mode, Services
from chat.repl.storage import Storage
from chat.text.catalogue import Problem, tr
from chat.text.stdio import print_stderr
from sessions.session import Session
from tools.permissions.masking import SECRET_VARIABLES
from tools.util.search_service import KEY_VARIABLES
from tools.util.threads import run_in_thread
from tools.workspace import Workspace

if TYPE_CHECKING:
    from chat.terminal.prompt import Prompt

INPUTS_RECALLED = 1000


@asynccontextmanager
async def open_chat(
    flags: argparse.Namespace, folders: Folders, settings: Settings, *, one_shot: bool
) -> AsyncIterator[Controller]:
    def load() -> tuple[Services, Session, list[str]]:
        services = make_services(flags, folders, settings, one_shot)
        history = [] if one_shot else services.storage.store.inputs(INPUTS_RECALLED)
        return services, _session(flags, services), history

    services, session, history = await run_in_thread(load)
    hide_secrets(services)
    report_background_errors(services)
    chat = Chat(services, services.agent_for(session))
    conversation = chat.conversation
    if flags.host:  # it wins over the server of the session or the settings
        conversation.wanted_model = services.connection.split(conversation.wanted_model)[0]
    conversation.wanted_model = flags.model or conversation.wanted_model
    if flags.think is not None:
        conversation.think = flags.think
    if flags.num_ctx:
        conversation.options["num_ctx"] = flags.num_ctx
    conversation.options |= merged_options(flags.option)
    services.use_system(chat.agent, flags.system, flags.persona)
    controller = Controller(chat, history)
    services.mirror.make = lambda: _mirror(controller)
    try:
        yield controller
    finally:
        await _close(chat)


def hide_secrets(services: Services) -> None:
    settings = services.settings
    for name in SECRET_VARIABLES:  # they have been read; no child, such as an editor, may see them
        os.environ.pop(name, None)
    if (search := settings.web_search) and search.service == "bocha":
        os.environ.pop(KEY_VARIABLES["bocha"], None)  # otherwise it is the user's, not ours
    for name in {server.key_env for server in settings.servers.values()} - {""}:
        services.workspace.mask("")  # reads mcp.json, which may name the same variable
        os.environ.pop(name, None)
    mask_logs(services.workspace.mask)


def report_background_errors(services: Services) -> None:
    def report(loop: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            services.listeners.report(error)

    asyncio.get_running_loop().set_exception_handler(report)


def make_workspace(
    folder: Path,
    settings: Settings,
    folders: Folders,
    emit: Emit,
    *,
    keeps_logs: bool,
    connects_lazily: bool = True,
) -> Workspace:
    feishu = settings.feishu
    hidden = secrets(settings) | {feishu.app_secret, feishu.webhook_url, feishu.webhook_secret}
    return Workspace(
        folder,
        own_folders=[folders.config, folders.data, folders.cache],
        user_tools=folders.tools,
        mcp_file=folders.mcp_file,
        log_folder=folders.logs if keeps_logs else None,
        secrets=hidden - {""},
        on_warning=lambda phrase: emit(Notice(phrase.key, phrase.values, "warning")),
        on_task_end=lambda phrase, ok: emit(TaskEnded(phrase, ok)),
        data_folder=folders.data,
        web_search=settings.web_search,
        mcp_cache=folders.mcp_lists if keeps_logs else None,
        connects_lazily=connects_lazily,
    )


@contextmanager
def drawn_front_end(controller: Controller, prompt: "Prompt") -> Iterator[None]:
    from chat.terminal.dialogue import ScreenDialogue
    from chat.terminal.screen import InlineScreen

    def print_notice(event: Event) -> None:
        if isinstance(event, Notice):
            print_stderr(tr(event))

    services, screen = controller.chat.services, InlineScreen(prompt, controller)
    controller.chat.screen, allowed = screen, services.mode.allow_downloads
    services.connection.dialogue = ScreenDialogue(screen, allow_downloads=allowed)
    try:
        yield
    finally:
        services.listeners.add(print_notice)  # the screen is gone, but the mirror may still warn


@contextmanager
def plain_front_end(controller: Controller, *, as_json: bool) -> Iterator[None]:
    from chat.input.keyboard import can_ask
    from chat.pipe.approvals import ApprovalPrompt
    from chat.pipe.dialogue import ConsoleDialogue
    from chat.pipe.line_screen import LineScreen
    from chat.pipe.printer import JsonPrinter, Stdout, TextPrinter
    from chat.pipe.wait_line import WaitLine
    from chat.repl.attention import Attention

    services, stdout = controller.chat.services, Stdout(on_failure=controller.end)
    controller.chat.screen = LineScreen(controller)
    progress = WaitLine(services.mode, lambda: controller.chat.conversation.model)
    services.listeners.add(progress.handle)  # first, to clear its line for whatever is printed
    printer = JsonPrinter(stdout) if as_json else TextPrinter(stdout, services.mode)
    services.listeners.add(printer.handle)
    if can_ask():
        ring = partial(print, end="", file=sys.stderr, flush=True)
        services.listeners.add(Attention(services.settings, ring).handle)
    services.listeners.add(ApprovalPrompt(services).handle)
    services.connection.dialogue = ConsoleDialogue(services.mode.allow_downloads, progress.clear)
    try:
        yield
    finally:
        progress.clear()
    stdout.flush()
    if stdout.failed:
        sys.exit(1)


def start_mirror(services: Services, *, asked: bool) -> None:
    """One that is only on in the settings never keeps a chat from starting."""
    services.listeners.add(services.mirror.handle)
    try:
        if asked or (services.settings.feishu.enabled and services.storage.saves):
            services.mirror.start()
    except Problem as problem:
        if asked:
            raise
        services.listeners.emit(as_notice(problem, "warning"))


def make_services(
    flags: argparse.Namespace, folders: Folders, settings: Settings, one_shot: bool
) -> Services:
    try:
        folder = Path.cwd()
    except FileNotFoundError:
        raise Problem("cli.no_folder") from None
    is_named = bool(flags.session or flags.resume or flags.latest)
    mode = Mode(
        one_shot, is_named, flags.download, _answer_format(flags.format), flags.json, flags.code
    )
    settings = replace(
        settings,
        tools=settings.tools and not flags.no_tools,
        copy=settings.copy and not flags.no_copy,
    )
    if flags.system is not None or flags.persona:
        settings = replace(settings, system=flags.system, persona=flags.persona)
    listeners, approver, saves = Listeners(), Approver(approve_all=flags.yes), not flags.no_save

    return Services(
        settings=settings,
        folders=folders,
        mode=mode,
        folder=folder,
        connection=Connection(settings, folders),
        storage=Storage(folders.store_file, saves=saves),
        workspace=make_workspace(folder, settings, folders, listeners.emit, keeps_logs=saves),
        approver=approver,
        listeners=listeners,
        mirror=MirrorSwitch(),
    )


def _mirror(controller: Controller) -> Mirror:
    from chat.feishu.client.addresses import uses_app

    services = controller.chat.services
    settings = services.settings.feishu
    return DeferredMirror(
        partial(_load_mirror, controller),
        services.listeners.emit,
        takes_approvals=uses_app(settings) and bool(settings.approvers),
    )


async def _load_mirror(controller: Controller) -> Mirror:
    await run_in_thread(lambda: import_module("chat.feishu.mirror"))
    from chat.feishu import mirror

    services = controller.chat.services
    made = mirror.Mirror(
        services.settings.feishu,
        folder=services.folder,
        store_file=services.folders.store_file,
        approvals=services.approver,
        language=services.settings.lang or "zh-Hans",
        notify=services.listeners.emit,
        saves=services.storage.saves,
    )
    made.join(controller)
    return made


def _answer_format(name: str | None) -> str | Json | None:
    if name is None or name.lower() == "json":
        return name and "json"
    from chat.core.turn.answer_format import read_schema  # jsonschema takes 0.1 s to load

    return read_schema(name)


def _session(flags: argparse.Namespace, services: Services) -> Session:
    storage = services.storage
    if flags.resume is not None or flags.latest:
        return storage.stored_session(flags.resume)
    if flags.last:
        return storage.last_run(stays_unlisted=services.mode.one_shot)
    if flags.session is None:
        return storage.store.new(str(services.folder), listed=not services.mode.one_shot)
    return storage.named_session(flags.session, services.folder)


async def _close(chat: Chat) -> None:
    services, session = chat.services, chat.session
    if session.stored and services.storage.saves and not services.mode.one_shot:
        print_stderr(tr("cli.how_to_resume", id=shlex.quote(session.id)))
    services.mirror.stop()
    # Last in, first out; each step runs even if the one before it is interrupted.
    async with AsyncExitStack() as steps:
        steps.callback(services.storage.close)
        steps.push_async_callback(services.mirror.closed)
        steps.push_async_callback(services.connection.close)
        steps.push_async_callback(services.workspace.close)
        steps.push_async_callback(chat.agent.close)
