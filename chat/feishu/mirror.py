"""The mirror as the chat sees it. `handle` only takes note; tasks do all that is slow."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from chat.approvals import Approvals
from chat.events import Event, Notice, TaskEnded, ToolChanged, ToolOutput, TurnEnded, TurnStarted
from chat.faults import as_problem
from chat.feishu.bots import AppBot, choose_bot
from chat.feishu.cards import Cards
from chat.feishu.clicks import Listener, Slots
from chat.feishu.courier import Courier, Message, Timing
from chat.feishu.permission import PermissionCard, Remote
from chat.feishu.refusals import Refusal, as_notice
from chat.feishu.reply_cards import ReplyCards
from chat.feishu.template import Templates
from chat.settings import FeishuSettings
from chat.words import Language, Problem

_TIMING = Timing()


class Mirror:
    def __init__(
        self,
        settings: FeishuSettings,
        *,
        folder: Path,
        store_file: Path,
        approvals: Approvals,
        language: Language,
        notify: Callable[[Notice], None],
        timing: Timing = _TIMING,
    ) -> None:
        """Raises `Problem` if the settings are incomplete."""
        bot = choose_bot(settings, timing.timeout)
        self._courier = Courier(bot, timing, notify)
        self._notify = notify
        self._make_cards = lambda: Cards(
            Templates(settings.template_path), language, folder, bot.room
        )
        self._cards: Cards | None = None
        self._loading = asyncio.Lock()
        self.takes_approvals = isinstance(bot, AppBot) and bool(settings.approvers)
        self._remote: Remote | None = None
        if self.takes_approvals:
            listener = Listener(settings, store_file, language, self._courier.tell, 2 * timing.gap)
            self._remote = Remote(approvals, settings.approvers, listener, Slots(store_file))
        self._reply: ReplyCards | None = None
        self._replies = asyncio.Lock()  # keeps their cards in order
        self._pending: dict[str, PermissionCard] = {}  # by call id
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def handle(self, event: Event) -> None:
        if self._closed:
            return
        match event:
            case Notice() | ToolOutput():
                return
            case TaskEnded():
                self._spawn(lambda cards: self._announce(cards, event))
                return
            case TurnStarted():
                self._begin(event.model)
                return
            case ToolChanged():
                self._follow_approval(event)
        if isinstance(event, TurnEnded):
            self._end(event)
        elif self._reply:
            self._reply.apply(event)

    async def unreachable(self) -> None:
        """Returns once it is known that no click can come for the pending approval."""
        if not self.takes_approvals:
            return
        while not self._pending:  # the caller may be ahead of the event
            await asyncio.sleep(0.05)
        await next(reversed(self._pending.values())).unreachable()

    async def close(self) -> None:
        """Waits for the final states while writes succeed, and gives up once they stop."""
        self._closed = True
        self._end(TurnEnded("cancelled", ""))
        self._courier.hurry()
        stalled = asyncio.create_task(self._courier.stalled())
        try:
            while self._tasks and not stalled.done():
                await asyncio.wait([stalled, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
            if self._tasks:
                silence = Problem("feishu.no_answer", host=self._courier.bot.host)
                self._courier.tell(self._courier.trouble or silence)
        finally:
            for task in (stalled, *self._tasks):
                task.cancel()
            await asyncio.wait([stalled, *self._tasks])
            await self._courier.bot.close()
            if self._remote:
                await self._remote.listener.close()
                await self._remote.slots.close()

    def _begin(self, model: str) -> None:
        self._end(TurnEnded("cancelled", ""))
        reply = self._reply = ReplyCards(self._courier, model)

        async def run(cards: Cards) -> None:
            async with self._replies:
                await reply.run(cards)

        self._spawn(run)
        if self._remote:  # now, so that a fault shows before the user walks away
            self._remote.listener.start()

    def _end(self, end: TurnEnded) -> None:
        while self._pending:
            self._pending.popitem()[1].settle(None)
        if self._reply:
            self._reply.apply(end)
            self._reply = None

    def _follow_approval(self, event: ToolChanged) -> None:
        if event.state != "approval-requested":
            if card := self._pending.pop(event.call.id, None):
                card.settle(event.decision)
        elif event.approval and event.call.id not in self._pending:
            asking = PermissionCard(event.approval, self._courier, self._remote)
            self._pending[event.call.id] = asking
            self._spawn(asking.run).add_done_callback(lambda _: asking.out_of_reach())
            if self._remote:
                self._remote.listener.start()

    async def _announce(self, cards: Cards, event: TaskEnded) -> None:
        title, color = ("card.task_done", "green") if event.ok else ("card.task_failed", "red")
        text = cards.tell(event.summary)
        try:
            await self._courier.show(Message(), cards.notification(title, color, text))
        except Refusal as refusal:
            if not refusal.of_content:
                raise
            self._courier.tell(refusal)
            await self._courier.send_text(f"{cards.say(title)}\n{text}")

    def _spawn(self, work: Callable[[Cards], Awaitable[None]]) -> asyncio.Task[None]:
        task = asyncio.create_task(self._guard(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _guard(self, work: Callable[[Cards], Awaitable[None]]) -> None:
        try:
            async with self._loading:
                if not self._cards:
                    self._cards = await asyncio.to_thread(self._make_cards)
                    for problem in self._cards.templates.problems:
                        self._notify(as_notice(problem))
            await work(self._cards)
        except Exception as error:  # not even a fault of ours may reach the chat
            self._courier.tell(as_problem(error))
