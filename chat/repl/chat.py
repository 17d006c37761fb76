"""One running Ollark: the services, the open conversation, and whoever listens to its events."""

import asyncio
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from chat.backends.base import Json
from chat.backends.connect import secrets
from chat.config.folders import Folders
from chat.config.options import suggestion
from chat.config.settings import Settings
from chat.core.approvals import Approver
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation, Services
from chat.core.events import Emit, Event, Notice, TaskEnded
from chat.core.turn.loop import Turn
from chat.firstrun.connection import Server
from chat.input.draft import Draft
from chat.input.message import to_message
from chat.text.catalogue import Problem
from prompts import personas
from prompts.sanitizer import Sanitizer
from sessions.errors import StoreError
from sessions.messages import Message
from sessions.session import Session
from sessions.store import Store
from tools.files.text_files import read_text
from tools.workspace import Workspace

if TYPE_CHECKING:
    from chat.feishu.mirror import Mirror


@dataclass(frozen=True, slots=True)
class Mode:
    """The flags that hold for this run alone."""

    one_shot: bool = False
    named: bool = False  # a session was named on the command line
    save: bool = True
    approve_all: bool = False
    allow_downloads: bool = False
    format: str | Json | None = None


def make_toolbox(
    settings: Settings, folders: Folders, emit: Emit, *, keeps_logs: bool
) -> Workspace:
    feishu = settings.feishu
    hidden = secrets(settings) | {feishu.app_secret, feishu.webhook_url, feishu.webhook_secret}
    return Workspace(
        Path.cwd(),
        own_folders=[folders.config, folders.data],
        user_tools=folders.tools,
        mcp_file=folders.mcp_file,
        log_folder=folders.logs if keeps_logs else None,
        secrets=hidden - {""},
        on_warning=lambda phrase: emit(Notice(phrase.key, phrase.values, "warning")),
        on_task_end=lambda phrase, ok: emit(TaskEnded(phrase, ok)),
    )


class Client:
    conversation: Conversation
    meter: Meter

    def __init__(self, settings: Settings, folders: Folders, mode: Mode) -> None:
        self.settings, self.folders, self.mode = settings, folders, mode
        try:
            self.folder = Path.cwd()
        except FileNotFoundError:
            raise Problem("cli.no_folder") from None
        self.approvals = Approver()
        self.listeners: list[Emit] = []
        self.mirror: Mirror | None = None
        self._closing_mirrors: list[asyncio.Task[None]] = []
        self.server = Server(settings, folders)
        self.store = self.archive = Store(folders.store_file if mode.save else None)
        if not mode.save and folders.store_file.exists():
            with suppress(StoreError):  # what is already stored can still be read
                self.archive = Store(folders.store_file)
        self.workspace = make_toolbox(settings, folders, self.emit, keeps_logs=mode.save)
        self._services = Services(
            settings, self.archive, self.server, self.workspace, self.emit, mode.format
        )

    @property
    def copies(self) -> bool:
        return self.settings.copy and sys.stdout.isatty()

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def open(self, session: Session) -> None:
        """Makes `session` the open one, and lets go of the one before."""
        if hasattr(self, "conversation"):
            self.conversation.close()
            self.workspace.forget_seen()
        self.conversation = Conversation(session, self._services)
        self.meter = Meter(self.conversation)
        if not session.messages and not session.system:
            self.use_system(self.settings.system, self.settings.persona)

    def use_system(self, text: str | None, persona: str | None) -> None:
        if persona or text is not None:
            self.conversation.set_system(self.read_persona(persona) if persona else text)

    def stored_session(self, id_or_prefix: str | None) -> Session:
        """That session, or with None the latest. Under `--no-save` it is read and never written."""
        found = self.archive.latest() if id_or_prefix is None else id_or_prefix
        if found is None:
            raise Problem("cli.nothing_to_continue")
        return self.store.open(found) if self.mode.save else self.archive.detached(found)

    def named_session(self, name: str) -> Session:
        if not self.mode.save:
            with suppress(StoreError):
                if (session := self.archive.detached(name)).id == name:
                    return session
        return self.store.open_or_new(name, str(self.folder))

    def read_persona(self, name: str) -> str:
        if path := personas.find(name, self.folders.personas):
            return read_text(path).strip()
        hint = suggestion(name, personas.names(self.folders.personas))
        raise Problem("cli.unknown_persona", name=name, hint=hint, folder=self.folders.personas)

    async def message_from(self, draft: Draft) -> Message:
        confirm = partial(self.server.dialogue.confirm, download=False)
        return await to_message(
            draft, self.folder, self.workspace, self._sanitizer, confirm, self.emit
        )

    def new_turn(self) -> Turn:
        approvals = None if self.mode.approve_all else self.approvals
        return Turn(self.conversation, self.meter, approvals, may_raise_window=self.mode.one_shot)

    def remember_model(self) -> None:
        if self.conversation.info:
            with self.conversation.saving():
                self.store.set_last_model(self.server.name, self.conversation.model)

    def start_mirror(self) -> None:
        from chat.feishu.mirror import Mirror

        if self.mirror is None:
            self.mirror = Mirror(
                self.settings.feishu,
                folder=self.folder,
                store_file=self.folders.store_file,
                approvals=self.approvals,
                language=self.settings.lang or "zh-Hans",
                notify=self.emit,
            )
            self.listeners.append(self.mirror.handle)

    def stop_mirror(self) -> None:
        """Its last card goes out meanwhile, so a silent Feishu holds nothing up."""
        if mirror := self.mirror:
            self.mirror = None
            self.listeners.remove(mirror.handle)
            self._closing_mirrors.append(asyncio.create_task(mirror.close()))

    async def close(self) -> None:
        self.stop_mirror()
        # Last in, first out; each step runs even if the one before it is interrupted.
        async with AsyncExitStack() as steps:
            for store in {self.store, self.archive}:
                steps.callback(store.close)
            steps.push_async_callback(lambda: asyncio.gather(*self._closing_mirrors))
            steps.push_async_callback(self.server.close)
            steps.push_async_callback(self.workspace.close)
            steps.callback(self.conversation.session.close)

    @cached_property
    def _sanitizer(self) -> Sanitizer | None:
        typos = self.settings.typos
        return Sanitizer(typos.fixes, typos.keep) if typos.enabled else None
