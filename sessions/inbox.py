"""Messages from a chat service: stored by whichever process receives them, and answered once.

It also knows which session each chat, thread and sent card belongs to.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

from sessions.database import Database
from sessions.locks import Locks
from sessions.schema import MIGRATIONS

_KEEP_MESSAGE_SECONDS = 7 * 24 * 3600  # Feishu repeats an event for up to 7.1 hours
_KEEP_CARD_SECONDS = 90 * 24 * 3600


class Entry(NamedTuple):
    number: int  # rises with each message stored
    id: str
    event: str


class Progress(NamedTuple):
    """What has been done about a message, perhaps by a process that has since died."""

    attempts: int  # turns begun for it
    may_have_card: bool
    cards: dict[str, str]  # the id of each card that is known to be sent, by its name


class Place(NamedTuple):
    """Where a message was written, and whose sessions it may join."""

    key: str  # the chat or thread
    user: str  # empty for the approvers, who share their sessions
    card: str = ""  # the message that it replies to, or the root of its thread
    is_thread: bool = False


class SentCard(NamedTuple):
    session: str
    user: str
    created: float
    question: str  # the id of the message that it answers; empty if a terminal asked
    name: str  # among the cards of that answer


class Inbox:
    """That of one app. Safe to use from any thread."""

    def __init__(self, path: Path, app: str) -> None:
        self._database, self._locks, self._app = Database(path, MIGRATIONS), Locks(path), app

    def put(self, message_id: str, sent: float, event: str) -> None:
        """Does nothing for a repeat. It is on the disk when this returns."""
        database, now = self._database, time.time()
        with database.writing(sync=True):
            database.run("DELETE FROM inbox WHERE received < ?", now - _KEEP_MESSAGE_SECONDS)
            database.run(
                "INSERT OR IGNORE INTO inbox (id, app, sent, received, event)"
                " VALUES (?, ?, ?, ?, ?)",
                *(message_id, self._app, sent, now, event),
            )

    def unanswered(self, after: int = 0) -> list[Entry]:
        """Those with a higher number, in the order in which they were written."""
        query = "SELECT number, id, event FROM inbox WHERE number > ? AND app = ?"
        order = "AND event IS NOT NULL ORDER BY sent, number"
        return [Entry(*row) for row in self._database.query(f"{query} {order}", after, self._app)]

    def progress(self, message_id: str) -> Progress | None:
        """None once it is answered."""
        database = self._database
        with database.reading():
            query = "SELECT attempts, may_have_card FROM inbox WHERE id = ? AND event IS NOT NULL"
            if not (row := database.run(query, message_id).fetchone()):
                return None
            cards = database.run("SELECT name, id FROM cards WHERE question = ?", message_id)
            return Progress(row[0], bool(row[1]), dict(cards))

    def expect_card(self, message_id: str) -> None:
        self._update(message_id, "may_have_card = 1")

    def begin(self, message_id: str) -> None:
        """The caller holds the lock of its session, which keeps every other process from it."""
        self._update(message_id, "may_have_card = 1, attempts = attempts + 1")

    def finish(self, message_id: str) -> None:
        """Only its id is kept, to know a repeat by."""
        self._update(message_id, "event = NULL, session = NULL")

    def assign(self, message_id: str, place: Place, *, renew: bool = False, only: str = "") -> str:
        """The id of its session, which is settled by the first call.

        `renew` gives the place a new session. With `only`, any other session is left unassigned.
        Empty if so, or if the message has been answered.
        """
        database = self._database
        with database.writing():
            query = "SELECT coalesce(session, '') FROM inbox WHERE id = ? AND event IS NOT NULL"
            if not (row := database.run(query, message_id).fetchone()):
                return ""
            if settled := str(row[0]):
                return settled if only in ("", settled) else ""
            key = self._app, place.key, place.user
            own = self._value("session FROM places WHERE (app, key, user) = (?, ?, ?)", *key)
            joined = self._value("session FROM cards WHERE id = ? AND user = ?", place.card, key[2])
            session = "" if renew else (own or joined) if place.is_thread else (joined or own)
            if only not in ("", session):
                return ""
            session = session or self._unused_id()
            # A quoted card takes one message to its session; a thread on it stays there.
            if session != own and (place.is_thread or session != joined):
                database.run("REPLACE INTO places VALUES (?, ?, ?, ?, NULL)", *key, session)
            database.run("UPDATE inbox SET session = ? WHERE id = ?", session, message_id)
        return session

    def detach(self, session: str, user: str, message_id: str) -> None:
        """Nothing leads the user to the session any more, and the message can be assigned again."""
        database = self._database
        with database.writing():
            for table in ("places", "cards"):
                database.run(f"DELETE FROM {table} WHERE session = ? AND user = ?", session, user)
            database.run("UPDATE inbox SET session = NULL WHERE id = ?", message_id)

    def chosen_model(self, session: str) -> str:
        with self._database.reading():
            return self._value("max(model) FROM places WHERE session = ?", session)

    def choose_model(self, session: str, model: str) -> None:
        """Kept here too, as a session is not stored before its first message."""
        with self._database.writing():
            self._database.run("UPDATE places SET model = ? WHERE session = ?", model, session)

    def add_card(self, card_id: str, card: SentCard) -> None:
        database = self._database
        with database.writing():
            database.run("DELETE FROM cards WHERE created < ?", time.time() - _KEEP_CARD_SECONDS)
            database.run("INSERT OR IGNORE INTO cards VALUES (?, ?, ?, ?, ?, ?)", card_id, *card)

    def card(self, card_id: str) -> SentCard | None:
        query = "SELECT session, user, created, question, name FROM cards WHERE id = ?"
        return next((SentCard(*row) for row in self._database.query(query, card_id)), None)

    def start_reading(self, session: str = "") -> bool:
        """Declares that we answer the messages of one session, or of all. False if another does."""
        return self._locks.take(self._reader_lock(session))

    def stop_reading(self, session: str) -> None:
        self._locks.release(self._reader_lock(session))

    def has_reader(self, session: str = "") -> bool:
        return self._locks.is_held(self._reader_lock(session))

    def close(self) -> None:
        self._locks.release_all()
        self._database.close()

    def _reader_lock(self, session: str) -> str:
        return f"inbox\t{self._app}\t{session}"  # the tabs keep it apart from every session's name

    def _update(self, message_id: str, changes: str) -> None:
        with self._database.writing():
            self._database.run(f"UPDATE inbox SET {changes} WHERE id = ?", message_id)

    def _value(self, selection: str, *values: object) -> str:
        row = self._database.run(f"SELECT {selection}", *values).fetchone()
        return str(row[0]) if row and row[0] else ""

    def _unused_id(self) -> str:
        taken = "id FROM sessions WHERE id = ?1 UNION SELECT session FROM places WHERE session = ?1"
        while self._value(taken, session := f"feishu-{os.urandom(3).hex()}"):
            pass
        return session


def forget_session(database: Database, session: str) -> None:
    """Within a transaction. A message that still waits would bring the session back."""
    database.run("UPDATE inbox SET event = NULL, session = NULL WHERE session = ?", session)
    for table in ("places", "cards"):
        database.run(f"DELETE FROM {table} WHERE session = ?", session)
