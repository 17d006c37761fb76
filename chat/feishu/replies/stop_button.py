"""The Stop button of a running card."""

import asyncio
import os
from collections.abc import Callable

from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.templates import Card
from chat.feishu.receiving.clicks import ClickWaiter
from chat.feishu.receiving.receiver import Receiver

_SECONDS = 24 * 3600


class StopButton:
    def __init__(self, receiver: Receiver, asker: str, stop: Callable[[], object]) -> None:
        """It obeys the approvers, and `asker`."""
        self._id, self._stop = os.urandom(12).hex(), stop
        people = filter(None, (*receiver.approvers, asker))
        self._waiter = ClickWaiter(receiver, self._id, people, _SECONDS)
        self.ready = self._waiter.ready

    def draw(self, cards: CardFactory) -> Card | None:
        """None while a click would be lost."""
        value = {"approval": self._id, "mailbox": cards.mailbox_id, "choice": "stop"}
        return cards.button("deny", "card.stop", value) if self._waiter.is_open else None

    async def run(self, turn_ended: asyncio.Event) -> None:
        if await self._waiter.wait(turn_ended) and not turn_ended.is_set():
            self._stop()
