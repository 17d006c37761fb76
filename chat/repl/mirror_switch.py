"""Turns the Feishu mirror on and off, and queues its messages, without the chat knowing Feishu."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from chat.core.errors import as_notice
from chat.core.events import Emit, Event, Waiting

LOAD_DELAY = 0.25  # seconds; by then a first request is out, or waits for something slow


class Mirror(Protocol):
    takes_approvals: bool

    def handle(self, event: Event) -> None: ...

    async def unreachable(self) -> None: ...

    async def close(self) -> None: ...


class DeferredMirror:
    """Holds the events until the mirror has loaded, which would delay the model's first request."""

    def __init__(
        self, load: Callable[[], Awaitable[Mirror]], notify: Emit, *, takes_approvals: bool
    ) -> None:
        self.takes_approvals = takes_approvals
        self._mirror: Mirror | None = None
        self._held: list[Event] = []
        self._due = asyncio.Event()
        self._loading = asyncio.create_task(self._load(load, notify))

    def handle(self, event: Event) -> None:
        if self._mirror:
            self._mirror.handle(event)
        elif not self._loading.done():
            self._held.append(event)
            if event == Waiting("reading"):
                self._due.set()

    async def unreachable(self) -> None:
        if mirror := await self._loaded():
            await mirror.unreachable()

    async def close(self) -> None:
        if mirror := await self._loaded():
            await mirror.close()

    async def _loaded(self) -> Mirror | None:
        self._due.set()
        await asyncio.wait([self._loading])
        return self._mirror

    async def _load(self, load: Callable[[], Awaitable[Mirror]], notify: Emit) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._due.wait(), LOAD_DELAY)
        try:
            self._mirror = await load()
            for event in self._held:
                self._mirror.handle(event)
        except Exception as error:
            notify(as_notice(error, "warning"))
        self._held.clear()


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
        self.on_session_change: Callable[[], None] = lambda: None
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
