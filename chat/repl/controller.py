"""A chat from start to exit: one message or command at a time, on whichever screen."""

import asyncio
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from chat.core.context.compaction import split_turns
from chat.core.context.fitting import TooLarge
from chat.core.context.warming import Warmer
from chat.core.errors import as_problem
from chat.core.events import Event, Notice, TurnEnded, Waiting
from chat.input.draft import Draft
from chat.input.message import to_draft
from chat.repl.chat import Client
from chat.repl.screen import Screen
from chat.text.catalogue import tr
from sessions.messages import Message
from sessions.session import Session

TURNS_REDRAWN = 3
INPUTS_RECALLED = 1000
MAX_HISTORY_ENTRY = 200_000  # characters; the session itself holds a longer message
COPY_LABELS = {"copied": "screen.copied", "sent": "screen.copy_sent", "failed": "screen.not_copied"}


class Controller:
    def __init__(self, client: Client, screen: Screen) -> None:
        self.client, self.screen = client, screen
        self.window_share: float | None = None
        self.activity: tuple[str, float] | None = None  # what is awaited, and since when
        self._is_over = False
        self.idle = Warmer(client.conversation, client.meter, self.refresh)
        self._job: asyncio.Task[Any] | None = None
        self._side_jobs: set[asyncio.Task[Any]] = set()
        self._one_copy_at_a_time = asyncio.Lock()
        self._told: set[str] = set()
        client.listeners.append(self._handle)

    @property
    def is_busy(self) -> bool:
        return self._job is not None and not self._job.done()

    async def chat(self) -> None:
        self.introduce()
        try:
            await self._run(self._connect())
            while not self._is_over:
                self.idle.start()
                draft = await self.screen.read()
                self.idle.stop()
                await self._run(self._take(draft))
        except EOFError:
            pass
        finally:
            self.idle.stop()
            await asyncio.gather(*self._side_jobs)

    async def answer_once(self, draft: Draft) -> TurnEnded | None:
        async def answer() -> TurnEnded:
            return await self.send(await self.client.message_from(draft))

        self._say_folder()
        try:
            end: TurnEnded | None = await self._run(answer())
        finally:
            await asyncio.gather(*self._side_jobs)
        return end

    def stop(self) -> bool:
        """Stops the reply or command under way. False if there is none."""
        if self._job and self.is_busy and not self._job.cancelling():
            self._job.cancel()
        return self.is_busy

    def end(self) -> None:
        self._is_over = True
        self.stop()

    def accept(self, draft: Draft, *, is_next: bool = True) -> bool:
        """Notes what was entered. True if it is a command that need not wait, and has been run."""
        from chat.repl.commands.registry import runs_at_once

        conversation = self.client.conversation
        if len(draft.text) <= MAX_HISTORY_ENTRY:
            with conversation.saving():
                entry = self.client.workspace.mask(draft.for_history())
                self.client.store.add_input(conversation.session.id, entry)
        if not (is_next and self.is_busy and draft.command and runs_at_once(*draft.command)):
            return False
        self._on_the_side(self._take(draft))
        return True

    def earlier_inputs(self) -> list[Draft]:
        """Newest first."""
        return list(map(Draft.from_history, self.client.store.inputs(INPUTS_RECALLED)))

    def user_is_typing(self) -> None:
        if not self.is_busy:
            self.idle.user_is_typing()

    async def send(self, question: Message, *, may_return: bool = True) -> TurnEnded:
        client, turn = self.client, self.client.new_turn()
        end = await turn.run(question)
        is_copied = client.copies and end.outcome == "complete" and end.answer
        self.screen.end_turn(self._on_the_side(self.copy(end.answer)) if is_copied else None)
        if client.mode.one_shot:
            if client.mode.named:
                client.remember_model()
            return end
        client.remember_model()
        if end.outcome == "complete" and not client.conversation.session.messages[-1].thinking:
            self.idle.mark_cached()
        is_unanswered = client.conversation.session.messages[-1] is question
        if isinstance(turn.problem, TooLarge) and is_unanswered and may_return:
            self._take_back(question, turn.problem)
        elif end.outcome != "complete":
            self.screen.restore_draft(None)
        elif turn.hit_round_limit:
            self.screen.offer(tr("screen.offer_go_on"), tr("screen.go_on"))
        return end

    async def copy(self, text: str) -> str:
        """Returns what became of it, in a word or two."""
        async with self._one_copy_at_a_time:
            copied = await self.screen.copy(text)
        if copied.hint and copied.hint.key not in self._told:
            self._told.add(copied.hint.key)
            self.screen.notify(tr(copied.hint), copied.hint.level)
        return tr(COPY_LABELS[copied.outcome])

    async def switch_to(self, session: Session, *, quietly: bool = False) -> None:
        """A new session keeps the model in use."""
        before, is_new = self.client.conversation, not session.settings
        self.client.open(session)
        conversation = self.client.conversation
        if is_new:
            conversation.wanted_model, conversation.think = before.wanted_model, before.think
            conversation.options = dict(before.options)
        self.idle = Warmer(conversation, self.client.meter, self.refresh)
        if not quietly:
            self.introduce()
        await conversation.prepare()

    def introduce(self) -> None:
        session = self.client.conversation.session
        if not session.messages:
            key = "screen.welcome" if self.client.mode.save else "screen.welcome_unsaved"
            self.screen.notify(tr(key, id=session.id))
            return
        self.screen.notify(tr("screen.resumed", id=session.id, title=session.title))
        self._say_folder()
        self.screen.recap(split_turns(session.last_turns(TURNS_REDRAWN)))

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
        meter = self.client.meter
        self.window_share = meter.used() / meter.window if meter.window else None
        self.screen.refresh()

    async def _connect(self) -> None:
        with self.waiting(tr("screen.connecting")):
            await self.client.conversation.prepare()

    async def _take(self, draft: Draft) -> None:
        from chat.repl.commands.registry import run_command

        try:
            if draft.command and await run_command(self, *draft.command):
                return
            question = await self.client.message_from(draft)
        except Exception:
            # A short command is sooner typed again than cleared away.
            if not draft.command or len(draft.command[1].split()) > 2:
                self.screen.restore_draft(draft)
            raise
        await self.send(question)

    def _on_the_side(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        job = asyncio.create_task(self._guarded(work))
        self._side_jobs.add(job)
        job.add_done_callback(self._side_jobs.discard)
        return job

    async def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        """As a task of its own, which `stop` can cancel without ending the chat."""
        job = self._job = asyncio.create_task(self._guarded(work))
        try:
            await asyncio.wait([job])
        finally:
            if self.stop():
                await asyncio.wait([job])
            work.close()
        self.refresh()
        if not job.cancelled():
            return job.result()
        if not self._is_over:
            self.screen.notify(tr("screen.stopped"))
            self.screen.restore_draft(None)
        return None

    async def _guarded(self, work: Coroutine[Any, Any, Any]) -> Any:
        try:
            return await work
        except Exception as error:
            self.screen.notify(str(as_problem(error)), "error")

    def _take_back(self, question: Message, problem: TooLarge) -> None:
        conversation = self.client.conversation
        with conversation.saving():
            conversation.session.rewind(question)
        self.screen.restore_draft(to_draft(question))
        if problem.window:
            text = tr("screen.offer_window", window=problem.window)
            self.screen.offer(text, f"/context {problem.window}", then_send=True)

    def _say_folder(self) -> None:
        session = self.client.conversation.session
        if session.folder != str(self.client.folder):
            values = {"began": session.folder, "now": self.client.folder}
            self.client.emit(Notice("screen.other_folder", values, "warning"))

    def _handle(self, event: Event) -> None:
        if isinstance(event, Waiting) and not self.client.mode.one_shot:
            self.refresh()
