"""The inbox as the event loop uses it: from a thread, in order, and opened only when needed."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from chat.core.events import Emit
from chat.core.store_writer import StoreWriter
from sessions.inbox import Inbox

T = TypeVar("T")


class InboxThread:
    def __init__(self, store_file: Path, app_id: str, emit: Emit) -> None:
        self._store_file, self._app_id, self._writer = store_file, app_id, StoreWriter(emit)
        self._inbox: Inbox | None = None
        self._is_closed = False

    async def call(self, work: Callable[[Inbox], T]) -> T:
        return await self._writer.call(lambda: work(self._opened()))

    def save_later(self, write: Callable[[Inbox], object]) -> None:
        """A failure is shown once. After `close` it does nothing, as if we had been killed."""
        if not self._is_closed:
            self._writer.save_later(lambda: write(self._opened()))

    async def close(self) -> None:
        self._is_closed = True
        await self._writer.close(lambda: self._inbox.close() if self._inbox else None)

    def _opened(self) -> Inbox:
        self._inbox = self._inbox or Inbox(self._store_file, self._app_id)
        return self._inbox
