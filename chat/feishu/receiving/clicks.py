"""Passes a click through the session store, from the process that got it to the one that asked.

The functions here can block while the store is locked.
"""

import asyncio
import hashlib
import json
import platform
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from chat.feishu.receiving.receiver import Receiver
from sessions.mailbox import Mailbox

_SLOT_SECONDS = 14 * 24 * 3600  # as long as a card lives; closing its mailbox ends a slot sooner


class Click(NamedTuple):
    time: float
    who: str
    choice: str


class ClickWaiter:
    """Waits for the first click, by one of `people`, on the buttons that carry `button_id`."""

    def __init__(
        self,
        receiver: Receiver,
        button_id: str,
        people: Iterable[str],
        seconds: float = _SLOT_SECONDS,
    ) -> None:
        self._receiver, self._seconds = receiver, seconds
        self._slots = [f"{button_id}:{who}" for who in people]
        self.is_open = False
        self.ready = asyncio.Event()  # it is open, or has failed to open

    async def wait(
        self, done: asyncio.Event, can_receive: Callable[[], bool] = lambda: True
    ) -> Click | None:
        mailbox, arrived = None, asyncio.Event()
        self._receiver.waiters.add(arrived)
        ending = asyncio.create_task(done.wait())
        ending.add_done_callback(lambda _: arrived.set())
        try:
            mailbox = await asyncio.to_thread(Mailbox, self._receiver.store_file)
            await asyncio.to_thread(open_slots, mailbox, self._slots, self._seconds)
            self.is_open = True
            self.ready.set()
            while can_receive():
                await arrived.wait()
                arrived.clear()
                if done.is_set():
                    break
                if click := await asyncio.to_thread(first_click, mailbox, self._slots):
                    return click
            return None
        finally:
            ending.cancel()
            self._receiver.waiters.remove(arrived)
            self.is_open = False
            self.ready.set()
            if mailbox:
                await asyncio.to_thread(mailbox.close)


def open_slots(mailbox: Mailbox, slots: Iterable[str], seconds: float = _SLOT_SECONDS) -> None:
    """Each slot takes one click, until the mailbox is closed."""
    for slot in slots:
        mailbox.offer(slot, seconds)


def first_click(mailbox: Mailbox, slots: Iterable[str]) -> Click | None:
    claims = filter(None, map(mailbox.collect, slots))
    return min((Click(*json.loads(claim)) for claim in claims), default=None)


def deliver_click(store_file: Path, slot: str, who: str, choice: str) -> bool:
    """False unless the slot is open and empty."""
    with closing(Mailbox(store_file)) as mailbox:
        return mailbox.claim(slot, json.dumps(Click(time.time(), who, choice)))


def mailbox_id(store_file: Path) -> str:
    """Buttons carry it, so that another machine can tell that a click was not meant for it."""
    return hashlib.sha256(repr((platform.node(), store_file)).encode()).hexdigest()[:12]
