"""Keeps the cards of one reply up to date, with as few calls as will still look live."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from chat.core.events import Event, TurnEnded, TurnStarted
from chat.core.reply import Reply
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.reply_layout import CardStart, RenderedCard, ReplyLayout, ReplySnapshot
from chat.feishu.cards.templates import Card
from chat.feishu.client.errors import ContentRejected, FeishuError
from chat.feishu.client.sender import OutgoingMessage, wait_for_event
from chat.feishu.replies.destination import Destination
from chat.feishu.replies.stop_button import StopButton

_PAUSE_PER_SECOND = 0.1  # the pause between updates grows with the reply's age
_MAX_PAUSE_INTERVALS = 20
# Of the 40 calls budgeted for a reply's first minute, the rest is for approvals and the last card.
_MAX_FIRST_MINUTE_CALLS = 30
_INTERVALS_PER_MINUTE = 120


@dataclass(frozen=True, slots=True)
class _FullCard:
    message: OutgoingMessage
    start: CardStart
    text: str  # its share of the answer


class ReplyCards:
    def __init__(
        self,
        destination: Destination,
        turn: TurnStarted,
        find_model: Callable[[], str],
        button: StopButton | None,
    ) -> None:
        self._destination, self._button = destination, button
        sender = self._sender = destination.sender
        self._session, self._model, self._find_model = turn.session, turn.model, find_model
        self._reply = Reply()
        self._changed, self.ended = asyncio.Event(), asyncio.Event()
        self._started_at, self._calls_before = time.monotonic(), sender.call_count
        self._message, self._start = destination.page(1), CardStart()
        self._full: list[_FullCard] = []
        self._outdated: list[_FullCard] = []
        self._hide_contacts = False

    def apply(self, event: Event) -> None:
        self._reply.apply(event, time.monotonic())
        self._changed.set()
        if isinstance(event, TurnEnded):
            self.ended.set()

    def redraw(self) -> None:
        self._changed.set()

    async def run(self, cards: CardFactory) -> None:
        """Returns when the final state has been sent."""
        if not self._sender.can_update:
            await self.ended.wait()
        elif self._button and not self.ended.is_set():
            await wait_for_event(self._button.ready, self._sender.timing.interval)
        while True:
            try:
                if await self._update(cards):
                    return
            except FeishuError as error:
                if self._reply.end:
                    raise
                self._sender.warn(error)
                await self.ended.wait()  # the final state gets one more attempt
            await wait_for_event(self.ended, self._pause())
            await self._changed.wait()

    async def _update(self, cards: CardFactory) -> bool:
        """Writes the newest card. True if that was the last write."""
        reply: ReplySnapshot
        rendered: RenderedCard

        async def render() -> Card:
            nonlocal reply, rendered
            self._changed.clear()
            self._model = self._model or self._find_model()
            reply = replace(
                ReplySnapshot.of(self._reply, self._model, time.monotonic()),
                session=self._session,
                notes=tuple(filter(None, (self._destination.waits_for, *self._destination.notes))),
                stop=self._button.draw(cards) if self._button and not self._reply.end else None,
            )
            self._rewind(reply.answer)
            layout = ReplyLayout(cards, reply, self._start, hide_contacts=self._hide_contacts)
            rendered = await asyncio.to_thread(layout.render)
            return rendered.card

        try:
            await self._sender.write(self._message, render)
        except ContentRejected as error:
            if error.kind == "audit" and not self._hide_contacts:
                self._hide_contacts = True
                return await self._update(cards)
            if rendered.next or reply.end:  # a state in mid-reply is simply skipped
                self._sender.warn(error)
                await self._send_as_text(cards, rendered, "full" if rendered.next else reply.state)
        while self._outdated:
            old = self._outdated.pop(0)
            await self._show_note(cards, old.message, old.start, "full", "card.was_reasoning")
        if rendered.next:
            text = reply.answer[self._start.offset : rendered.next.offset]
            self._full.append(_FullCard(self._message, self._start, text))
            self._message, self._start = self._destination.page(rendered.next.number), rendered.next
        if rendered.next or reply.reasoning_open:  # reasoning folds on a timer, with no event
            self._changed.set()
        return bool(reply.end and not rendered.next)

    async def _send_as_text(self, cards: CardFactory, rendered: RenderedCard, state: str) -> None:
        note = "card.sent_as_text"
        try:
            await self._destination.send_text(rendered.plain_text, f"text {self._start.number}")
        except ContentRejected:  # the cards after this one must still go out
            note = "card.withheld"
        await self._show_note(cards, self._message, self._start, state, note)

    def _rewind(self, answer: str) -> None:
        """Goes back to the first full card whose text has turned out to be reasoning."""
        for index, card in enumerate(self._full):
            if not answer.startswith(card.text, card.start.offset):
                self._outdated += self._full[index:]
                del self._full[index:]
                self._start = replace(card.start, number=self._start.number)
                return

    async def _show_note(
        self, cards: CardFactory, message: OutgoingMessage, start: CardStart, state: str, key: str
    ) -> None:
        """Replaces a card's text, which would otherwise stay out of date for ever."""
        if message.may_exist:
            note = ReplySnapshot(self._model, state, cards.label(key), session=self._session)
            try:
                await self._sender.show(message, ReplyLayout(cards, note, start).render().card)
            except FeishuError as error:
                self._sender.warn(error)

    def _pause(self) -> float:
        interval, age = self._sender.timing.interval, time.monotonic() - self._started_at
        pause = min(interval + age * _PAUSE_PER_SECOND, interval * _MAX_PAUSE_INTERVALS)
        if self._sender.call_count - self._calls_before >= _MAX_FIRST_MINUTE_CALLS:
            return max(pause, interval * _INTERVALS_PER_MINUTE - age)
        return pause
