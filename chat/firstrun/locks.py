"""File locks between chats. The system releases one however its holder ends, even by `kill -9`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path) -> BaseFileLock | None:
    """Never waits."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return None
    return lock


def is_locked(path: Path) -> bool:
    if lock := try_lock(path):
        lock.release()
    return lock is None


@asynccontextmanager
async def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    while not (lock := try_lock(path)):
        on_wait()
        await asyncio.sleep(0.05)
    try:
        yield
    finally:
        lock.release()
