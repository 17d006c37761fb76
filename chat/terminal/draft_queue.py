"""Messages and commands that have been entered, and wait for the chat to take them."""

import asyncio
from typing import NamedTuple

from chat.input.draft import Draft


class Offer(NamedTuple):
    """A command that Ctrl+G enters."""

    text: str
    command: str
    then_send: bool


class DraftQueue:
    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.offer: Offer | None = None
        self._changed = asyncio.Event()
        self._is_closed = False

    def put(self, draft: Draft) -> None:
        self.drafts.append(draft)
        self._changed.set()

    def close(self) -> None:
        self._is_closed = True
        self._changed.set()

    async def get(self) -> Draft:
        """Raises EOFError once the queue is closed."""
        while not (self.drafts or self._is_closed):
            self._changed.clear()
            await self._changed.wait()
        if self._is_closed:
            raise EOFError
        return self.drafts.pop(0)

    def take_back(self, first: Draft | None) -> tuple[list[Draft], list[Draft]]:
        """Removes the messages, and the commands that were meant to follow one. Returns both."""
        messages, dropped, queued, self.drafts = [first] if first else [], [], self.drafts, []
        for draft in queued:
            if not (draft.command or draft.shell_command):
                messages.append(draft)
            elif messages:
                dropped.append(draft)
            else:
                self.drafts.append(draft)
        return messages, dropped
