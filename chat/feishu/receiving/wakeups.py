"""Tells every process that shares a store when a click or a message has been put in it.

Each reads a named pipe of its own, beside the store's locks. The pipe carries no content.
"""

import asyncio
import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sessions.locks import locks_folder

_POLL_SECONDS = 0.04  # where there are no named pipes: on Windows, and on some file systems
_CHECK_SECONDS = 10  # in case a wake-up is lost, as when its sender is killed


def wake_all(store: Path) -> None:
    """Never fails, and waits for nobody."""
    if sys.platform == "win32":
        return
    for pipe in locks_folder(store).glob("*.pipe"):
        try:
            with os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as file:
                file.write(b"\n")
        except OSError as error:
            if error.errno == errno.ENXIO:  # its reader was killed
                with suppress(OSError):
                    pipe.unlink()


async def watch(store: Path, wake: Callable[[], None]) -> None:
    """Calls `wake` at once, and whenever the store may hold something new."""
    with ExitStack() as closing:
        seconds: float = _POLL_SECONDS
        with suppress(OSError):
            closing.enter_context(_own_pipe(store, wake))
            seconds = _CHECK_SECONDS
        while True:
            wake()
            await asyncio.sleep(seconds)


@contextmanager
def _own_pipe(store: Path, wake: Callable[[], None]) -> Iterator[None]:
    if sys.platform == "win32":
        raise OSError(errno.ENOTSUP, "no named pipes")

    def on_readable() -> None:
        file.read()
        wake()

    loop, new = asyncio.get_running_loop(), locks_folder(store) / os.urandom(8).hex()
    new.parent.mkdir(0o700, exist_ok=True)
    os.mkfifo(new, 0o600)
    # Open for writing too, or it would read as ended once a writer had left.
    with os.fdopen(os.open(new, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as file:
        pipe = new.rename(new.with_suffix(".pipe"))  # only now: one without a reader is removed
        loop.add_reader(file, on_readable)
        try:
            yield
        finally:
            loop.remove_reader(file)
            with suppress(OSError):
                pipe.unlink()
