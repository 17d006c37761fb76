"""The store's format. Migration N turns format N - 1 into N; never edit a released one."""

import json

from sessions import changes
from sessions.database import APPLICATION_ID, Database, Migration


def _move_backups(database: Database) -> None:
    """Format 1 kept a whole copy of the file in each tool result that changed one."""
    for session, turn, extras_json, before in database.run(
        """SELECT session, coalesce((
            SELECT created FROM old_messages WHERE session = result.session AND id < result.id
            AND role = 'user' ORDER BY id DESC LIMIT 1
        ), created), extras, backup
        FROM old_messages AS result WHERE role = 'tool' AND instr(extras, '"backup"') ORDER BY id"""
    ):
        if "backup" in (extras := json.loads(extras_json)):
            path, after_digest = extras["backup"]
            change = changes.Change(turn, path, changes.digest(before), after_digest, None)
            change.reverted = extras.get("details", {}).get("reverted", False)
            change.unsaved_content = before
            changes.write(database, change, session)


MIGRATIONS: tuple[Migration, ...] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE sessions (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE COLLATE NOCASE,
            title TEXT NOT NULL,
            model TEXT NOT NULL,
            folder TEXT NOT NULL,
            updated REAL NOT NULL,
            message_count INTEGER NOT NULL,
            renamed INTEGER NOT NULL,
            listed INTEGER NOT NULL,
            head INTEGER,
            base INTEGER,
            family INTEGER,
            settings TEXT NOT NULL,
            system TEXT NOT NULL
        )""",
        "CREATE INDEX sessions_by_age ON sessions (updated)",
        "CREATE INDEX renamed_sessions ON sessions (updated) WHERE renamed",
        # Bulky columns come last, so that a search never has to read past them.
        """CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            parent INTEGER,
            session INTEGER NOT NULL,
            created REAL NOT NULL,
            role TEXT NOT NULL,
            status TEXT NOT NULL,
            model TEXT NOT NULL,
            content TEXT NOT NULL,
            thinking TEXT NOT NULL,
            typed TEXT,
            extras TEXT,
            backup BLOB
        )""",
        "CREATE INDEX messages_by_session ON messages (session)",
        "CREATE INDEX streaming_messages ON messages (id) WHERE status = 'streaming'",
        """CREATE TABLE passages (
            number INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL UNIQUE
        )""",
        "CREATE TABLE sheets (number INTEGER PRIMARY KEY, bits BLOB NOT NULL)",
        """CREATE TABLE inputs (
            id INTEGER PRIMARY KEY, session TEXT NOT NULL COLLATE NOCASE, text TEXT NOT NULL
        )""",
        "CREATE TABLE last_models (host TEXT PRIMARY KEY, model TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE offers (
            id TEXT PRIMARY KEY, owner TEXT NOT NULL, expires REAL NOT NULL, claim TEXT
        ) WITHOUT ROWID""",
    ),
    (
        "PRAGMA auto_vacuum = FULL",
        "DROP TABLE passages",
        "DROP TABLE sheets",
        "ALTER TABLE messages RENAME TO old_messages",
        # `wipe` copies `messages` and `chunks` by their definitions, so indexes go inside those.
        """CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            parent INTEGER,
            session INTEGER NOT NULL,
            created REAL NOT NULL,
            role TEXT NOT NULL,
            status TEXT NOT NULL,
            model TEXT NOT NULL,
            content TEXT NOT NULL,
            thinking TEXT NOT NULL,
            typed TEXT,
            extras TEXT,
            UNIQUE (session, id)
        )""",
        "CREATE TABLE chunks (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, data BLOB NOT NULL)",
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL,
            turn REAL NOT NULL,
            path BLOB NOT NULL,
            before_digest TEXT,
            after_digest TEXT,
            mode INTEGER,
            reverted INTEGER NOT NULL,
            chunk_ids TEXT NOT NULL
        )""",
        """INSERT INTO messages SELECT id, parent, session, created, role, status, model, content,
            thinking, typed, extras FROM old_messages""",
        _move_backups,
        "DROP TABLE old_messages",
    ),
    (
        """CREATE TABLE inbox (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            app TEXT NOT NULL,
            sent REAL NOT NULL,
            received REAL NOT NULL,
            session TEXT,
            attempts INTEGER NOT NULL DEFAULT 0,
            may_have_card INTEGER NOT NULL DEFAULT 0,
            event TEXT
        )""",
        "CREATE INDEX inbox_by_age ON inbox (received)",
        """CREATE TABLE places (
            app TEXT, key TEXT, user TEXT, session TEXT NOT NULL COLLATE NOCASE, model TEXT,
            PRIMARY KEY (app, key, user)
        ) WITHOUT ROWID""",
        "CREATE INDEX places_by_session ON places (session)",
        """CREATE TABLE cards (
            id TEXT PRIMARY KEY,
            session TEXT NOT NULL COLLATE NOCASE,
            user TEXT NOT NULL,
            created REAL NOT NULL,
            question TEXT NOT NULL,
            name TEXT NOT NULL
        ) WITHOUT ROWID""",
        "CREATE INDEX cards_by_age ON cards (created)",
        "CREATE INDEX cards_by_question ON cards (question)",
    ),
)
