"""Keeps a bot with many chats within Feishu's limits of 50 calls a second, 1000 a minute."""

import asyncio
import time
from collections import defaultdict

# An even pace, since a count over the last minute would be forgotten in a restart.
_SPACING = 60 / 900
_BURST = 10  # each restart gets one afresh, so several must fit in what the even pace leaves


class Pacer:
    """Feishu counts each kind of call by itself."""

    def __init__(self) -> None:
        self._due: defaultdict[str, float] = defaultdict(float)

    async def wait(self, kind: str) -> None:
        now = time.monotonic()
        due = self._due[kind] = max(self._due[kind], now) + _SPACING
        await asyncio.sleep(due - now - _BURST * _SPACING)
