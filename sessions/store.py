"""All of a user's sessions, in one SQLite file that many processes can use at once."""

from collections.abc import Callable
from pathlib import Path

from sessions import tree
from sessions.database import Database
from sessions.errors import SessionInUse, StoreError
from sessions.inbox import forget_session
from sessions.locks import Locks
from sessions.records import INFO_COLUMNS, Hit, SessionInfo, Transcript
from sessions.schema import MIGRATIONS
from sessions.search import EVERYWHERE, Scope, search
from sessions.session import Session, exists
from sessions.wipe import wipe

__all__ = ["Hit", "Scope", "Session", "SessionInfo", "Store", "Transcript"]

INPUTS_KEPT = 5000
_CHOICES_SHOWN = 5
_DELETION_LOCK = "\tdeletion"  # the tab keeps it apart from every session's name
_DELETION_WAIT_SECONDS = 300


class Store:
    def __init__(self, path: Path | None) -> None:
        """With no path, everything stays in memory."""
        self._database = Database(path, MIGRATIONS)
        self._locks = Locks(path)

    def new(self, folder: str, *, name: str | None = None, listed: bool = True) -> Session:
        """Nothing is written before its first message. One not `listed` is never `latest()`."""
        return Session.start(self._database, self._locks, folder, name, listed=listed)

    def open(self, id_or_prefix: str) -> Session:
        """Takes the session as its one writer."""
        session = self._load(id_or_prefix, writable=True)
        session.repair()
        return session

    def open_or_new(self, name: str, folder: str) -> Session:
        if not exists(self._database, name.strip()):
            session = self.new(folder, name=name)
            # Whoever held the name a moment ago may have stored it and left.
            if not exists(self._database, session.id):
                return session
            session.close()
        return self.open(name)

    def detached(self, id_or_prefix: str) -> Session:
        """A copy that can go on in memory, and never writes."""
        session = self._load(id_or_prefix, writable=False)
        session.repair()
        return session

    def transcript(self, id_or_prefix: str) -> Transcript:
        session = self._load(id_or_prefix, writable=False)
        last = session.messages[-1] if session.messages else None
        mid_turn = last and (last.status == "streaming" or last.calls or last.role == "tool")
        if self._database.read_only or not (mid_turn and self._locks.is_held(session.id)):
            session.repair()
        return session.transcript()

    def latest(self) -> str | None:
        found = self._first_column(
            "SELECT id FROM sessions WHERE listed ORDER BY updated DESC LIMIT 1"
        )
        return found[0] if found else None

    def latest_unlisted(self) -> str | None:
        """Of those with no name: the latest one-shot run."""
        query = "SELECT id FROM sessions WHERE NOT listed AND id GLOB ?"
        found = self._first_column(f"{query} ORDER BY updated DESC LIMIT 1", "[0-9a-f]" * 6)
        return found[0] if found else None

    def recent(self, limit: int, scope: Scope = EVERYWHERE) -> list[SessionInfo]:
        condition, values = scope.condition()
        query = f"SELECT {INFO_COLUMNS} FROM sessions WHERE {condition}"
        rows = self._database.query(
            f"{query} ORDER BY updated DESC, key DESC LIMIT ?", *values, limit
        )
        return [SessionInfo(*row) for row in rows]

    def info(self, id_or_prefix: str) -> SessionInfo:
        query = f"SELECT {INFO_COLUMNS} FROM sessions WHERE id = ?"
        if rows := self._database.query(query, self._resolve(id_or_prefix)):
            return SessionInfo(*rows[0])
        raise StoreError("store.unknown", id=id_or_prefix)

    def search(self, text: str, limit: int, scope: Scope = EVERYWHERE) -> list[Hit]:
        return search(self._database, text, limit, scope)

    def delete(self, id_or_prefix: str, first: Callable[[str], None] = lambda id: None) -> str:
        """Wipes the session from the disk, but for what a fork shares. Returns its id.

        `first` removes what it left elsewhere, once no other process can be using it.
        """
        session_id = self._resolve(id_or_prefix)
        if not self._locks.take(session_id):
            raise SessionInUse(session_id)
        database = self._database
        try:
            if not self._locks.take(_DELETION_LOCK, _DELETION_WAIT_SECONDS):
                raise StoreError("store.busy", path=str(database.path))
            first(session_id)
            with database.writing(sync=True):
                query = "SELECT key, coalesce(family, key) FROM sessions WHERE id = ?"
                for key, family in database.run(query, session_id).fetchall():
                    tree.remove(database, key, family)
                database.run("DELETE FROM sessions WHERE id = ?", session_id)
                database.run("DELETE FROM inputs WHERE session = ?", session_id)
                forget_session(database, session_id)
            self._locks.release(session_id, remove_file=True)
            try:
                wipe(database)
            except StoreError as error:
                raise StoreError("store.not_wiped", id=session_id, path=database.path) from error
        finally:
            self._locks.release(session_id)
            self._locks.release(_DELETION_LOCK)
        return session_id

    def last_model(self, host: str) -> str | None:
        found = self._first_column("SELECT model FROM last_models WHERE host = ?", host)
        return found[0] if found else None

    def set_last_model(self, host: str, model: str) -> None:
        with self._database.writing():
            self._database.run("INSERT OR REPLACE INTO last_models VALUES (?, ?)", host, model)

    def inputs(self, limit: int) -> list[str]:
        """What was typed at the prompt, newest first, without repeats."""
        found = self._first_column("SELECT text FROM inputs ORDER BY id DESC LIMIT ?", limit)
        return list(dict.fromkeys(found))

    def add_input(self, session_id: str, text: str) -> None:
        database = self._database
        with database.writing():
            database.run("INSERT INTO inputs (session, text) VALUES (?, ?)", session_id, text)
            database.run("DELETE FROM inputs WHERE id <= last_insert_rowid() - ?", INPUTS_KEPT)

    def close(self) -> None:
        self._locks.release_all()
        self._database.close()

    def _load(self, id_or_prefix: str, *, writable: bool) -> Session:
        session_id = self._resolve(id_or_prefix)
        return Session.load(self._database, self._locks, session_id, writable=writable)

    def _resolve(self, id_or_prefix: str) -> str:
        wanted = id_or_prefix.strip()
        found = self._first_column(
            "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(0x10FFFF) AND ?1 != ''"
            " ORDER BY id LIMIT ?2",
            *(wanted, _CHOICES_SHOWN + 1),
        )
        if not found:
            raise StoreError("store.unknown", id=id_or_prefix)
        if len(found) > 1 and len(found[0]) != len(wanted):  # an exact id sorts first
            choices = found[:_CHOICES_SHOWN] + ["…"] * (len(found) > _CHOICES_SHOWN)
            raise StoreError("store.ambiguous", id=wanted, choices=", ".join(choices))
        return found[0]

    def _first_column(self, query: str, *values: object) -> list[str]:
        return [row[0] for row in self._database.query(query, *values)]
