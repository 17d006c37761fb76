"""Messages as rows. Each names its parent, which is always older, and the session that owns it."""

import json
from typing import Any

from sessions.database import Database
from sessions.messages import Attachment, Message, ToolCall

MessageAndParent = tuple[Message, int | None]  # the parent's id

_COLUMNS = "id, parent, created, role, status, model, content, thinking, typed, extras"
# The ids from message ?1 up towards the root, at most ?2 of them (-1: all).
_ANCESTORS = """WITH RECURSIVE ancestors(id) AS (
    SELECT ?1 UNION ALL
    SELECT parent FROM ancestors JOIN messages USING (id) WHERE parent < ancestors.id LIMIT ?2
)"""


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def write(database: Database, message: Message, session: int, parent: int | None) -> int:
    """Adds the message, or updates it if it has an id. Returns its id."""
    columns = "status, model, content, thinking, typed, extras"
    texts = message.content, message.thinking, message.typed
    values = message.status, message.model, *texts, _extras(message)
    if message.id is not None:
        update = f"UPDATE messages SET ({columns}) = (?, ?, ?, ?, ?, ?) WHERE id = ?"
        database.run(update, *values, message.id)
        return message.id
    return database.insert(
        f"INSERT INTO messages (parent, session, created, role, {columns})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(parent, session, message.created, message.role, *values),
    )


def ancestry(database: Database, newest: int, limit: int) -> list[MessageAndParent]:
    """The message `newest`, its parent, and so on."""
    return _select(database, "id IN ancestors ORDER BY id DESC", newest, limit)


def all_messages(
    database: Database, session: int | None, base: int | None
) -> list[MessageAndParent]:
    """A session's own messages and those it was forked from, oldest first."""
    return _select(database, "id IN ancestors OR session = ?3 ORDER BY id", base, -1, session)


def remove(database: Database, session: int, family: int) -> None:
    """Deletes a session's messages and changes. Those that a fork shares pass to the fork."""
    forks = database.run(
        "SELECT key, base FROM sessions WHERE family = ? AND key != ?", family, session
    )
    for fork, base in forks.fetchall():
        for table, is_shared in (
            ("changes", "turn IN (SELECT created FROM messages WHERE id IN ancestors)"),
            ("messages", "id IN ancestors"),
        ):
            update = f"UPDATE {table} SET session = ?3 WHERE session = ?4 AND {is_shared}"
            database.run(f"{_ANCESTORS} {update}", base, -1, fork, session)
    database.run("DELETE FROM changes WHERE session = ?", session)
    database.run("DELETE FROM messages WHERE session = ?", session)


def _extras(message: Message) -> str | None:
    extras = {
        "calls": [[call.id, call.name, call.arguments] for call in message.calls],
        "call_id": message.call_id,
        "tool_name": message.tool_name,
        "details": message.details,
        "attachments": [[each.name, each.kind, each.data] for each in message.attachments],
    }
    present = {name: value for name, value in extras.items() if value}
    return as_json(present) if present else None


def _select(database: Database, condition: str, *values: object) -> list[MessageAndParent]:
    query = f"{_ANCESTORS} SELECT {_COLUMNS} FROM messages WHERE {condition}"
    with database.reading():
        rows = database.run(query, *values).fetchall()
        # One parse for all the rows takes a third of the time of one parse each.
        all_extras = json.loads(f"[{','.join(row[-1] or '{}' for row in rows)}]")
    return [_from_row(row, extras) for row, extras in zip(rows, all_extras, strict=True)]


def _from_row(row: Any, extras: dict[str, Any]) -> MessageAndParent:
    row_id, parent, created, role, status, model, content, thinking, typed, _ = row
    message = Message(role, content, thinking, typed=typed, status=status, model=model)
    message.id, message.created = row_id, created
    message.call_id = extras.get("call_id", "")
    message.tool_name = extras.get("tool_name", "")
    message.details = extras.get("details", message.details)
    if "calls" in extras:
        message.calls = tuple(ToolCall(*call) for call in extras["calls"])
    if "attachments" in extras:
        message.attachments = tuple(Attachment(*each) for each in extras["attachments"])
    return message, parent
