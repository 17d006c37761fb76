"""Turns the Feishu mirror on and off, and queues its messages, without the chat knowing Feishu."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Protocol

from chat.core.events import Event


class Mirror(Protocol):
    takes_approvals: bool

    def handle(self, event: Event) -> None: ...

    async def unreachable(self) -> None: ...

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True, eq=False)
class RemoteMessage:
    text: str
    answer: Callable[[], Coroutine[Any, Any, None]]


class RemoteQueue:
    """Apart from what was typed, so that no key can take a message back into the prompt."""

    def __init__(self) -> None:
        self.messages: list[RemoteMessage] = []
        self._changed = asyncio.Event()

    def put(self, message: RemoteMessage) -> None:
        self.messages.append(message)
        self._changed.set()

    def remove(self, message: RemoteMessage) -> bool:
        if is_queued := message in self.messages:
            self.messages.remove(message)
        return is_queued

    async def wait(self) -> None:
        while not self.messages:
            self._changed.clear()
            await self._changed.wait()


class MirrorSwitch:
    make: Callable[[], Mirror]  # set once there is a chat to mirror

    def __init__(self) -> None:
        self.active: Mirror | None = None
        self.queue = RemoteQueue()
        self._closing: list[asyncio.Task[None]] = []

    def handle(self, event: Event) -> None:
        if self.active:
            self.active.handle(event)

    def start(self) -> None:
        self.active = self.active or self.make()

    def stop(self) -> None:
        """Its last card goes out meanwhile, so a silent Feishu holds nothing up."""
        if mirror := self.active:
            self.active = None
            self.queue.messages.clear()
            self._closing.append(asyncio.create_task(mirror.close()))

    async def closed(self) -> None:
        await asyncio.gather(*self._closing)
