"""Named locks between processes, which the system frees however their holder ends."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sessions.errors import as_store_error

if TYPE_CHECKING:
    from filelock import BaseFileLock

_WAIT_SECONDS = 0.25  # outlasts another process that only checks whether a lock is held


def locks_folder(store: Path) -> Path:
    return store.resolve().with_suffix(".locks")


class Locks:
    def __init__(self, store: Path | None) -> None:
        self._store = store
        self._held: dict[str, BaseFileLock | None] = {}

    def take(self, name: str, timeout: float = _WAIT_SECONDS) -> bool:
        """False if it is held already, here or elsewhere."""
        name = name.lower()
        if name in self._held:
            return False
        lock = None
        if self._store:
            # Imported late: a new chat needs no lock before its first message.
            from hashlib import sha256

            from filelock import FileLock, Timeout

            # A digest makes any name a safe file name, and keeps the name itself off the disk.
            digest = sha256(name.encode(errors="replace")).hexdigest()[:32]
            folder = locks_folder(self._store)
            lock = FileLock(folder / digest, mode=0o600, thread_local=False)
            try:
                folder.mkdir(0o700, exist_ok=True)
                lock.acquire(timeout, poll_interval=0.01)
            except Timeout:
                return False
            except OSError as error:
                raise as_store_error(error, self._store) from error
        self._held[name] = lock
        return True

    def is_held(self, name: str) -> bool:
        if not self.take(name, timeout=0):
            return True
        self.release(name)
        return False

    def release(self, name: str, *, remove_file: bool = False) -> None:
        """The lock's file stays by default, since another process may be waiting on it."""
        if lock := self._held.pop(name.lower(), None):
            with suppress(OSError):
                lock.release()
                if remove_file:
                    Path(lock.lock_file).unlink()

    def release_all(self, *, remove_file: bool = False) -> None:
        for name in list(self._held):
            self.release(name, remove_file=remove_file)
