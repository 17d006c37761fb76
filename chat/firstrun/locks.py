"""Locks between chats. The system frees one however its holder ends, `kill -9` included."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path) -> BaseFileLock | None:
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return None
    return lock


def is_held(path: Path) -> bool:
    if lock := try_lock(path):
        lock.release()
    return lock is None


@asynccontextmanager
async def holding(path: Path, waiting: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    while not (lock := try_lock(path)):
        waiting()
        await asyncio.sleep(0.05)
    try:
        yield
    finally:
        lock.release()
