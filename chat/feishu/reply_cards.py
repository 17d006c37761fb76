"""Keeps the cards of one reply up to date, with as few calls as will still look live."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from chat.events import Event, TurnEnded
from chat.feishu.bots import AppBot
from chat.feishu.cards import Cards
from chat.feishu.courier import Courier, Message
from chat.feishu.pages import Layout, Page, Snapshot, Start
from chat.feishu.refusals import Refusal
from chat.feishu.template import Card
from chat.reply import Reply

# The pause between updates is the gap between writes plus a tenth of the reply's age.
_STRETCH = 0.1
_LONGEST_PAUSE = 20  # gaps
# Updates stop for the rest of the first minute at this many calls. That leaves some of its
# budget of 40 for approvals and for the final state.
_EARLY_CALLS = 30
_MINUTE = 120  # gaps


@dataclass(frozen=True, slots=True)
class _FullCard:
    message: Message
    start: Start
    text: str  # its share of the answer


class ReplyCards:
    def __init__(self, courier: Courier, model: str) -> None:
        self._courier, self._model = courier, model
        self._reply = Reply()
        self._changed, self._ended = asyncio.Event(), asyncio.Event()
        self._began, self._calls_before = time.monotonic(), courier.bot.calls
        self._message, self._start = Message(), Start()
        self._full: list[_FullCard] = []
        self._outdated: list[_FullCard] = []
        self._hide_contacts = False

    def apply(self, event: Event) -> None:
        self._reply.apply(event, time.monotonic())
        self._changed.set()
        if isinstance(event, TurnEnded):
            self._ended.set()

    async def run(self, cards: Cards) -> None:
        """Returns when the final state is out."""
        if not isinstance(self._courier.bot, AppBot):
            await self._ended.wait()  # what a webhook has sent cannot be changed
        while True:
            try:
                if await self._update(cards):
                    return
            except Refusal as refusal:
                if self._reply.end:
                    raise
                self._courier.tell(refusal)
                await self._ended.wait()  # the final state gets a try of its own
            await self._pause()
            await self._changed.wait()

    async def _update(self, cards: Cards) -> bool:
        """Writes the newest card. True if that was the last write."""
        reply, page, refused = await self._write(cards)
        if refused and (page.rest or reply.end):  # an earlier state is simply skipped
            self._courier.tell(refused)
            note = "card.sent_as_text" if await self._send_as_text(page) else "card.withheld"
            state = "full" if page.rest else reply.state
            await self._leave_note(cards, self._message, self._start, state, note)
        while self._outdated:
            old = self._outdated.pop(0)
            await self._leave_note(cards, old.message, old.start, "full", "card.was_reasoning")
        if page.rest:
            text = reply.answer[self._start.offset : page.rest.offset]
            self._full.append(_FullCard(self._message, self._start, text))
            self._message, self._start = Message(), page.rest
        if page.rest or reply.reasoning_open:  # reasoning folds with time, and no event says so
            self._changed.set()
        return bool(reply.end and not page.rest)

    async def _write(self, cards: Cards) -> tuple[Snapshot, Page, Refusal | None]:
        """What was drawn, and the refusal if Feishu objected to its content."""
        reply: Snapshot
        page: Page

        async def draw() -> Card:
            nonlocal reply, page
            self._changed.clear()
            reply = Snapshot.of(self._reply, self._model, time.monotonic())
            self._take_back(reply.answer)
            layout = Layout(cards, reply, self._start, hide_contacts=self._hide_contacts)
            page = await asyncio.to_thread(layout.page)
            return page.card

        try:
            await self._courier.write(self._message, draw)
        except Refusal as refusal:
            if not refusal.of_content:
                raise
            if refusal.kind == "audit" and not self._hide_contacts:
                self._hide_contacts = True
                return await self._write(cards)
            return reply, page, refusal
        return reply, page, None

    async def _send_as_text(self, page: Page) -> bool:
        """False if Feishu objects to the words themselves, which must not stop the other cards."""
        try:
            await self._courier.send_text(page.plain)
        except Refusal as refusal:
            if not refusal.of_content:
                raise
            return False
        return True

    def _take_back(self, answer: str) -> None:
        """Reopens the reply at the first full card whose text has turned out to be reasoning."""
        for index, card in enumerate(self._full):
            if not answer.startswith(card.text, card.start.offset):
                self._outdated += self._full[index:]
                del self._full[index:]
                self._start = replace(card.start, number=self._start.number)
                return

    async def _leave_note(
        self, cards: Cards, message: Message, start: Start, state: str, note_key: str
    ) -> None:
        """So that a card does not show old text, or say "working", for ever."""
        if message.may_exist:
            note = Snapshot(self._model, state, cards.say(note_key))
            with suppress(Refusal):
                await self._courier.show(message, Layout(cards, note, start).page().card)

    async def _pause(self) -> None:
        gap, age = self._courier.timing.gap, time.monotonic() - self._began
        pause = min(gap + age * _STRETCH, gap * _LONGEST_PAUSE)
        if self._courier.bot.calls - self._calls_before >= _EARLY_CALLS:
            pause = max(pause, gap * _MINUTE - age)
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await self._ended.wait()
