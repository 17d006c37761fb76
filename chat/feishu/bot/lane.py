"""One session in the bot: its messages in order, its tools, and its cards."""

import asyncio
import time
from bisect import insort
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import datetime

from chat.core.agent import Agent
from chat.core.approvals import Approval, Approver, Decision
from chat.core.errors import as_notice, as_problem
from chat.core.events import Event, Notice, ToolChanged, TurnEnded
from chat.feishu.bot.agents import Agents
from chat.feishu.bot.reception import LATE_SECONDS, Reception, Request
from chat.feishu.bot.responder import Responder, for_reader
from chat.feishu.cards.factory import CardFactory
from chat.feishu.replies.card_writer import CardWriter, Controls
from chat.repl.listeners import Listeners
from chat.repl.services import Services
from sessions.errors import SessionInUse
from sessions.messages import Message
from sessions.session import Session

NOBODY = "Nobody approved it."
_IN_USE_POLL_SECONDS = 0.2
_OUTCOMES = {
    "complete": "card.complete",
    "cancelled": "card.cancelled",
    "cut_off": "card.failed",
    "failed": "card.failed",
}


class Lane:
    """The session is open only during a turn, so that `ollark -r` can have it between turns."""

    def __init__(
        self,
        user: str,
        reception: Reception,
        agents: Agents,
        cards: CardFactory,
        turns: Sequence[asyncio.Semaphore],
        dispatch: Callable[[Request], Awaitable[None]],
    ) -> None:
        """A turn needs each of `turns`."""
        self.waiting: deque[Request] = deque()
        self.current: Request | None = None
        self._user, self._reception, self._agents = user, reception, agents
        self._cards = replace(cards, folder=None) if user else cards
        self._turns, self._dispatch = turns, dispatch
        self._report = agents.services.listeners.emit
        self._approver, self._listeners = Approver(), Listeners()
        self._listeners.add(self._handle)
        self.writer = CardWriter(
            self._load_cards, self._approver, reception.receiver, reception.inbox
        )
        self.responder = Responder(reception, self.writer)
        self._services: Services | None = None
        self._agent: Agent | None = None
        self._worker: asyncio.Task[None] | None = None
        self._job: asyncio.Task[None] | None = None
        self._denying: asyncio.Task[None] | None = None
        self._reason = "bot.waits_for_others"
        self._held_folder: asyncio.Lock | None = None

    @property
    def is_idle(self) -> bool:
        tasks = self._services.workspace.tasks() if self._services else ()
        is_working = self._worker and not self._worker.done()
        return not (is_working or self.writer.tasks or any(task.running for task in tasks))

    def add(self, request: Request) -> None:
        async def reason() -> str:
            if await self._terminal_reads(request):
                return ""
            return self._reason if request is self.current else "bot.waits_in_line"

        insort(self.waiting, request, key=lambda each: each.incoming.sent)
        self.responder.tell_if_it_waits(request, reason)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def stop(self, is_meant: Callable[[Request], bool]) -> int:
        """Stops or withdraws those requests, and returns their number."""
        withdrawn = list(filter(is_meant, self.waiting))
        self.waiting = deque(each for each in self.waiting if each not in withdrawn)
        is_running = bool(self.current and is_meant(self.current))
        if is_running and self._job and not (self._agent and self._agent.stop()):
            self._job.cancel()
        for request in withdrawn:
            await self.responder.say(request, "cancelled", Notice("bot.withdrawn"))
        return len(withdrawn) + is_running

    async def interrupt(self) -> None:
        """What is unanswered stays in the inbox, for the next start."""
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])
        await self.responder.close()

    async def close(self) -> None:
        await self.interrupt()
        await self.writer.cancel()
        if self._services and not self._user:
            await self._services.workspace.close()

    async def _work(self) -> None:
        while self.waiting:
            request = self.current = self.waiting.popleft()
            job = self._job = asyncio.create_task(self._answer(request))
            try:
                await asyncio.wait([job])
            finally:
                if job.cancel():
                    await asyncio.wait([job])
                self.current = None
            try:
                if job.cancelled():
                    await self.responder.say(request, "cancelled", Notice("bot.withdrawn"))
                elif error := job.exception():
                    problem = as_problem(error)
                    self._report(Notice("bot.not_answered", {"cause": problem}, "warning"))
                    await self.responder.say(request, "failed", for_reader(self._user, problem))
            except Exception as error:  # the store fails; the message stays in it
                self._report(as_notice(error))

    async def _answer(self, request: Request) -> None:
        async with AsyncExitStack() as stack:
            if not (session := await self._open(request)):
                return self.responder.release(request)
            stack.push_async_callback(asyncio.to_thread, session.close)
            if not self._agents.may_join(session, self._user):
                detach = session.id, self._user, request.incoming.id
                await self._reception.inbox.call(lambda inbox: inbox.detach(*detach))
                return await self._dispatch(request)
            self._reason = "bot.waits_for_others"
            if not (request.is_late or request.is_command("model")):
                for limit in self._turns:
                    await stack.enter_async_context(limit)
            request.is_waiting = False
            services = self._services = self._services or await self._equip(session)
            chosen = await self._reception.inbox.call(lambda inbox: inbox.chosen_model(session.id))
            agent = self._agent = self._agents.agent_for(session, services, self._user, chosen)
            stack.push_async_callback(self._close_agent, agent)
            self.writer.controls = Controls(lambda: agent.conversation.model, agent.stop)
            await self.responder.answer(request, agent, services, self._send)
            self.current = None  # a /stop comes too late now
        return None

    async def _open(self, request: Request) -> Session | None:
        """Waits while a terminal has it. None if that has answered the message."""
        inbox, has_waited = self._reception.inbox, False
        while True:
            if not await self._terminal_reads(request):
                with suppress(SessionInUse):
                    session = await self._agents.open(request.session)
                    break
            if not await inbox.call(lambda opened: opened.progress(request.incoming.id)):
                return None
            self._reason, has_waited = "bot.waits_for_terminal", True
            await asyncio.sleep(_IN_USE_POLL_SECONDS)
        if has_waited and session.messages:
            # It follows a job that has just ended, but not a terminal that was idle for hours.
            since = time.time() - max(request.incoming.sent, session.messages[-1].created)
            for each in (request, *self.waiting):
                each.is_late = since > LATE_SECONDS < time.time() - each.incoming.sent
        return session

    async def _terminal_reads(self, request: Request) -> bool:
        if self._user:
            return False
        return await self._reception.inbox.call(lambda inbox: inbox.has_reader(request.session))

    async def _equip(self, session: Session) -> Services:
        services = await self._agents.equip(session, self._user, self._approver, self._listeners)
        if not self._user:
            self._cards = replace(self._cards, folder=services.folder)
            services.workspace.before_change = self._hold_folder
        return services

    async def _hold_folder(self) -> None:
        """From its first call that may change files, a turn has the folder to itself."""
        if self._held_folder or not (self._services and self.current):
            return
        lock = self._agents.folder_lock(self._services.workspace.folder)
        if lock.locked():
            self.writer.note_wait(Notice("bot.waits_for_folder"))
        try:
            await lock.acquire()
            self._held_folder = lock
        finally:
            self.writer.note_wait(None)

    async def _close_agent(self, agent: Agent) -> None:
        try:
            await agent.close()
        finally:
            self._agent = self.writer.controls = None
            if self._held_folder:
                self._held_folder.release()
                self._held_folder = None

    async def _send(self, question: Message) -> TurnEnded:
        agent, request, started = self._agent, self.current, time.monotonic()
        assert agent and request
        async for event in agent.run(question):
            self._listeners.emit(event)
        assert isinstance(event, TurnEnded)
        self._agents.learn(agent, event)
        facts = {
            "time": f"{datetime.now():%H:%M:%S}",
            "who": request.incoming.sender,
            "session": agent.session.id,
            "model": agent.conversation.model,
            "outcome": event.error or Notice(_OUTCOMES[event.outcome]),
            "count": event.tools,
            "seconds": round(time.monotonic() - started, 1),
        }
        self._report(Notice("bot.turn", facts))
        return event

    def _handle(self, event: Event) -> None:
        if isinstance(event, TurnEnded) and event.error:
            event = replace(event, error=for_reader(self._user, event.error))
        self.writer.handle(event)
        if isinstance(event, Notice) and event.level != "info":
            self._report(event)
        if isinstance(event, ToolChanged | TurnEnded) and self._denying:
            self._denying.cancel()
        if (
            isinstance(event, ToolChanged)
            and event.approval
            and event.state == "approval-requested"
        ):
            self._denying = asyncio.create_task(self._deny_in_time(event.approval))

    async def _deny_in_time(self, approval: Approval) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._agents.services.settings.feishu.approval_wait):
                await self.writer.unreachable()
        self._approver.answer(approval.id, Decision("deny", "nobody", reason=NOBODY))

    async def _load_cards(self) -> CardFactory:
        return self._cards
