"""Our changes to the private parts of Feishu's SDK. test_lark_patches.py pins them."""

import asyncio
import time
from collections.abc import Callable
from enum import Enum

from lark_channel.ws import client as sdk  # type: ignore[import-untyped]

_CHECK_SECONDS = 5


class _MessageType(Enum):
    """The SDK drops frames of type `card`, and some clicks come so. Here they count as events."""

    EVENT = "event"
    PING = "ping"
    PONG = "pong"

    @classmethod
    def _missing_(cls, value: object) -> "_MessageType | None":
        return cls.EVENT if value == "card" else None


sdk.MessageType = _MessageType


class LarkClient(sdk.Client):  # type: ignore[misc]
    """The SDK has no callback for the first connection, and never notices that one is deaf."""

    on_connected: Callable[[], None]
    _last_frame = 0.0  # on the wall clock, which goes on while the machine sleeps

    async def _connect(self) -> None:
        await super()._connect()
        self._watching = asyncio.create_task(self._watch())
        self.on_connected()

    async def _handle_message(self, message: bytes) -> None:
        self._last_frame = time.time()
        await super()._handle_message(message)

    async def _watch(self) -> None:
        """Gives the connection up after a sleep, or when Feishu has missed two pings."""
        while True:
            before = time.time()
            await asyncio.sleep(min(_CHECK_SECONDS, self._ping_interval))
            has_slept = time.time() - before > 4 * _CHECK_SECONDS
            # Silence counts only from a server that has been heard to answer.
            silence = time.time() - self._last_frame if self._last_frame else 0
            if has_slept or silence > 2.5 * self._ping_interval:
                self.on_reconnecting()
