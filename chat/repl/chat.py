"""The open conversation together with its screen: what messages and commands act on."""

import asyncio
import sys
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from chat.core.agent import Agent
from chat.core.context.compaction import split_turns
from chat.core.context.fitting import TooLarge
from chat.core.conversation import Conversation
from chat.core.errors import as_problem
from chat.core.events import Notice, TurnEnded, Waiting
from chat.input.draft import Draft
from chat.input.message import to_draft, to_message
from chat.repl.screen import Screen
from chat.repl.services import Services
from chat.text.catalogue import tr
from sessions.messages import Attachment, Message
from sessions.session import Session

TURNS_REDRAWN = 3
COPY_LABELS = {"copied": "screen.copied", "sent": "screen.copy_sent", "failed": "screen.not_copied"}


class Chat:
    screen: Screen  # set by the front end, before anything runs

    def __init__(self, services: Services, agent: Agent) -> None:
        self.services, self.agent = services, agent
        self.window_share: float | None = None
        self.activity: tuple[str, float] | None = None  # what is awaited, and since when
        self.is_over = False
        self.outputs: list[Attachment] = []  # of the user's own commands, for the next message
        self.background: set[asyncio.Task[Any]] = set()
        self._copy_lock = asyncio.Lock()
        self._hints_shown: set[str] = set()

    @property
    def conversation(self) -> Conversation:
        return self.agent.conversation

    @property
    def session(self) -> Session:
        return self.agent.session

    async def confirm(self, question: str) -> bool:
        return await self.services.connection.dialogue.confirm(question, download=False)

    async def message_from(self, draft: Draft, *, in_parts: bool = False) -> Message:
        services = self.services
        message = await to_message(
            draft,
            services.folder,
            services.workspace,
            services.sanitizer,
            self.confirm,
            services.listeners.emit,
            self._can_see,
        )
        if in_parts:
            message.details["in_parts"] = True
        return message

    async def _can_see(self) -> bool:
        return (await self.conversation.prepare()).vision

    async def send(self, question: Message, *, may_return: bool = True) -> TurnEnded:
        """Runs a turn. With `may_return`, a message that cannot fit returns to the prompt."""
        services, mode = self.services, self.services.mode
        is_watched = sys.stdout.isatty() and not (mode.as_json or services.mirror.active)
        async for event in self.agent.run(question, is_watched=is_watched):
            services.listeners.emit(event)
            if isinstance(event, Waiting) and not mode.one_shot:
                self.refresh()
        end = event
        assert isinstance(end, TurnEnded)
        copies = services.settings.copy and sys.stdout.isatty()
        is_copied = copies and end.outcome == "complete" and end.answer
        self.screen.end_turn(self.start(self.copy(end.answer)) if is_copied else None)
        if mode.named or not mode.one_shot:
            self.remember_model()
        if mode.one_shot:
            return end
        last = self.session.messages[-1]
        if end.outcome == "complete" and not (last.thinking or self.conversation.is_guided):
            self.agent.warmer.mark_cached()
        if isinstance(end.cause, TooLarge) and last is question and may_return:
            await self._return_to_prompt(question, end.cause)
        elif end.outcome != "complete":
            self.screen.restore_draft(None)
        elif end.hit_round_limit:
            self.screen.offer(tr("screen.offer_go_on"), tr("screen.go_on"))
        return end

    async def copy(self, text: str) -> str:
        """Returns what became of it, in a word or two."""
        async with self._copy_lock:
            copied = await self.screen.copy(text)
        if copied.hint and copied.hint.key not in self._hints_shown:
            self._hints_shown.add(copied.hint.key)
            self.screen.notify(tr(copied.hint), copied.hint.level)
        return tr(COPY_LABELS[copied.outcome])

    async def switch_to(self, session: Session, *, quietly: bool = False) -> None:
        """A new session keeps the model in use."""
        before, is_new = self.agent, not session.settings
        self.agent = self.services.agent_for(session)
        self.services.workspace.forget_seen()
        self.outputs.clear()
        if is_new:
            new, old = self.conversation, before.conversation
            new.wanted_model, new.think, new.options = old.wanted_model, old.think, {**old.options}
        await before.close()
        if not quietly:
            await self.introduce()
        await self.conversation.prepare()

    async def introduce(self) -> None:
        session = self.session
        if not session.messages:
            key = "screen.welcome" if self.services.storage.saves else "screen.welcome_unsaved"
            self.screen.notify(tr(key, id=session.id))
            return
        self.screen.notify(tr("screen.resumed", id=session.id, title=session.title))
        self.warn_of_other_folder()
        self.screen.recap(split_turns(await self.last_turns(TURNS_REDRAWN)))

    async def last_turns(self, count: int) -> list[Message]:
        return await self.conversation.writer.call(self.session.last_turns, count)

    def warn_of_other_folder(self) -> None:
        if self.session.folder != str(self.services.folder):
            values = {"began": self.session.folder, "now": self.services.folder}
            self.services.listeners.emit(Notice("screen.other_folder", values, "warning"))

    def remember_model(self) -> None:
        if info := self.conversation.info:
            store, server = (
                self.services.storage.store,
                self.services.connection.server(info.server),
            )
            self.conversation.writer.save_later(store.set_last_model, server.url, info.name)

    @contextmanager
    def waiting(self, label: str) -> Iterator[None]:
        """Shows what a slow command is waiting for."""
        self.activity = label, time.monotonic()
        self.screen.refresh()
        try:
            yield
        finally:
            self.activity = None

    def refresh(self) -> None:
        meter = self.agent.meter
        self.window_share = meter.used() / meter.window if meter.window else None
        self.screen.refresh()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Runs `work` as a task, and shows its error if it fails."""

        async def run() -> Any:
            try:
                return await work
            except Exception as error:
                self.screen.notify(str(as_problem(error)), "error")

        task = asyncio.create_task(run())
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        task.add_done_callback(lambda _: work.close())  # if it was cancelled before it began
        return task

    async def _return_to_prompt(self, question: Message, problem: TooLarge) -> None:
        self.screen.restore_draft(to_draft(question))
        if problem.window:
            text = tr("screen.offer_window", window=problem.window)
            self.screen.offer(text, f"/context {problem.window}", then_send=True)
        await self.conversation.rewind(question)
