"""Hands a click on an approval card to the process that asked, whichever process received it."""

import os
import time
from pathlib import Path

from sessions.database import Database
from sessions.locks import Locks
from sessions.schema import MIGRATIONS

_KEEP_SECONDS = 24 * 3600  # after an offer expires; its owner may be slow to collect


class Mailbox:
    """Safe to use from any thread. It holds ids and answers, never a conversation's text."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, MIGRATIONS)
        self._locks = Locks(path)
        self._owner: str | None = None  # a lock, held for as long as our offers can be answered

    def offer(self, approval_id: str, ttl_seconds: float) -> None:
        database, now = self._database, time.time()
        with database.writing():
            if self._owner is None:
                # The tab keeps it apart from every session's name.
                owner = f"mailbox\t{os.urandom(8).hex()}"
                self._locks.take(owner)
                self._owner = owner
            database.run("DELETE FROM offers WHERE expires < ?", now - _KEEP_SECONDS)
            database.run(
                "INSERT OR IGNORE INTO offers VALUES (?, ?, ?, NULL)",
                *(approval_id, self._owner, now + ttl_seconds),
            )

    def claim(self, approval_id: str, payload: str) -> bool:
        """True only for the first answer to an offer that is still open, with its owner alive."""
        database = self._database
        with database.writing():
            offer = database.run(
                "SELECT owner FROM offers WHERE id = ? AND claim IS NULL AND expires > ?",
                *(approval_id, time.time()),
            ).fetchone()
            if not offer or not self._locks.is_held(offer[0]):
                return False
            database.run("UPDATE offers SET claim = ? WHERE id = ?", payload, approval_id)
        return True

    def collect(self, approval_id: str) -> str | None:
        rows = self._database.query("SELECT claim FROM offers WHERE id = ?", approval_id)
        return rows[0][0] if rows else None

    def close(self) -> None:
        self._locks.release_all(remove_file=True)
        self._database.close()
