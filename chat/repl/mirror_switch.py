"""Turns the Feishu mirror on and off, without the chat knowing Feishu."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from chat.core.events import Event


class Mirror(Protocol):
    takes_approvals: bool

    def handle(self, event: Event) -> None: ...

    async def unreachable(self) -> None: ...

    async def close(self) -> None: ...


class MirrorSwitch:
    def __init__(self, make: Callable[[], Mirror]) -> None:
        self.active: Mirror | None = None
        self._make = make
        self._closing: list[asyncio.Task[None]] = []

    def handle(self, event: Event) -> None:
        if self.active:
            self.active.handle(event)

    def start(self) -> None:
        self.active = self.active or self._make()

    def stop(self) -> None:
        """Its last card goes out meanwhile, so a silent Feishu holds nothing up."""
        if mirror := self.active:
            self.active = None
            self._closing.append(asyncio.create_task(mirror.close()))

    async def closed(self) -> None:
        await asyncio.gather(*self._closing)
