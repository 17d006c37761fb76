"""What all the sessions of one run share. `chat.app` builds it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from chat.backends.base import Backend, Json, ModelInfo
from chat.config.folders import Folders
from chat.config.options import suggestion
from chat.config.settings import Settings
from chat.core.agent import Agent
from chat.core.approvals import Approver
from chat.core.memory import Memory
from chat.firstrun.connection import Connection
from chat.repl.listeners import Listeners
from chat.repl.mirror_switch import MirrorSwitch
from chat.repl.storage import Storage
from chat.text.catalogue import Problem
from prompts import personas
from prompts.sanitizer import Sanitizer
from sessions.session import Session
from tools.files.text_files import read_text
from tools.workspace import Workspace

SOLE_USER = "feishu_user"  # in a session's settings: the one Feishu user who may go on with it


class Mode(NamedTuple):
    """The flags that hold for this run alone."""

    one_shot: bool = False
    named: bool = False  # a session was named on the command line
    allow_downloads: bool = False
    format: str | Json | None = None
    as_json: bool = False
    only_code: bool = False

    @property
    def streams(self) -> bool:
        """Plain output holds back an answer that may be asked for again, or cut to its code."""
        return not (self.format or self.only_code)


@dataclass(frozen=True)
class Services:
    settings: Settings
    folders: Folders
    mode: Mode
    folder: Path  # the working folder
    storage: Storage
    connection: Connection
    workspace: Workspace
    approver: Approver
    listeners: Listeners
    mirror: MirrorSwitch

    def agent_for(self, session: Session) -> Agent:
        session.settings.pop(SOLE_USER, None)  # from here on it may hold what is the owner's
        agent = Agent(
            session,
            self.workspace,
            self.connection.default.backend,
            self.approver,
            self.settings,
            notify=self.listeners.emit,
            find_model=self.find_model,
            answer_format=self.mode.format,
            may_raise_window=self.mode.one_shot,
            index_folder=self.folders.indexes if self.storage.saves else None,
            parts_folder=self.folders.parts if self.storage.saves else None,
            memory=Memory(self.folders.memory_file) if self.settings.memory else None,
        )
        if not session.messages and not session.system:
            self.use_system(agent, self.settings.system, self.settings.persona)
        self.mirror.on_session_change()
        return agent

    def use_system(self, agent: Agent, text: str | None, persona: str | None) -> None:
        if persona:
            text, has_tools = personas.parse(self._read_persona(persona))
            agent.conversation.set_system(text, tools=has_tools)
        elif text is not None:
            agent.conversation.set_system(text)

    @cached_property
    def sanitizer(self) -> Sanitizer | None:
        typos = self.settings.typos
        return Sanitizer(typos.fixes, typos.keep) if typos.enabled else None

    async def find_model(self, name: str | None) -> tuple[ModelInfo, Backend]:
        return await self.connection.resolve(name, self.storage.archive.last_model)

    def _read_persona(self, name: str) -> str:
        if path := personas.find(name, self.folders.personas):
            return read_text(path)
        hint = suggestion(name, personas.names(self.folders.personas))
        raise Problem("cli.unknown_persona", name=name, hint=hint, folder=self.folders.personas)
