"""An open session together with its model: what the next request will be."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from chat.backends.base import Backend, Json, ModelInfo, Request
from chat.config.options import Think
from chat.config.settings import Settings
from chat.core.events import Emit
from chat.core.memory import DEFINITION, Memory
from chat.core.prompting.guided_transcript import as_guided
from chat.core.prompting.step_schema import guide_for
from chat.core.prompting.tool_mode import Mode, choose_mode, is_large
from chat.core.recall import Recall
from chat.core.sources import own_attachments
from chat.core.store_writer import StoreWriter
from prompts.system import compose
from sessions.messages import Attachment, Message
from sessions.session import Session
from tools.workspace import Workspace

SUMMARY_QUESTION = "Summarise our conversation so far."
STUB = "[Result left out to fit the context window. Call {tool} again if you still need it.]"
NO_PICTURES = "[The attached pictures could not be sent.]"


FindModel = Callable[[str | None], Awaitable[tuple[ModelInfo, Backend]]]


class Conversation:
    def __init__(
        self,
        session: Session,
        workspace: Workspace,
        backend: Backend,
        settings: Settings,
        emit: Emit,
        *,
        find_model: FindModel | None,
        answer_format: str | Json | None,
        memory: Memory | None = None,
    ) -> None:
        self.session, self.workspace, self.backend = session, workspace, backend
        self.settings, self.emit, self.answer_format = settings, emit, answer_format
        self.writer = StoreWriter(emit)
        self.recall = Recall(memory, workspace, emit) if memory else None
        self._find_model = find_model
        stored = session.settings
        self.wanted_model: str | None = stored.get("model") or settings.model
        self.think: Think | None = stored.get("think", settings.think)
        self.options: dict[str, Any] = dict(stored.get("options", settings.model_options))
        self.info: ModelInfo | None = None
        # Where a summary failed, the turns before this message are left out. That is not stored,
        # so they are summarised at the next chance.
        self.first_sent: Message | None = None
        self.offered: Collection[str] | None = None  # the tools chosen for a turn; None is all
        self.forced_mode: Mode | None = None  # for the rest of a turn
        self.reasons_for_answer = False  # while a small model writes one, if the user chose that
        self.is_trial = False  # the turn may be thrown away, so it must change nothing

    async def prepare(self) -> ModelInfo:
        """Learns what the model can do. Quick once that is known."""
        if self.info is None:
            await self.use_model(self.wanted_model)
        assert self.info
        if self.mode:
            await self.workspace.start()
        if self.recall and self.recall.prompt is None:
            await self.recall.read()
        if self.recall and not (self.has_own_system or self._may_read_memory):
            self.recall.report_withheld(self.model)
        self._compose_system()
        return self.info

    async def settle_tools(self) -> None:
        """Gives MCP servers their time to connect, so that the list of tools stays the same."""
        if self.mode:
            await self.workspace.settled()

    async def use_model(self, name: str | None) -> None:
        if self._find_model:
            self.info, self.backend = await self._find_model(name)
        else:
            self.info = await self.backend.describe(name or "")
        self.wanted_model = self.info.full_name
        self.save_settings()

    @property
    def model(self) -> str:
        """With the name of its server, if that has one."""
        return self.wanted_model or ""

    @property
    def history(self) -> list[Message]:
        messages = self.session.messages
        if self.first_sent and self.first_sent in messages:
            return messages[messages.index(self.first_sent) :]
        return messages

    @property
    def mode(self) -> Mode | None:
        """How the model calls tools; None if it has none."""
        # A forced format leaves the model no way to write a call.
        allowed = self.settings.tools and self.session.settings.get("tools", True)
        if not (allowed and self.info) or self.answer_format:
            return None
        has_stumbled = self.model in self.session.settings.get("stumbled", ())
        return self.forced_mode or choose_mode(
            self.info, self.settings.steps, has_stumbled=has_stumbled
        )

    @property
    def tools(self) -> Sequence[Json]:
        tools = self.workspace.definitions() if self.mode else ()
        if self.offered is not None:
            tools = [tool for tool in tools if tool["function"]["name"] in self.offered]
        return [*tools, DEFINITION] if tools and self.offers_remember else tools

    @property
    def offers_remember(self) -> bool:
        return bool(self.recall and self.recall.is_offered)

    @property
    def system(self) -> str:
        """As it is sent. The memory is never stored with it, so what is forgotten is gone."""
        is_sent = self._may_read_memory and not self.has_own_system
        remembered = is_sent and self.recall and self.recall.prompt
        return f"{self.session.system}\n\n{remembered}" if remembered else self.session.system

    @property
    def is_guided(self) -> bool:
        return self.mode == "guided" and bool(self.tools)

    @property
    def is_small(self) -> bool:
        return self.is_guided and not (self.info and is_large(self.info))

    @property
    def can_think(self) -> bool:
        return bool(self.info and self.info.thinking and self.think is not False)

    @property
    def reasons_each_step(self) -> bool:
        """A small model that reasons talks of its calls and makes none, so its steps do without."""
        return self.can_think and bool(not self.is_small or (self.info and self.info.always_thinks))

    @property
    def thinks(self) -> bool:
        """In the next request."""
        return self.reasons_each_step or self.reasons_for_answer

    def note_reasoning(self, request: Request) -> None:
        """The model has reasoned in its reply to `request`."""
        if self.info and request.think is False:
            self.info = replace(self.info, always_thinks=True)

    @property
    def has_own_system(self) -> bool:
        return self.session.settings.get("system_for") == "user"

    @property
    def shows_surroundings(self) -> bool:
        """A model in the cloud learns of this machine only through its calls."""
        return bool(self._is_private and self.mode and self.offered != ())

    @property
    def _is_private(self) -> bool:
        return bool(self.info and not self.info.cloud and self.backend.is_private)

    @property
    def _may_read_memory(self) -> bool:
        return self._is_private or self.settings.memory == "always"

    def note_stumble(self) -> None:
        """The model has refused its tools, or could not write a call."""
        if self.tools and self.model not in (models := self.session.settings.get("stumbled", [])):
            self.session.settings["stumbled"] = [*models, self.model]

    def set_system(self, text: str | None, *, tools: bool = True) -> None:
        """The user's own system prompt, sent exactly as it is; None goes back to the default."""
        self.session.system = text or ""
        self.session.settings.update(system_for=None if text is None else "user", tools=tools)
        self._compose_system()
        self.save_settings()

    def opening(self, summary: str | None) -> list[Message]:
        """What comes before the turns. The summary follows the system prompt, to keep it cached."""
        messages = [Message("system", self.system)] if self.system else []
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
        if message.role == "user" and (preface := _preface(message)) and self.shows_surroundings:
            message = replace(message, content=f"{preface}\n\n{message.content}")
        if "stand_ins" in message.details:
            message = _with_stand_ins(message)
        is_refused = message.details.get("pictures_refused")
        if is_refused:
            message = replace(message, content=f"{message.content}\n\n{NO_PICTURES}")
        if is_refused or (message.attachments and self.info and not self.info.vision):
            texts = tuple(file for file in message.attachments if file.kind == "text")
            return replace(message, attachments=texts)
        return message

    def next_request(self, hint: str = "") -> Request:
        """A hint is for this request alone: it is never stored."""
        return self.request_for(self.session.summary, self.history, hint)

    def request_for(self, summary: str | None, turns: Iterable[Message], hint: str) -> Request:
        messages = [*self.opening(summary), *self.as_sent(turns)]
        if self.is_guided:
            return self.request(as_guided(messages, self.guide(self.tools), hint))
        return self.request(messages + [Message("user", hint)] * bool(hint), self.tools)

    def guide(self, tools: Sequence[Json]) -> str:
        if self.reasons_for_answer:  # or it would copy the guide's JSON into the answer
            return ""
        lasting = [tool for tool in tools if tool is not DEFINITION]
        return guide_for(lasting, with_kinds=not self.reasons_each_step)

    def request(self, messages: Sequence[Message] = (), tools: Sequence[Json] = ()) -> Request:
        """With the model and its options, and just these messages."""
        think = self.think if self.thinks else False
        return Request(
            self.info.name if self.info else self.model,
            messages,
            tools,
            think if self.info and self.info.thinking else None,
            dict(self.options),
            self.answer_format,
            self.settings.keep_alive,
        )

    async def add(self, message: Message) -> None:
        await self.writer.save(self.session.append, message)

    async def update(self, message: Message) -> None:
        await self.writer.save(self.session.update, message)

    async def rewind(self, message: Message) -> None:
        """Goes back to just before `message`."""
        self.workspace.forget_seen()
        await self.writer.save(self.session.rewind, message)

    def save_settings(self) -> None:
        self.session.settings.update(model=self.model, think=self.think, options=dict(self.options))
        self.writer.save_later(self.session.save)

    def _compose_system(self) -> None:
        """Keeps the stored prompt for as long as the model and the offer of tools are the same."""
        made_for = [self.model, bool(self.tools)]
        if self.info and self.session.settings.get("system_for") not in ("user", made_for):
            self.session.system = compose(self.info.system, bool(self.tools))
            self.session.settings["system_for"] = made_for
            self.save_settings()


def _with_stand_ins(question: Message) -> Message:
    own = own_attachments(question)
    texts = (Attachment(name, "text", text) for name, text in question.details["stand_ins"])
    pictures = (file for file in own if file.kind == "image")
    return replace(question, attachments=(*texts, *pictures, *question.attachments[len(own) :]))


def _preface(question: Message) -> str:
    """It goes before the message, as a small model attends most to what it read last."""
    details = question.details
    files = tuple(
        Attachment(file["path"], "text", file["text"]) for file in details.get("read_ahead", ())
    )
    surroundings = "\n".join(filter(None, (details.get("place"), details.get("listing"))))
    return Message("user", surroundings, attachments=files).prompt
