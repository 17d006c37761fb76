"""Carries every write to Feishu: one at a time, spaced out, and again after a passing failure."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from chat.events import Notice
from chat.feishu import markdown
from chat.feishu.bots import TIMEOUT, AppBot, Bot
from chat.feishu.refusals import Refusal, as_notice
from chat.feishu.template import Card
from chat.words import Problem, Worded

_RETRY_FOR = 3000  # seconds. Feishu forgets a message's uuid after an hour
_OUTAGE = "outage"
_SIGNS_OF_OUTAGE = (
    "feishu.no_connection",
    "feishu.no_answer",
    "feishu.unavailable",
    "feishu.clicks_delayed",
)


@dataclass(frozen=True, slots=True)
class Timing:
    gap: float = 0.5  # from the end of one write to the start of the next
    timeout: float = TIMEOUT  # of one call
    patience: float = 10  # without a successful call, when someone is waiting


@dataclass(slots=True, eq=False)
class Message:
    """One message in the chat, sent or yet to be."""

    uuid: str = field(default_factory=lambda: os.urandom(16).hex())
    id: str | None = None
    shown: Card | str | None = None  # None when it is not known
    unsure: bool = False  # a send may have arrived, though no answer came

    @property
    def may_exist(self) -> bool:
        return self.id is not None or self.unsure


class Courier:
    def __init__(self, bot: Bot, timing: Timing, notify: Callable[[Notice], None]) -> None:
        self.bot, self.timing, self._notify = bot, timing, notify
        # A webhook takes 100 calls a minute.
        self._gap = timing.gap if isinstance(bot, AppBot) else timing.gap * 1.25
        self._line = asyncio.Lock()
        self._hurry = asyncio.Event()
        self._not_before = 0.0
        self._failures = 0  # in a row
        self._told: set[str] = set()
        self.trouble: Refusal | None = None  # why the last call failed, if it did

    async def write(
        self, message: Message, draw: Callable[[], Awaitable[Card | str | None]]
    ) -> None:
        """Makes `message` show what `draw` gives, which is asked only once the line is free.

        No call is made if that is None or already shown. Raises what no retry would mend.
        """
        deadline = time.time() + _RETRY_FOR
        while True:
            async with self._turn():
                content = await draw()
                if content is None or content == message.shown:
                    return
                try:
                    await self._put(message, content)
                except Refusal as refusal:
                    self._not_before = time.monotonic() + max(self._gap, refusal.wait)
                    if refusal.kind == "unconfirmed":  # the cards after it must still go out
                        self.tell(refusal)
                        return
                    if refusal.kind != "passing" or time.time() > deadline:
                        raise
                    self._failures, self.trouble = self._failures + 1, refusal
                    if self._failures > 1:  # one hiccup is not worth a line
                        self.tell(refusal)
                    continue
                self._not_before = time.monotonic() + self._gap
                self._told -= {_OUTAGE}  # the next one is news again
                self._failures, self.trouble = 0, None
                if message.shown is not None:
                    return

    async def show(self, message: Message, content: Card | str) -> None:
        async def draw() -> Card | str:
            return content

        await self.write(message, draw)

    async def send_text(self, text: str) -> None:
        """For what was refused as a card."""
        text = markdown.without_mentions(markdown.clean(text))
        try:
            await self.show(Message(), text)
        except Refusal as refusal:
            if refusal.kind != "audit":
                raise
            await self.show(Message(), markdown.without_contacts(text))

    def tell(self, problem: Worded) -> None:
        """One line in the terminal for each cause, however often it comes."""
        inner = problem.values.get("cause")
        cause = inner.key if isinstance(inner, Problem) else problem.key
        cause = _OUTAGE if cause in _SIGNS_OF_OUTAGE else cause
        if cause not in self._told:
            self._told.add(cause)
            self._notify(as_notice(problem))

    def hurry(self) -> None:
        """From now on someone is waiting, so retries no longer back off."""
        self._hurry.set()

    async def stalled(self) -> None:
        """Returns once no call has succeeded for as long as anyone should wait."""
        since = time.monotonic()
        while (
            left := max(since, self.bot.succeeded) + self.timing.patience - time.monotonic()
        ) > 0:
            await asyncio.sleep(left)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._line:
            if self._failures:
                await asyncio.sleep(self._gap)
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._gap * (2 ** min(self._failures, 6) - 1)):
                        await self._hurry.wait()
            await asyncio.sleep(self._not_before - time.monotonic())
            yield

    async def _put(self, message: Message, content: Card | str) -> None:
        try:
            if message.id is None:
                message.id = await self.bot.send(content, message.uuid)
                # After a send that may have arrived, this one can be ignored as its repeat.
                message.shown = None if message.unsure and isinstance(content, dict) else content
            elif isinstance(self.bot, AppBot) and isinstance(content, dict):
                await self.bot.update(message.id, content)
                message.shown = content
        except Refusal as refusal:
            if refusal.unsure:
                message.unsure, message.shown = True, None
            raise
