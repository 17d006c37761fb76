"""The errors that the store raises."""

import errno
import sqlite3
from pathlib import Path

# How SQLite fails when it cannot make the file that its connections share.
SHARED_MEMORY_ERRORS = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)


class StoreError(Exception):
    """A failure to show as one line: a catalogue key and its values."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key, values)
        self.key, self.values = key, values


class SessionInUse(StoreError):
    def __init__(self, session_id: str) -> None:
        super().__init__("store.in_use", id=session_id)


class DamagedStore(StoreError):
    def __init__(self, path: Path | None, cause: object) -> None:
        super().__init__("store.damaged", path=str(path), cause=str(cause))


def as_store_error(error: Exception, path: Path | None) -> StoreError:
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return StoreError("store.full", path=str(path))
        return StoreError("store.failed", path=str(path), cause=error.strerror or str(error))
    code = getattr(error, "sqlite_errorcode", 0)  # absent where Python itself refused
    kind = code & 0xFF
    if not code and isinstance(error, (ValueError, sqlite3.OperationalError)):
        return DamagedStore(path, "unreadable text")  # the error itself would quote the text
    if kind in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamagedStore(path, error)
    if kind == sqlite3.SQLITE_FULL or code == sqlite3.SQLITE_IOERR_SHMSIZE:
        return StoreError("store.full", path=str(path))
    if kind == sqlite3.SQLITE_BUSY:
        return StoreError("store.busy", path=str(path))
    return StoreError("store.failed", path=str(path), cause=str(error))
