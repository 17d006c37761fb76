"""An open session together with its model: what the next request will be."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from chat.backends.base import Json, ModelInfo, Request
from chat.config.options import Think
from chat.config.settings import Settings
from chat.core.events import Emit, Notice
from chat.firstrun.connection import Server
from prompts.system import compose
from sessions.errors import StoreError
from sessions.messages import Message
from sessions.session import Session
from sessions.store import Store
from tools.workspace import Workspace

SUMMARY_QUESTION = "Summarise our conversation so far."
STUB = "[Result left out to fit the context window. Call {tool} again if you still need it.]"


@dataclass(frozen=True, slots=True)
class Services:
    """What every conversation of this process shares."""

    settings: Settings
    store: Store
    server: Server
    workspace: Workspace
    emit: Emit
    format: str | Json | None = None


class Conversation:
    def __init__(self, session: Session, services: Services) -> None:
        self.session, self.services = session, services
        settings, stored = services.settings, session.settings
        self.wanted_model: str | None = stored.get("model") or settings.model
        self.think: Think | None = stored.get("think", settings.think)
        self.options: dict[str, Any] = dict(stored.get("options", settings.model_options))
        self.info: ModelInfo | None = None
        # Where a summary failed, the turns before this message are left out. That is not stored,
        # so they are summarised at the next chance.
        self.first_sent: Message | None = None
        self._save_failing = False

    async def prepare(self) -> ModelInfo:
        """Learns what the model can do. Quick once that is known."""
        if self.info is None:
            await self.use_model(self.wanted_model)
        assert self.info
        if self._wants_tools:
            await self.services.workspace.start()
        self._compose_system()
        return self.info

    async def settle_tools(self) -> None:
        """Gives MCP servers their time to connect, so that the list of tools stays the same."""
        if self._wants_tools:
            await self.services.workspace.settled()

    async def use_model(self, name: str | None) -> None:
        server = self.services.server
        self.info = await server.resolve(name, self.services.store.last_model(server.name))
        self.wanted_model = self.info.name
        self.save_settings()

    @property
    def model(self) -> str:
        return self.wanted_model or ""

    @property
    def history(self) -> list[Message]:
        messages = self.session.messages
        if self.first_sent and self.first_sent in messages:
            return messages[messages.index(self.first_sent) :]
        return messages

    @property
    def tools(self) -> Sequence[Json]:
        return self.services.workspace.definitions() if self._wants_tools else ()

    def set_system(self, text: str | None) -> None:
        """The user's own system prompt, sent exactly as it is; None goes back to the default."""
        self.session.system = text or ""
        self.session.settings["system_for"] = None if text is None else "user"
        self._compose_system()
        self.save_settings()

    def opening(self, summary: str | None) -> list[Message]:
        """What comes before the turns. The summary follows the system prompt, to keep it cached."""
        messages = [Message("system", self.session.system)] if self.session.system else []
        if summary:
            messages += [Message("user", SUMMARY_QUESTION), Message("assistant", summary)]
        return messages

    def as_sent(self, messages: Iterable[Message]) -> Iterator[Message]:
        return filter(None, map(self._as_sent, messages))

    def _as_sent(self, message: Message) -> Message | None:
        if message.role == "assistant" and not message.calls:
            # Reasoning goes back only with calls, where the model needs it to keep its plan.
            if not message.content:
                return None
            return replace(message, thinking="") if message.thinking else message
        if message.details.get("stub"):
            return replace(message, content=STUB.format(tool=message.tool_name))
        if message.attachments and self.info and not self.info.vision:
            texts = tuple(file for file in message.attachments if file.kind == "text")
            return replace(message, attachments=texts)
        return message

    def request(self, messages: Sequence[Message] | None = None) -> Request:
        """The next request, or one like it with other messages."""
        if messages is None:
            messages = [*self.opening(self.session.summary), *self.as_sent(self.history)]
        return Request(
            self.model,
            messages,
            self.tools,
            self.think if self.info and self.info.thinking else None,
            dict(self.options),
            self.services.format,
            self.services.settings.keep_alive,
        )

    def add(self, message: Message) -> None:
        with self.saving():
            self.session.append(message)

    def update(self, message: Message) -> None:
        with self.saving():
            self.session.update(message)

    def save_settings(self) -> None:
        self.session.settings.update(model=self.model, think=self.think, options=self.options)
        with self.saving():
            self.session.save()

    def close(self) -> None:
        self._save_failing = False  # this is the last chance, so a failure is shown anew
        with self.saving():
            self.session.close()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A failed save is shown once and the chat goes on; the next good one catches up."""
        try:
            yield
        except StoreError as error:
            if not self._save_failing:
                self.services.emit(Notice(error.key, error.values, "error"))
            self._save_failing = True
        else:
            self._save_failing = False

    @property
    def _wants_tools(self) -> bool:
        # A forced format leaves the model no way to write a call.
        allowed = self.services.settings.tools and not self.services.format
        return bool(allowed and self.info and self.info.tools)

    def _compose_system(self) -> None:
        """Keeps the stored prompt for as long as the model and the offer of tools are the same."""
        made_for = [self.model, bool(self.tools)]
        if self.info and self.session.settings.get("system_for") not in ("user", made_for):
            self.session.system = compose(self.info.system, bool(self.tools))
            self.session.settings["system_for"] = made_for
            self.save_settings()
