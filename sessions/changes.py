"""The record of what a session did to files, from which `/revert` restores them.

A file's earlier content is cut into chunks at boundaries that its bytes decide, and each distinct
chunk is stored once. Versions therefore share whatever an edit left alone.
"""

import json
import os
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


def pending(database: Database, family: int | None) -> list[Change]:
    """What a session and its forks have not reverted, oldest first, without content."""
    rows = database.query(
        "SELECT turn, path, before_digest, after_digest, mode, reverted, id FROM changes"
        " WHERE session IN (SELECT key FROM sessions WHERE coalesce(family, key) = ?)"
        " AND NOT reverted ORDER BY id",
        family,
    )
    return [Change(turn, os.fsdecode(path), *rest) for turn, path, *rest in rows]


def content_before(database: Database, change: Change) -> bytes | None:
    if change.id is None or change.before_digest is None:
        return change.unsaved_content
    rows = database.query(
        "SELECT data FROM changes, json_each(chunk_ids) AS part"
        " JOIN chunks ON chunks.id = part.value WHERE changes.id = ? ORDER BY part.key",
        change.id,
    )
    content = b"".join(data for (data,) in rows)
    if digest(content) != change.before_digest:
        raise StoreError("store.copy_lost", path=change.path)
    return content
