"""The bot: takes each message from the inbox to the lane of its session."""

import asyncio
from collections import defaultdict

from chat.core.errors import as_notice
from chat.core.events import Notice
from chat.feishu.bot.agents import Agents
from chat.feishu.bot.lane import Lane
from chat.feishu.bot.reception import Reception, Request
from chat.feishu.bot.responder import MAX_WAITING, at_once
from chat.feishu.cards.factory import CardFactory
from sessions.errors import StoreError

MAX_IDLE_LANES = 16  # each keeps its MCP servers, and what was allowed "always"
_STORE_RETRY_SECONDS = 5


class Bot:
    def __init__(self, reception: Reception, agents: Agents, cards: CardFactory) -> None:
        self._reception, self._agents, self._cards = reception, agents, cards
        parallel = agents.services.settings.feishu.parallel
        # A lane asks anew for each turn, and a semaphore serves in order: so lanes take turns.
        self._turns = asyncio.Semaphore(parallel)
        # With /new or threads, one user can open any number of lanes.
        self._shares: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(max(1, parallel // 2))
        )
        self._lanes: dict[tuple[str, str], Lane] = {}  # least recently used first
        self._closing: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        while True:
            for request in await self._next_requests():
                while not await self._try_dispatch(request):
                    await asyncio.sleep(_STORE_RETRY_SECONDS)
            self._close_idle_lanes()

    async def close(self) -> None:
        """Running cards get their last state, if Feishu takes it in time."""
        lanes = list(self._lanes.values())
        await asyncio.gather(*(lane.interrupt() for lane in lanes))
        try:
            if sending := [task for lane in lanes for task in lane.writer.tasks]:
                await asyncio.wait(sending, timeout=self._reception.timing.stall_timeout)
        finally:
            await asyncio.gather(*(lane.close() for lane in lanes), *self._closing)

    async def _next_requests(self) -> list[Request]:
        try:
            return await self._reception.requests(is_bot=True)
        except StoreError as error:
            self._agents.services.listeners.emit(as_notice(error))
            await asyncio.sleep(_STORE_RETRY_SECONDS)
            self._reception.wake()
            return []

    async def _try_dispatch(self, request: Request) -> bool:
        try:
            await self._dispatch(request)
        except StoreError as error:
            self._agents.services.listeners.emit(as_notice(error))
            return False
        return True

    async def _dispatch(self, request: Request) -> None:
        if not await self._reception.assign(request):
            return None
        if request.is_command("stop", "new", "help") and not request.is_late:
            inbox = self._reception.inbox
            # A terminal that has the session answers approvers only.
            if request.user or not await inbox.call(lambda box: box.has_reader(request.session)):
                stopped = await self._stop(request) if request.is_command("stop") else 0
                words = at_once(request, stopped=stopped)
                return await self._lane(request).responder.say(request, "note", words)
        lane = self._lane(request)
        if len(lane.waiting) < MAX_WAITING and not self._has_too_many_lanes(request):
            return lane.add(request)
        full = Notice("bot.too_many_waiting", {"most": MAX_WAITING})
        return await lane.responder.say(request, "failed", full)

    def _has_too_many_lanes(self, request: Request) -> bool:
        others = (
            lane
            for (session, user), lane in self._lanes.items()
            if user == request.user and session != request.session
        )
        busy = (bool(lane.current or lane.waiting) for lane in others)
        return bool(request.user) and sum(busy) >= MAX_WAITING

    async def _stop(self, stop: Request) -> int:
        """All that came before it, in its session or from its place."""
        place = stop.incoming.place(stop.user)[:2]

        def is_meant(request: Request) -> bool:
            is_here = request.incoming.place(request.user)[:2] == place
            is_earlier = request.incoming.sent <= stop.incoming.sent
            return is_earlier and (is_here or request.session == stop.session)

        return sum([await lane.stop(is_meant) for lane in list(self._lanes.values())])

    def _lane(self, request: Request) -> Lane:
        key = request.session, request.user
        if key not in self._lanes:
            turns = [self._shares[request.user], self._turns] if request.user else [self._turns]
            shared = self._reception, self._agents, self._cards, turns, self._dispatch
            self._lanes[key] = Lane(request.user, *shared)
        lane = self._lanes[key] = self._lanes.pop(key)
        return lane

    def _close_idle_lanes(self) -> None:
        if len(self._lanes) <= MAX_IDLE_LANES:
            return
        idle = [key for key, lane in self._lanes.items() if lane.is_idle]
        for key in idle[:-MAX_IDLE_LANES]:
            task = asyncio.create_task(self._lanes.pop(key).close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
