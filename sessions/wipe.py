"""Clears the store's file of deleted text, without making other processes wait long.

`secure_delete` zeroes freed pages, but misses the stale copies that rows leave in pages still in
use. So every table with text moves to fresh pages. `VACUUM` would do that under one long lock.
"""

import time

from sessions.database import Database

_BATCH_ROWS = 100
_LOCK_SECONDS = 0.08
_PAUSE_SECONDS = 0.03  # a writer that has begun to wait tries again every 25 ms at most


def wipe(database: Database) -> None:
    """The caller keeps other deletions out meanwhile."""
    _drop_spare(database)  # left by a wipe that was interrupted
    _repeat(
        database,
        "DELETE FROM chunks WHERE id IN (SELECT id FROM chunks WHERE id NOT IN"
        f" (SELECT value FROM changes, json_each(chunk_ids)) LIMIT {_BATCH_ROWS})",
    )
    # Small enough for one transaction each.
    for table in ("sessions", "inputs", "changes", "inbox", "places", "cards"):
        with database.writing():
            database.run(f"CREATE TEMP TABLE held AS SELECT * FROM {table}")
            database.run(f"DELETE FROM {table}")
            database.run(f"INSERT INTO {table} SELECT * FROM held")
            database.run("DROP TABLE held")
    for table in ("messages", "chunks"):
        _replace_with_copy(database, table)
        _drop_spare(database)
    database.empty_journal()


def _replace_with_copy(database: Database, table: str) -> None:
    """Leaves the old table under the name `spare`."""
    with database.writing():
        [(definition,)] = database.run("SELECT sql FROM sqlite_master WHERE name = ?", table)
        database.run(f"CREATE TABLE spare {definition[definition.index('(') :]}")
        database.run(
            "INSERT INTO sqlite_sequence SELECT 'spare', seq FROM sqlite_sequence WHERE name = ?",
            table,
        )
        database.run(
            f"CREATE TRIGGER update_spare AFTER UPDATE ON {table}"
            " WHEN new.id IN (SELECT id FROM spare)"
            f" BEGIN REPLACE INTO spare SELECT * FROM {table} WHERE id = new.id; END"
        )
    copy = (
        f"INSERT INTO spare SELECT * FROM {table}"
        " WHERE id > (SELECT coalesce(max(id), 0) FROM spare) ORDER BY id"
    )
    _repeat(database, f"{copy} LIMIT {_BATCH_ROWS}")
    with database.writing():
        database.run(copy)
        database.run("DROP TRIGGER update_spare")
        for old, new in ((table, "swapped"), ("spare", table), ("swapped", "spare")):
            database.run(f"ALTER TABLE {old} RENAME TO {new}")


def _drop_spare(database: Database) -> None:
    with database.writing():
        database.run("DROP TRIGGER IF EXISTS update_spare")
        database.run("CREATE TABLE IF NOT EXISTS spare (id)")
    _repeat(database, f"DELETE FROM spare WHERE id IN (SELECT id FROM spare LIMIT {_BATCH_ROWS})")
    with database.writing():
        database.run("DROP TABLE spare")


def _repeat(database: Database, statement: str) -> None:
    """Runs it until it changes less than a full batch, in short transactions."""
    while True:
        with database.writing():
            deadline = time.monotonic() + _LOCK_SECONDS
            while time.monotonic() < deadline:
                if database.run(statement).rowcount < _BATCH_ROWS:
                    return
        time.sleep(_PAUSE_SECONDS)
