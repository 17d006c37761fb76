"""Our two changes to the private parts of Feishu's SDK. test_lark_patches.py pins both."""

from collections.abc import Callable
from enum import Enum

from lark_channel.ws import client as sdk  # type: ignore[import-untyped]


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
    """The SDK has a callback for a reconnection, but none for the first connection."""

    on_connected: Callable[[], None]

    async def _connect(self) -> None:
        await super()._connect()
        self.on_connected()
