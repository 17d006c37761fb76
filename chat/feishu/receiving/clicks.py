"""Passes a click through the session store, from the process that got it to the one that asked.

Everything here can block while the store is locked.
"""

import hashlib
import json
import platform
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sessions.mailbox import Mailbox

_SLOT_SECONDS = 14 * 24 * 3600  # as long as a card lives; closing its mailbox ends a slot sooner


class Click(NamedTuple):
    time: float
    who: str
    choice: str


def open_slots(mailbox: Mailbox, slots: Iterable[str]) -> None:
    """Each slot takes one click, until the mailbox is closed."""
    for slot in slots:
        mailbox.offer(slot, _SLOT_SECONDS)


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
