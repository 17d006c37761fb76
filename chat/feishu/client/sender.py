"""Sends every write to Feishu: one at a time, rate-limited, and retried after a transient error."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

from chat.core.events import Notice
from chat.feishu.cards.templates import Card
from chat.feishu.client.api import REQUEST_TIMEOUT, AppApi, ReplyTo, WebhookApi
from chat.feishu.client.errors import FeishuError, as_warning
from chat.text.catalogue import Problem, Worded

logger = logging.getLogger(__name__)

_MAX_RETRY_SECONDS = 3000  # Feishu forgets a message's uuid after an hour
_OUTAGE_KEYS = frozenset(
    ("feishu.no_connection", "feishu.no_answer", "feishu.unavailable", "feishu.clicks_delayed")
)


@dataclass(frozen=True, slots=True)
class Timing:
    interval: float = 0.5  # from the end of one write to the start of the next
    request_timeout: float = REQUEST_TIMEOUT
    stall_timeout: float = 10  # how long a user is kept waiting while no call succeeds


@dataclass(slots=True, eq=False)
class OutgoingMessage:
    uuid: str = field(default_factory=lambda: os.urandom(16).hex())
    id: str | None = None  # once Feishu has confirmed the send
    content: Card | str | None = None  # what it shows now, if that is known
    may_exist: bool = False  # it was sent, or a send got no answer
    reply_to: ReplyTo | None = None
    on_sent: Callable[[str], None] = lambda message_id: None


class Sender:
    def __init__(
        self, api: AppApi | WebhookApi, timing: Timing, notify: Callable[[Notice], None]
    ) -> None:
        self.api, self.timing, self._notify = api, timing, notify
        self.can_update = isinstance(api, AppApi)
        self.closing = asyncio.Event()  # the user is waiting to exit, so retries do not back off
        self.errors: list[FeishuError] = []  # the transient ones since the last success
        # A webhook takes 100 calls a minute.
        self._interval = timing.interval if self.can_update else timing.interval * 1.25
        self._lock = asyncio.Lock()
        self._next_write = 0.0
        self.call_count = 0
        self._warned: set[str] = set()

    async def write(
        self, message: OutgoingMessage, render: Callable[[], Awaitable[Card | str | None]]
    ) -> None:
        """Makes `message` show the result of `render`, which is called just before each attempt.

        No call is made if that is None or already shown. Raises any error that is not transient.
        """
        deadline = time.time() + _MAX_RETRY_SECONDS
        while True:
            async with self._lock:
                if self.errors:
                    backoff = self._interval * 2 ** min(len(self.errors), 6)
                    await wait_for_event(self.closing, backoff)
                await asyncio.sleep(self._next_write - time.monotonic())
                content = await render()
                if content is None or content == message.content:
                    return
                try:
                    await self._send_or_update(message, content)
                except FeishuError as error:
                    if error.kind == "unconfirmed":  # the cards after it must still go out
                        self.warn(error)
                        return
                    if error.kind != "transient" or time.time() > deadline:
                        raise
                    if self.errors:  # a single failure is not worth a warning
                        self.warn(error)
                    self.errors.append(error)
                    continue
                self.errors.clear()
                self._warned -= _OUTAGE_KEYS  # the next outage gets its own warning
                if message.content is not None:
                    return

    async def show(self, message: OutgoingMessage, content: Card | str) -> None:
        async def render() -> Card | str:
            return content

        await self.write(message, render)

    def warn(self, problem: Worded) -> None:
        """Shows one warning for each cause, and one for all the symptoms of an outage."""
        logger.info("%s %s", problem.key, problem.values)
        cause = problem.values.get("cause")
        key = cause.key if isinstance(cause, Problem) else problem.key
        if key not in self._warned:
            self._warned |= _OUTAGE_KEYS if key in _OUTAGE_KEYS else {key}
            self._notify(as_warning(problem))

    async def wait_unless_stalled(self, futures: Collection[asyncio.Future[None]]) -> bool:
        """Waits for all the futures. False if no call succeeded for `stall_timeout` meanwhile."""
        started = time.monotonic()
        while futures:
            idle = time.monotonic() - max(started, self.api.last_success)
            if idle >= self.timing.stall_timeout:
                return False
            _, futures = await asyncio.wait(futures, timeout=self.timing.stall_timeout - idle)
        return True

    async def _send_or_update(self, message: OutgoingMessage, content: Card | str) -> None:
        pause = self._interval
        self.call_count += 1
        try:
            if message.id is None:
                if message.reply_to and isinstance(self.api, AppApi):
                    message.id = await self.api.reply(message.reply_to, content, message.uuid)
                else:
                    message.id = await self.api.send(content, message.uuid)
                message.on_sent(message.id)
                # If an earlier attempt did arrive, Feishu has kept that content and not this.
                message.content = (
                    None if message.may_exist and isinstance(content, dict) else content
                )
                message.may_exist = True
            elif isinstance(self.api, AppApi) and isinstance(content, dict):
                await self.api.update(message.id, content)
                message.content = content
            else:  # a text that an earlier process sent
                message.content = content
        except FeishuError as error:
            pause = max(pause, error.retry_after)
            if error.may_have_arrived:
                message.may_exist, message.content = True, None
            raise
        finally:
            self._next_write = time.monotonic() + pause


async def wait_for_event(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
