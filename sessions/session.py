"""One conversation: a pointer into the tree of messages, and the branch that leads to it."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from sessions import tree
from sessions.changes import Change, ChangeLog
from sessions.database import Database
from sessions.errors import SessionInUse, StoreError
from sessions.locks import Locks
from sessions.messages import Message
from sessions.records import INFO_COLUMNS, SessionInfo, Transcript

NAME_LIMIT = 100
TITLE_LIMIT = 80

_COLUMNS = f"{INFO_COLUMNS}, renamed, listed, head, base, family, settings, system"
_PLACEHOLDERS = ", ".join("?" for _ in _COLUMNS.split(","))
_INTERRUPTED = "Cancelled: the program ended before this call returned. It may have partly run."


class Session:
    """An update is made in memory first. Each write also stores what earlier ones failed to.

    A compaction is an entry on the branch: a "system" message that holds the summary and says how
    many of the messages before it are kept. The branch is read from its end, only as far as needed.
    """

    def __init__(
        self, database: Database, locks: Locks, session_id: str, folder: str, *, writable: bool
    ) -> None:
        self.id, self.folder = session_id, folder
        self.title = ""
        self.settings: dict[str, Any] = {}
        self.system = ""
        self.messages: list[Message] = []
        self.summary: str | None = None
        self._database, self._locks = database, locks
        self._writable = writable
        self._locked = self._closed = self._renamed = self._one_shot = False
        self._listed = True
        self._updated = time.time()
        self._count = 0
        self._key: int | None = None
        self._head: int | None = None  # as last written
        self._base: int | None = None  # the message that it was forked at
        self._family: int | None = None  # the key of the session that all its forks stem from
        self._branch: list[Message] = []  # what has been read of it, summaries included
        self._unread: int | None = None  # the message before those
        self._unsaved: dict[Message, Message | None] = {}  # in order, a new one with its parent
        self.changes = ChangeLog(database)

    @classmethod
    def start(
        cls, database: Database, locks: Locks, folder: str, name: str | None, *, listed: bool
    ) -> Self:
        session = cls(database, locks, _unused_id(database, name), folder, writable=True)
        session._listed, session._one_shot = listed, not listed
        if name is not None:  # another terminal may be about to choose the same
            session._lock()
        return session

    @classmethod
    def load(cls, database: Database, locks: Locks, session_id: str, *, writable: bool) -> Self:
        session = cls(database, locks, session_id, "", writable=writable)
        if writable:
            session._lock()
        try:
            session._read()
        except StoreError:
            session._unlock()
            raise
        return session

    @property
    def stored(self) -> bool:
        return self._key is not None

    def stay_unlisted(self) -> None:
        """A new message would otherwise make it the latest."""
        self._one_shot, self._listed = True, self._listed and self.stored

    def append(self, message: Message) -> None:
        self._attach(message)
        self._updated = message.created
        if message.role == "user":
            self.changes.turn = message.created
            self._listed = self._listed or not self._one_shot
            if not self._renamed and (self._count == 1 or not self.title):
                names = " ".join(attachment.name for attachment in message.attachments)
                self.title = _as_title(message.content) or _as_title(names)
        self._write()

    def update(self, message: Message) -> None:
        self._unsaved.setdefault(message)
        self._write()

    def save(self) -> None:
        if self.stored or self._unsaved:
            self._write()

    def rename(self, title: str) -> None:
        if not (title := _as_title(title)):
            raise StoreError("store.empty_title")
        self.title, self._renamed = title, True
        self.save()

    def compact(self, summary: str, first_kept: Message | None) -> None:
        kept = len(self.messages) - self.messages.index(first_kept) if first_kept else 0
        self._attach(Message("system", summary, details={"kept": kept}))
        self._load_context()
        self._write()
        self._unload(self._branch.index(first_kept) if first_kept else len(self._branch) - 1)

    def last_turns(self, count: int) -> list[Message]:
        found: list[Message] = []
        for message in self._newest_first():
            if count < 1:
                break
            if message.role != "system":
                found.append(message)
                count -= message.role == "user"
        return found[::-1]

    def rewind(self, message: Message) -> None:
        """Goes back to just before `message`. A summary of only earlier turns stays in force."""
        if self._branch[0] is message:
            self._read_older()
        summary, context = self.summary, self.messages
        position = self._branch.index(message)
        dropped = self._branch[position:]
        del self._branch[position:]
        summaries = sum(each.role == "system" for each in dropped)
        self._count -= len(dropped) - summaries
        if summaries and summary is not None and message in context:
            self._attach(Message("system", summary, details={"kept": context.index(message)}))
        self._load_context()
        self.save()

    def fork(self, name: str | None = None) -> "Session":
        self.save()
        fork = Session(
            self._database,
            self._locks,
            _unused_id(self._database, name),
            self.folder,
            writable=self._writable,
        )
        fork.title, fork._renamed, fork._count = self.title, self._renamed, self._count
        fork.settings, fork.system = json.loads(tree.as_json(self.settings)), self.system
        fork.messages, fork.summary = list(self.messages), self.summary
        fork._branch, fork._unread = list(self._branch), self._unread
        fork._base, fork._family = self._head, self._family or self._key
        fork._head, fork._unsaved = self._head, dict(self._unsaved)
        fork.changes = self.changes.fork()
        if self._writable:
            fork._lock()
        try:
            if self.stored:
                fork._write()
        except StoreError:
            fork._unlock()
            raise
        return fork

    def transcript(self) -> Transcript:
        rows = tree.all_messages(self._database, self._key, self._base)
        by_id = {message.id: message for message, _ in rows}
        by_id |= {each.id: each for each in (*self._branch, *self._unsaved) if each.id}
        parents = {by_id[message.id]: by_id.get(parent) for message, parent in rows}
        parents |= {new: parent for new, parent in self._unsaved.items() if new.id is None}
        earlier = []
        message = by_id.get(self._unread)
        while message:
            earlier.append(message)
            message = parents[message]
        messages = [*reversed(earlier), *self._branch]
        return Transcript(SessionInfo(*self._info()), self.settings, self.system, messages, parents)

    def repair(self) -> None:
        """Marks what a crash cut off, and gives each call that it left open a result."""
        for message in self.messages:
            if message.status == "streaming":
                message.status = "cut_off"
                self._unsaved[message] = None
        answered: Counter[str] = Counter()
        for message in reversed(self.messages):
            if message.role != "tool":
                for call in message.calls:
                    answered[call.id] -= 1
                    if answered[call.id] < 0:
                        self._attach(_interrupted(call.id, call.name))
                break
            answered[message.call_id] += 1
        if self._unsaved:
            with suppress(StoreError):  # it opens on a full disk too; the next write will say so
                self._write()

    def close(self) -> None:
        """Raises if something is still unsaved and cannot be written even now."""
        try:
            if (self._unsaved or self.changes.unsaved) and not self._closed:
                self._write()
        finally:
            self._closed = True
            self._unlock()

    def _unload(self, count: int) -> None:
        """Frees the branch's first entries, so that an endless chat does not grow in memory."""
        if count and self._writable:
            self._unread = self._branch[count - 1].id
            del self._branch[:count]

    def _attach(self, message: Message) -> None:
        message.id, message.created = None, time.time()
        self._unsaved[message] = self._branch[-1] if self._branch else None
        self._branch.append(message)
        if message.role != "system":
            self.messages.append(message)
            self._count += 1

    def _load_context(self) -> None:
        found: list[Message] = []
        summary, wanted = None, None
        for message in self._newest_first():
            if message.role != "system":
                found.append(message)
            elif summary is None:
                summary, wanted = message.content, len(found) + message.details["kept"]
            if len(found) == wanted:
                break
        self.messages, self.summary = found[::-1], summary

    def _newest_first(self) -> Iterator[Message]:
        yield from self._branch[::-1]
        while older := self._read_older():
            yield from older

    def _read_older(self) -> list[Message]:
        if self._unread is None:
            return []
        rows = tree.ancestry(self._database, self._unread, max(64, len(self._branch)))
        self._unread = rows[-1][1] if rows else None
        older = [message for message, _ in rows]
        self._branch[:0] = reversed(older)
        return older

    def _read(self) -> None:
        with self._database.reading():
            query = f"SELECT key, {_COLUMNS} FROM sessions WHERE id = ?"
            if not (row := self._database.run(query, self.id).fetchone()):
                raise StoreError("store.unknown", id=self.id)
            self._key, self.id, self.title, _, self.folder, self._updated, self._count = row[:7]
            self._renamed, self._listed, self._head, self._base, self._family = row[7:12]
            self.settings, self.system = json.loads(row[12]), row[13]
            query = "SELECT created FROM messages WHERE session = ? AND role = 'user'"
            row = self._database.run(f"{query} ORDER BY id DESC LIMIT 1", self._key).fetchone()
            self.changes.turn = row[0] if row else 0.0
        self.changes.family = self._family or self._key
        self._unread = self._head
        self._load_context()

    def _info(self) -> tuple[str, str, str, str, float, int]:
        model = self.settings.get("model") or ""
        return self.id, self.title, model, self.folder, self._updated, self._count

    def _write(self) -> None:
        if not self._writable:
            return
        if self._closed:
            raise StoreError("store.closed", id=self.id)
        self._lock()
        database = self._database
        ids: dict[Message | Change, int] = {}  # assigned only once the commit has succeeded

        def id_of(message: Message | None) -> int | None:
            return ids.get(message, message.id) if message else None

        is_partial = {message.status for message in self._unsaved} == {"streaming"}
        with database.writing(sync=bool(self._unsaved or self.changes.unsaved) and not is_partial):
            insert = f"INSERT INTO sessions ({_COLUMNS}) VALUES ({_PLACEHOLDERS})"
            key = self._key or database.insert(insert, *self._row(None))
            for message, parent in self._unsaved.items():
                ids[message] = tree.write(database, message, key, id_of(parent))
            ids.update(self.changes.write_unsaved(key))
            head = id_of(self._branch[-1]) if self._branch else None
            update = f"UPDATE sessions SET ({_COLUMNS}) = ({_PLACEHOLDERS}) WHERE key = ?"
            database.run(update, *self._row(head), key)
        self._key, self._head = key, head
        for written, row_id in ids.items():
            written.id = row_id
        self._unsaved.clear()
        self.changes.unsaved.clear()
        self.changes.family = self._family or key

    def _row(self, head: int | None) -> tuple[object, ...]:
        links = head, self._base, self._family
        settings = tree.as_json(self.settings)
        return *self._info(), self._renamed, self._listed, *links, settings, self.system

    def _lock(self) -> None:
        if not self._locked and not self._locks.take(self.id):
            raise SessionInUse(self.id)
        self._locked = True

    def _unlock(self) -> None:
        if self._locked:
            self._locks.release(self.id)
        self._locked = False


def exists(database: Database, session_id: str) -> bool:
    return bool(database.query("SELECT 1 FROM sessions WHERE id = ?", session_id))


def _unused_id(database: Database, name: str | None) -> str:
    if name is None:
        while exists(database, new_id := os.urandom(3).hex()):
            pass
        return new_id
    if not (name := name.strip()) or len(name) > NAME_LIMIT or not name.isprintable():
        raise StoreError("store.bad_name", limit=NAME_LIMIT)
    if exists(database, name):
        raise StoreError("store.exists", id=name)
    return name


def _as_title(text: str) -> str:
    title = " ".join(text.split(maxsplit=TITLE_LIMIT)[:TITLE_LIMIT])
    return title if len(title) <= TITLE_LIMIT else f"{title[: TITLE_LIMIT - 1].rstrip()}…"


def _interrupted(call_id: str, tool: str) -> Message:
    summary = {"key": "store.interrupted", "values": {"tool": tool}}
    return Message(
        "tool",
        _INTERRUPTED,
        call_id=call_id,
        tool_name=tool,
        status="cancelled",
        details={"summary": summary},
    )
