"""One connection to the store's file: private, migrated, and failing only with `StoreError`."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sessions.errors import SHARED_MEMORY_ERRORS, DamagedStore, StoreError, as_store_error

APPLICATION_ID = 0x4F4C4B31  # tells our file from any other SQLite file
BUSY_SECONDS = 15.0  # long enough for another process to migrate a large store

Migration = Sequence[str | Callable[["Database"], None]]


class Database:
    """Use `run` inside `reading()` or `writing()`. Safe to use from any thread."""

    def __init__(self, path: Path | None, migrations: Sequence[Migration]) -> None:
        self.path, self._migrations = path, migrations
        self._mutex = threading.RLock()
        self._damage: DamagedStore | None = None
        self._is_open = False
        with self._translating_errors():
            if path:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                # Never opens an existing file: closing it would drop this process's SQLite locks.
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
        self.read_only = path is not None and not (
            os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
        )
        with self._connected():
            pass

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(
            statement, [well_formed(value) if isinstance(value, str) else value for value in values]
        )

    def insert(self, statement: str, *values: object) -> int:
        """Returns the new row's id."""
        row_id = self.run(statement, *values).lastrowid
        assert row_id is not None
        return row_id

    def query(self, statement: str, *values: object) -> list[Any]:
        """All the rows, in a transaction of its own."""
        with self.reading():
            return self.run(statement, *values).fetchall()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One unchanging view, whatever other processes write meanwhile."""
        with self._connected(), self._connection:
            self.run("BEGIN")
            yield

    @contextmanager
    def writing(self, *, sync: bool = False) -> Iterator[None]:
        """All or nothing. The commit survives a crash, and with `sync` a power cut too."""
        if self._damage:
            raise self._damage
        with self._connected(), self._connection:
            self.run(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            self.run("BEGIN IMMEDIATE")
            self._migrate()
            yield

    def empty_journal(self) -> None:
        with self._connected():
            self.run("PRAGMA busy_timeout = 0")  # waiting for a reader would hold up all writers
            try:
                self._retry_while_busy("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")

    def close(self) -> None:
        with self._translating_errors():
            self._connection.close()
            self._is_open = True  # so that no later use connects again

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Sharing the store takes a 32 KB file. On a full disk, each use locks it instead."""
        with self._translating_errors():
            if self._is_open:
                yield
                return
            try:
                self._connect(exclusive=False)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode not in SHARED_MEMORY_ERRORS:
                    raise
            else:
                yield
                return
            self._connect(exclusive=True)
            try:
                yield
            finally:
                self._disconnect()

    def _connect(self, *, exclusive: bool) -> None:
        address = self.path.resolve().as_uri() if self.path else "file::memory:"
        has_journal = self._has_file("-wal")
        if self.read_only and not has_journal:
            address += "?immutable=1"  # or SQLite would try to create the journal
        elif self.read_only and not self._has_file("-shm"):
            address, exclusive = f"{address}?mode=ro&vfs=unix-none", True  # needs no -shm file
        elif has_journal and not exclusive:
            # Closing a writable connection folds the journal into the file, so look first.
            with closing(sqlite3.connect(f"{address}?mode=ro", BUSY_SECONDS, uri=True)) as reader:
                self._check_format(reader)
        self._connection = sqlite3.connect(
            address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        self._is_open = True
        try:
            if exclusive:
                self.run("PRAGMA locking_mode = EXCLUSIVE")
            self._set_up()
        except BaseException:
            self._disconnect()
            raise

    def _has_file(self, suffix: str) -> bool:
        return self.path is not None and Path(f"{self.path.resolve()}{suffix}").exists()

    def _disconnect(self) -> None:
        self._is_open = False
        self._connection.close()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        with self._mutex:
            try:
                yield
            except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
                failure = as_store_error(error, self.path)
                if isinstance(failure, DamagedStore):
                    self._damage = failure
                raise failure from error

    def _check_format(self, connection: sqlite3.Connection) -> int:
        application, found, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or found or tables):
            raise StoreError("store.foreign", path=str(self.path))
        if found > len(self._migrations):
            raise StoreError(
                "store.newer", path=str(self.path), found=found, known=len(self._migrations)
            )
        return int(found)

    def _set_up(self) -> None:
        found = self._check_format(self._connection)
        if self.read_only:
            return  # sessions and messages read the same in every format
        self.run("PRAGMA secure_delete = ON")
        self.run("PRAGMA temp_store = MEMORY")
        self.run("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the disk's cache
        self.run("PRAGMA journal_size_limit = 8000000")
        if found == 0:
            self.run("PRAGMA auto_vacuum = FULL")  # cannot be turned on once there are tables
        self._retry_while_busy("PRAGMA journal_mode = WAL")
        if found < len(self._migrations):
            try:
                with self.writing():
                    pass
            except StoreError:
                # With no room to migrate, it can still be read. Each write tries again.
                if found == 0 or self._damage:
                    raise
        self._keep_private()

    def _migrate(self) -> None:
        found = self._check_format(self._connection)  # another process may have changed it
        for number, migration in enumerate(self._migrations[found:], found + 1):
            for step in migration:
                if isinstance(step, str):
                    self.run(step)
                else:
                    step(self)
            self.run(f"PRAGMA user_version = {number}")

    def _retry_while_busy(self, pragma: str) -> None:
        """For the journal's pragmas, where SQLite gives up at once if another process is at one."""
        deadline = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                if self.run(pragma).fetchone()[0] != 1:  # a checkpoint returns 1 for "busy"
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
