"""Turns one conversation's events into cards. No method waits; background tasks do the sending."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from chat.core.approvals import Approver
from chat.core.errors import as_problem
from chat.core.events import (
    Event,
    Indexing,
    Notice,
    PartStarted,
    TaskEnded,
    ToolChanged,
    ToolOutput,
    TurnEnded,
    TurnStarted,
)
from chat.feishu.cards import markdown
from chat.feishu.cards.factory import CardFactory, shorten
from chat.feishu.cards.reply_layout import CardStart, ReplyLayout, ReplySnapshot
from chat.feishu.cards.templates import Card
from chat.feishu.client.errors import ContentRejected
from chat.feishu.receiving.inbox_thread import InboxThread
from chat.feishu.receiving.receiver import Receiver
from chat.feishu.replies.destination import Destination
from chat.feishu.replies.pending_approval import PendingApproval
from chat.feishu.replies.reply_cards import ReplyCards
from chat.feishu.replies.stop_button import StopButton
from chat.text.catalogue import Problem, Worded
from sessions.inbox import SentCard

logger = logging.getLogger(__name__)

_MAX_NOTE = 3000  # characters


@dataclass(frozen=True, slots=True)
class Controls:
    """What a card needs of the conversation, besides its events."""

    model: Callable[[], str]  # it may be chosen only after the turn has begun
    stop: Callable[[], object]


class CardWriter:
    def __init__(
        self,
        load_cards: Callable[[], Awaitable[CardFactory]],
        approvals: Approver,
        receiver: Receiver | None,
        inbox: InboxThread | None,
    ) -> None:
        """Without a `receiver` there are no buttons. `inbox` learns each card's session."""
        self.controls: Controls | None = None
        self.next_destination: Destination | None = None  # to be set before `TurnStarted`
        self.tasks: set[asyncio.Task[None]] = set()
        self.last_reply: asyncio.Task[None] | None = None  # done once its final state is sent
        self._load_cards, self._approvals = load_cards, approvals
        self._receiver, self._inbox = receiver, inbox
        self._destination: Destination | None = None  # of the latest turn
        self._reply: ReplyCards | None = None
        self._pending: dict[str, PendingApproval] = {}  # by call id

    def handle(self, event: Event) -> None:
        if isinstance(event, Notice | ToolOutput | Indexing | PartStarted):
            return
        destination = self._destination
        match event:
            case TurnStarted():
                self._start_reply(event)
            case TurnEnded():
                self.end_reply(event)
            case TaskEnded() if destination := destination or self.next_destination:
                self._spawn(destination, partial(self._announce_task, destination, event))
            case _:
                if isinstance(event, ToolChanged):
                    self._track_approval(event)
                if self._reply:
                    self._reply.apply(event)

    def end_reply(self, end: TurnEnded) -> None:
        while self._pending:
            self._pending.popitem()[1].resolve(None)
        if self._reply:
            self._reply.apply(end)
            self._reply = None

    def note_wait(self, reason: Worded | None) -> None:
        """Says on the running card why it stands still."""
        if self._reply and self._destination:
            self._destination.waits_for = reason
            self._reply.redraw()

    def answer(
        self, destination: Destination, state: str, words: Worded, *, in_order: bool = True
    ) -> asyncio.Task[None]:
        """Words of our own, in place of a reply. `in_order` puts them after earlier replies."""
        work = partial(self.show_words, destination, state, words)
        return (self._spawn_in_order if in_order else self._spawn)(destination, work)

    async def show_words(
        self,
        destination: Destination,
        state: str,
        words: Worded,
        cards: CardFactory | None = None,
        unless: Callable[[], bool] = lambda: False,
    ) -> None:
        """Writes them on the reply's first card, `unless` they are out of date by then."""
        factory = cards or await self._load_cards()
        text = shorten(factory.translate(words), _MAX_NOTE)
        snapshot = ReplySnapshot("", state, words=markdown.literal(text))

        async def render() -> Card | None:
            return None if unless() else ReplyLayout(factory, snapshot, CardStart()).render().card

        try:
            await destination.sender.write(destination.page(1), render)
        except ContentRejected:
            await destination.send_text(text, f"text {state}")

    def record_cards(self, destination: Destination, session: str) -> None:
        """So that a reply to any of them finds its way to the session."""
        question = destination.reply_to.message_id if destination.reply_to else ""
        card = SentCard(session, destination.user, time.time(), question, "")
        if inbox := self._inbox:
            destination.on_sent = lambda name, card_id: inbox.save_later(
                lambda opened: opened.add_card(card_id, card._replace(name=name))
            )

    async def unreachable(self) -> None:
        """Returns once it is known that no click can come for the pending approval."""
        while not self._pending:  # the caller may be ahead of the event
            await asyncio.sleep(0.05)
        await next(reversed(self._pending.values())).wait_until_unreachable()

    async def cancel(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def _start_reply(self, start: TurnStarted) -> None:
        self.end_reply(TurnEnded("cancelled", ""))
        destination = self._destination = self.next_destination
        assert destination
        self.record_cards(destination, start.session)
        controls, button = self.controls, None
        if self._receiver and controls:
            button = StopButton(self._receiver, destination.user, controls.stop)
        find_model = controls.model if controls else str
        reply = self._reply = ReplyCards(destination, start, find_model, button)
        self._spawn(destination, lambda cards: self._listen(button, reply.ended))
        self._spawn_in_order(destination, reply.run)

    async def _listen(self, button: StopButton | None, turn_ended: asyncio.Event) -> None:
        if self._receiver and not turn_ended.is_set():  # otherwise its first card is its last
            self._receiver.start()  # now, so that a failure shows before the user walks away
            if button:
                await button.run(turn_ended)

    def _track_approval(self, event: ToolChanged) -> None:
        destination = self._destination or self.next_destination
        if event.state != "approval-requested":
            if answered := self._pending.pop(event.call.id, None):
                answered.resolve(event.decision)
        elif destination and event.approval and event.call.id not in self._pending:
            pending = PendingApproval(event.approval, self._approvals, destination)
            self._pending[event.call.id] = pending
            task = self._spawn(destination, partial(pending.run, receiver=self._receiver))
            task.add_done_callback(lambda _: pending.mark_unreachable())
            if self._receiver:
                self._receiver.start()

    async def _announce_task(
        self, destination: Destination, event: TaskEnded, cards: CardFactory
    ) -> None:
        title, color = ("card.task_done", "green") if event.ok else ("card.task_failed", "red")
        text, sender = cards.translate(event.summary), destination.sender
        try:
            await sender.show(destination.message(), cards.notification(title, color, text))
        except ContentRejected as error:
            sender.warn(error)
            await destination.send_text(f"{cards.label(title)}\n{text}")

    def _spawn_in_order(
        self, destination: Destination, work: Callable[[CardFactory], Awaitable[None]]
    ) -> asyncio.Task[None]:
        before = self.last_reply

        async def run(cards: CardFactory) -> None:
            if before and not before.done():
                await asyncio.wait([before])
            await work(cards)

        self.last_reply = self._spawn(destination, run)
        return self.last_reply

    def _spawn(
        self, destination: Destination, work: Callable[[CardFactory], Awaitable[None]]
    ) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await work(await self._load_cards())
            except Problem as problem:
                destination.sender.warn(problem)
            except Exception as error:  # not even a bug of ours may fail the chat
                logger.exception("A Feishu card failed")
                destination.sender.warn(as_problem(error))

        task = asyncio.create_task(run())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task
