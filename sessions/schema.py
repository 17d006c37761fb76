"""The store's format. Migration N turns format N - 1 into N; never edit a released one."""

APPLICATION_ID = 0x4F4C4B31  # tells our file from any other SQLite file

MIGRATIONS: tuple[tuple[str, ...], ...] = (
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
)
