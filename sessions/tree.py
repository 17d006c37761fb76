"""Messages as rows. Each names its parent, which is always older, and the session that owns it."""

import json
from typing import Any

from sessions.database import Database
from sessions.messages import Attachment, Backup, Message, ToolCall

Linked = tuple[Message, int | None]  # a message and its parent's id

_COLUMNS = "id, parent, created, role, status, model, content, thinking, typed, extras, backup"
# The ids from message ?1 up towards the root, at most ?2 of them (-1: all).
_LINE = """WITH RECURSIVE line(id) AS (
    SELECT ?1 UNION ALL
    SELECT parent FROM line JOIN messages USING (id) WHERE parent < line.id LIMIT ?2
)"""


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def write(
    database: Database, message: Message, session: int, parent: int | None, known_as: int | None
) -> int:
    """Adds the message, or rewrites the row `known_as`. Returns its id."""
    values = (
        message.status,
        message.model,
        message.content,
        message.thinking,
        message.typed,
        _extras(message),
        message.backup.before if message.backup else None,
    )
    columns = "status, model, content, thinking, typed, extras, backup"
    if known_as is not None:
        database.run(
            f"UPDATE messages SET ({columns}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            *values,
            known_as,
        )
        return known_as
    added = database.run(
        f"INSERT INTO messages (parent, session, created, role, {columns})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(parent, session, message.created, message.role, *values),
    )
    assert added.lastrowid is not None
    return added.lastrowid


def ancestry(database: Database, newest: int, limit: int) -> list[Linked]:
    """The message `newest`, its parent, and so on."""
    query = f"{_LINE} SELECT {_COLUMNS} FROM messages WHERE id IN line ORDER BY id DESC"
    return _read(database.run(query, newest, limit).fetchall())


def everything(database: Database, session: int | None, base: int | None) -> list[Linked]:
    """A session's own messages and those it was forked from, oldest first."""
    query = f"{_LINE} SELECT {_COLUMNS} FROM messages WHERE id IN line OR session = ?3 ORDER BY id"
    return _read(database.run(query, base, -1, session).fetchall())


def remove(database: Database, session: int, family: int) -> list[int]:
    """Deletes a session's messages, handing on those that a fork shares. Returns the ids gone."""
    forks = database.run(
        "SELECT key, base FROM sessions WHERE family = ? AND key != ?", family, session
    )
    for heir, base in forks.fetchall():
        handing_on = f"{_LINE} UPDATE messages SET session = ?3 WHERE session = ?4 AND id IN line"
        database.run(handing_on, base, -1, heir, session)
    gone = [row[0] for row in database.run("SELECT id FROM messages WHERE session = ?", session)]
    database.run("DELETE FROM messages WHERE session = ?", session)
    return gone


def _extras(message: Message) -> str | None:
    backup = message.backup
    extras = {
        "calls": [[call.id, call.name, call.arguments] for call in message.calls],
        "call_id": message.call_id,
        "tool_name": message.tool_name,
        "details": message.details,
        "attachments": [[each.name, each.kind, each.data] for each in message.attachments],
        "backup": backup and [backup.path, backup.after_digest],
    }
    present = {name: value for name, value in extras.items() if value}
    return as_json(present) if present else None


def _read(rows: list[Any]) -> list[Linked]:
    # One parse for all the rows takes a third of the time of one parse each.
    all_extras = json.loads(f"[{','.join(row[9] or '{}' for row in rows)}]")
    linked = []
    for row, extras in zip(rows, all_extras, strict=True):
        number, parent, created, role, status, model, content, thinking, typed, _, before = row
        message = Message(
            role, content, thinking, typed=typed, status=status, model=model, id=number
        )
        message.created = created
        if extras:
            _restore(message, extras, before)
        linked.append((message, parent))
    return linked


def _restore(message: Message, extras: dict[str, Any], before: bytes | None) -> None:
    message.call_id = extras.get("call_id", "")
    message.tool_name = extras.get("tool_name", "")
    message.details = extras.get("details", message.details)
    if "calls" in extras:
        message.calls = tuple(ToolCall(*call) for call in extras["calls"])
    if "attachments" in extras:
        message.attachments = tuple(Attachment(*each) for each in extras["attachments"])
    if "backup" in extras:
        path, digest = extras["backup"]
        message.backup = Backup(path, before, digest)
