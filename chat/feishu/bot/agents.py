"""Builds the bot's agents: an approver's as in a terminal, and a user's with nothing of ours."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from chat.backends.base import Backend, ModelInfo
from chat.core.agent import Agent
from chat.core.approvals import Approver
from chat.core.events import Emit, TurnEnded
from chat.repl.listeners import Listeners
from chat.repl.services import SOLE_USER, Services
from chat.text.catalogue import Problem
from sessions.session import Session
from tools.util.threads import finish_despite_cancel
from tools.workspace import Workspace

_BEGUN_BY_BOT = "feishu_bot"  # in a session's settings


@dataclass(frozen=True, slots=True)
class BotOptions:
    forced_model: str | None = None  # from the flag, which wins over a session's own
    auto: bool = False
    documents: Sequence[Path] = ()


class Agents:
    def __init__(
        self,
        services: Services,
        options: BotOptions,
        make_workspace: Callable[[Path, Emit], Workspace],
    ) -> None:
        """The workspace in `services` is the users'. Offered no tool, a model can call none."""
        self.services, self._options, self._make_workspace = services, options, make_workspace
        # An agent lasts for one turn. These two spare each turn three requests.
        self._windows: dict[Any, Any] = {}
        self._models: dict[str, tuple[ModelInfo, Backend]] = {}
        self._folder_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def open(self, session_id: str) -> Session:
        store, folder = self.services.storage.store, str(self.services.folder)
        opening = asyncio.ensure_future(asyncio.to_thread(store.open_or_new, session_id, folder))
        try:
            session = await finish_despite_cancel(opening)
        except asyncio.CancelledError:
            if not opening.exception():
                await asyncio.to_thread(opening.result().close)
            raise
        session.stay_unlisted()  # `ollark -c` must not land in somebody's chat
        return session

    def may_join(self, session: Session, user: str) -> bool:
        """A user's session stops being theirs once it has been opened with tools."""
        return not (user and session.stored) or session.settings.get(SOLE_USER) == user

    async def equip(
        self, session: Session, user: str, approver: Approver, listeners: Listeners
    ) -> Services:
        services = replace(self.services, approver=approver, listeners=listeners)
        if user:
            return replace(services, settings=replace(services.settings, tools=False))
        # A job that began in a terminal goes on in that terminal's folder.
        folder = services.folder if session.settings.get(_BEGUN_BY_BOT) else Path(session.folder)
        if not await asyncio.to_thread(folder.is_dir):
            raise Problem("bot.folder_gone", folder=folder)
        workspace = await asyncio.to_thread(self._make_workspace, folder, listeners.emit)
        is_auto = self._options.auto and folder == services.folder
        if is_auto and (problem := await workspace.permissions.start_auto()):
            await workspace.close()
            raise Problem("sandbox.auto_refused", cause=problem)
        return replace(services, folder=folder, workspace=workspace)

    def agent_for(self, session: Session, services: Services, user: str, model: str) -> Agent:
        """`model` is the one that was chosen with /model, if any."""
        is_new = not session.stored
        agent = self._users_agent(session, services, user) if user else services.agent_for(session)
        conversation = agent.conversation
        if is_new:
            session.settings[_BEGUN_BY_BOT] = True
            conversation.wanted_model = model or conversation.wanted_model
        if session.settings.get(_BEGUN_BY_BOT) and not model:
            conversation.wanted_model = self._options.forced_model or conversation.wanted_model
        agent.meter.windows = self._windows
        if known := self._models.get(conversation.model):
            conversation.info, conversation.backend = known
        if user or session.settings.get(_BEGUN_BY_BOT):
            for folder in self._options.documents:
                agent.retriever.add(folder)
        return agent

    def learn(self, agent: Agent, end: TurnEnded) -> None:
        if info := agent.conversation.info:
            self._models[info.full_name] = info, agent.conversation.backend
            if end.outcome == "failed":  # it may have been replaced or removed
                del self._models[info.full_name]
                self._windows.clear()

    def folder_lock(self, folder: Path) -> asyncio.Lock:
        """One folder inside another shares the lock of whichever came first."""
        for held, lock in self._folder_locks.items():
            if held.is_relative_to(folder) or folder.is_relative_to(held):
                return lock
        lock = self._folder_locks[folder] = asyncio.Lock()
        return lock

    def _users_agent(self, session: Session, services: Services, user: str) -> Agent:
        """Not from `Services.agent_for`, so that what that adds for the owner never comes here."""
        settings = services.settings
        session.settings[SOLE_USER] = user
        session.settings["folders"] = []  # only those of this run
        agent = Agent(
            session,
            services.workspace,
            services.connection.default.backend,
            services.approver,
            settings,
            notify=services.listeners.emit,
            find_model=services.find_model,
            index_folder=services.folders.indexes,
        )
        if not session.stored:
            services.use_system(agent, settings.system, settings.persona)
        return agent
