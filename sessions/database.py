"""One connection to the store's file: private, migrated, and failing only with `StoreError`."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sessions.errors import NO_ROOM_TO_SHARE, DamagedStore, StoreError, explain
from sessions.schema import APPLICATION_ID, MIGRATIONS

BUSY_SECONDS = 15.0  # long enough to sit out another process's `sweep` of a large store


class Database:
    """Use `run` inside `reading()` or `writing()`. Threads take turns."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._turn = threading.RLock()
        self._damage: DamagedStore | None = None
        self._is_open = False
        with self._guarded():
            if path:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                # Never opens an existing file: closing it would drop this process's SQLite locks.
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
        with self._connected():
            pass

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(
            statement, [well_formed(value) if isinstance(value, str) else value for value in values]
        )

    def blob(self, table: str, column: str, row: int, *, readonly: bool = False) -> sqlite3.Blob:
        return self._connection.blobopen(table, column, row, readonly=readonly)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One unchanging view, whatever other processes write meanwhile."""
        with self._connected(), self._connection:
            self.run("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing."""
        if self._damage:
            raise self._damage
        with self._connected(), self._connection:
            self.run("BEGIN IMMEDIATE")
            self._format(self._connection)  # a newer version may have migrated it since
            yield

    def sweep(self) -> None:
        """Rewrites the file and empties the journal.

        `secure_delete` is not enough: it misses the copies left behind when rows change pages.
        """
        with self._connected():
            try:
                self.run("VACUUM")
            finally:
                self._insist("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._guarded():
            self._connection.close()
            self._is_open = True  # so that no later use connects again

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Sharing the store takes a 32 KB file. On a full disk, it is ours alone for one use."""
        with self._guarded():
            if self._is_open:
                yield
                return
            try:
                self._connect(alone=False)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode not in NO_ROOM_TO_SHARE:
                    raise
            else:
                yield
                return
            self._connect(alone=True)
            try:
                yield
            finally:
                self._disconnect()

    def _connect(self, *, alone: bool) -> None:
        if self.path and not alone and Path(f"{self.path}-wal").exists():
            # Closing a writable connection folds the journal into the file, so look first.
            address = f"{self.path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, BUSY_SECONDS, uri=True)) as connection:
                self._format(connection)
        self._connection = sqlite3.connect(
            self.path or ":memory:", BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._is_open = True
        try:
            if alone:
                self.run("PRAGMA locking_mode = EXCLUSIVE")
            self._set_up()
        except BaseException:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        self._is_open = False
        self._connection.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
                failure = explain(error, self.path)
                if isinstance(failure, DamagedStore):
                    self._damage = failure
                raise failure from error

    def _format(self, connection: sqlite3.Connection) -> int:
        application, found, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or found or tables):
            raise StoreError("store.foreign", path=str(self.path))
        if found > len(MIGRATIONS):
            raise StoreError("store.newer", path=str(self.path), found=found, known=len(MIGRATIONS))
        return int(found)

    def _set_up(self) -> None:
        found = self._format(self._connection)
        self.run("PRAGMA synchronous = NORMAL")  # a commit outlives a crash without an fsync
        self.run("PRAGMA secure_delete = ON")
        self.run("PRAGMA journal_size_limit = 8000000")
        if found == 0:
            # Its page map lets SQLite jump into a long blob, which the search index relies on.
            self.run("PRAGMA auto_vacuum = INCREMENTAL")
        self._insist("PRAGMA journal_mode = WAL")
        if found < len(MIGRATIONS):
            with self.writing():
                for migration in MIGRATIONS[self._format(self._connection) :]:
                    for statement in migration:
                        self.run(statement)
                self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._keep_private()

    def _insist(self, pragma: str) -> None:
        """For the journal's pragmas, where SQLite gives up at once if another process is at one."""
        deadline = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                if self.run(pragma).fetchone()[0] != 1:  # a checkpoint's way of saying "busy"
                    return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            time.sleep(0.01)
        raise StoreError("store.busy", path=str(self.path))

    def _keep_private(self) -> None:
        """A store put back from a backup may have come with looser permissions."""
        if self.path and self.path.stat().st_mode & 0o077:
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):  # some file systems have no permissions
                    Path(f"{self.path}{suffix}").chmod(0o600)


def well_formed(text: str) -> str:
    """Joins surrogate pairs and replaces strays, which SQLite cannot hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
