"""The record of what a session did to files, from which `/revert` restores them.

A file's earlier content is cut into chunks at boundaries that its bytes decide, and each distinct
chunk is stored once. Versions therefore share whatever an edit left alone.
"""

import json
import os
import time
from dataclasses import dataclass

from sessions.database import Database
from sessions.errors import StoreError


@dataclass(slots=True, eq=False)
class Change:
    """One file made, edited or deleted. A digest is SHA-256 in hex, or None for no such file."""

    turn: float  # the `created` of the user message that began its turn
    path: str
    before_digest: str | None
    after_digest: str | None
    mode: int | None  # as it was before, for a file that has to be made again
    reverted: bool = False
    id: int | None = None
    unsaved_content: bytes | None = None


class ChangeLog:
    """One session's changes. The session's next write stores what is `unsaved`."""

    def __init__(self, database: Database) -> None:
        self.turn = 0.0  # the `created` of the user message last added, on whatever branch
        self.family: int | None = None  # the key of the session that all its forks stem from
        self.unsaved: list[Change] = []
        self._database = database

    def fork(self) -> "ChangeLog":
        fork = ChangeLog(self._database)
        fork.turn, fork.family, fork.unsaved = self.turn, self.family, list(self.unsaved)
        return fork

    def record(
        self,
        path: str,
        before: bytes | None,
        after_digest: str | None,
        mode: int | None = None,
        *,
        in_turn: bool = True,
    ) -> None:
        """One that is not `in_turn` is reverted by itself."""
        turn = self.turn if in_turn else time.time()
        change = Change(turn, path, digest(before), after_digest, mode, unsaved_content=before)
        self.unsaved.append(change)

    def pending(self) -> list[Change]:
        """Those not reverted, oldest first. Branches and forks share their files, so all count."""
        rows = self._database.query(
            "SELECT turn, path, before_digest, after_digest, mode, reverted, id FROM changes"
            " WHERE session IN (SELECT key FROM sessions WHERE coalesce(family, key) = ?)"
            " AND NOT reverted ORDER BY id",
            self.family,
        )
        stored = (Change(turn, os.fsdecode(path), *rest) for turn, path, *rest in rows)
        unsaved = {change.id for change in self.unsaved}
        known = [*(change for change in stored if change.id not in unsaved), *self.unsaved]
        return [change for change in known if not change.reverted]

    def is_of_last_turn(self, change: Change) -> bool:
        return change.turn == self.turn

    def content_before(self, change: Change) -> bytes | None:
        if change.id is None or change.before_digest is None:
            return change.unsaved_content
        rows = self._database.query(
            "SELECT data FROM changes, json_each(chunk_ids) AS part"
            " JOIN chunks ON chunks.id = part.value WHERE changes.id = ? ORDER BY part.key",
            change.id,
        )
        content = b"".join(data for (data,) in rows)
        if digest(content) != change.before_digest:
            raise StoreError("store.copy_lost", path=change.path)
        return content

    def mark_reverted(self, change: Change) -> None:
        change.reverted = True
        if change not in self.unsaved:
            self.unsaved.append(change)

    def write_unsaved(self, session: int) -> list[tuple[Change, int]]:
        """Within the session's transaction. Gives the id that each has once that is committed."""
        return [(change, write(self._database, change, session)) for change in self.unsaved]


def digest(data: bytes | memoryview | None) -> str | None:
    from hashlib import sha256  # 5 ms that a launch does without

    return None if data is None else sha256(data).hexdigest()


def write(database: Database, change: Change, session: int) -> int:
    """Adds the change, or updates its `reverted` mark. Returns its id."""
    from pyfastcdc import FastCDC  # 30 ms to import, and most chats change no file

    if change.id is not None:
        database.run("UPDATE changes SET reverted = ? WHERE id = ?", change.reverted, change.id)
        return change.id
    chunk_ids = []
    for chunk in FastCDC().cut_buf(change.unsaved_content or b""):
        key = digest(chunk.data)
        database.run("INSERT OR IGNORE INTO chunks VALUES (NULL, ?, ?)", key, chunk.data)
        chunk_ids += database.run("SELECT id FROM chunks WHERE digest = ?", key).fetchone()
    # A path is stored as bytes, since a file's name need not be valid Unicode.
    return database.insert(
        "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(session, change.turn, os.fsencode(change.path), change.before_digest),
        *(change.after_digest, change.mode, change.reverted, json.dumps(chunk_ids)),
    )
