"""Child processes that can always be ended, with everything they started."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tools.masking import Mask
from tools.output import Output
from tools.plans import Stream

if TYPE_CHECKING:
    import psutil

_FRAME = 0.1  # seconds between pieces of streamed output
_GRACE = 0.5  # seconds to clean up, before a process is killed
# Nobody is there to page or to type, and Python would hold its output back from a pipe.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}
# Its input closes only when we die. $0 is the process group.
_GUARD = f'read -r _; kill -s TERM -- "-$0" && sleep {_GRACE} && kill -s KILL -- "-$0"'


class Process(asyncio.SubprocessProtocol):
    """A shell command or a program, in a session of its own: off our terminal and its Ctrl+C."""

    def __init__(self, mask: Mask) -> None:
        self.output = Output(mask)
        self.started = time.monotonic()
        self.throttled = False  # so that an endless printer in the background costs us little
        self._mask = mask
        self._transport: asyncio.SubprocessTransport | None = None
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._guard: asyncio.Task[None] | None = None
        self.pid = 0
        self.status: int | None = None

    async def start(self, command: str | list[str], folder: Path, given: bytes = b"") -> None:
        loop = asyncio.get_running_loop()
        options: dict[str, Any] = {
            "stdin": subprocess.PIPE if given else subprocess.DEVNULL,
            "stderr": subprocess.STDOUT,
            "cwd": folder,
            "env": self._mask.environment() | _UNATTENDED,
            "start_new_session": True,
        }
        if isinstance(command, str):
            shell = None if sys.platform == "win32" else shutil.which("bash")  # models write bash
            spawn = loop.subprocess_shell(lambda: self, command, executable=shell, **options)
        else:
            spawn = loop.subprocess_exec(lambda: self, *command, **options)
        spawning = asyncio.ensure_future(spawn)
        try:
            transport, _ = await asyncio.shield(spawning)
        except asyncio.CancelledError:
            await asyncio.wait([spawning])  # or we would never learn which process to end
            raise
        if stdin := cast(asyncio.WriteTransport | None, transport.get_pipe_transport(0)):
            stdin.write(given)
            stdin.write_eof()

    async def follow(self, seconds: float, stream: Stream) -> bool:
        """Streams the output until the process exits. False if time runs out first."""
        deadline = time.monotonic() + seconds
        while not self._exited.is_set() and (left := deadline - time.monotonic()) > 0:
            if await _within(min(_FRAME, left), self._exited):
                await _within(_FRAME, self._drained)  # a child that it left may hold the pipe
            if text := self.output.take_new():
                stream(text)
        return self._exited.is_set()

    def is_alive(self) -> bool:
        """Whether it, or anything that it started, still runs."""
        return not self._exited.is_set() or bool(family(self.pid))

    async def ended(self) -> None:
        await self._exited.wait()
        while self.is_alive():
            await asyncio.sleep(0.5)

    async def stop(self) -> None:
        if (transport := self._transport) is None:
            return
        try:
            await end_family(self.pid)
            await _within(_GRACE, self._exited)
            await _within(_FRAME, self._drained)
        finally:
            self._transport = None
            transport.close()
            if self._guard:
                self._guard.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.pid = self._transport.get_pid()
        self._guard = asyncio.create_task(guard(self.pid))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output.add(data)
        if self.throttled and self._transport:
            pipe = cast(asyncio.ReadTransport, self._transport.get_pipe_transport(fd))
            pipe.pause_reading()
            asyncio.get_running_loop().call_later(0.005, pipe.resume_reading)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.output.finish()
            self._drained.set()

    def process_exited(self) -> None:
        if self._transport and (code := self._transport.get_returncode()) is not None:
            self.status = code if code >= 0 else 128 - code  # a signal, as a shell reports it
        self._exited.set()


async def guard(group: int) -> None:
    """Until cancelled, keeps a shell that ends a process group if we are killed outright."""
    if sys.platform == "win32":
        return
    with (
        suppress(OSError),
        subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, str(group)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        ) as shell,
    ):
        try:
            while True:
                os.killpg(group, 0)  # raises once it has gone, before its id can be a stranger's
                await asyncio.sleep(1)
        finally:
            shell.kill()


def family(leader: int) -> "set[psutil.Process]":
    """The living processes of a leader's session, and those descendants that left it."""
    import psutil

    members = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if leader == (pid if sys.platform == "win32" else os.getsid(pid)):
                members.add(psutil.Process(pid))
    for member in list(members):
        with suppress(psutil.Error, OSError):
            if sys.platform == "win32" or os.getsid(member.ppid()) != leader:
                members.update(member.children(recursive=True))
    return set(filter(is_alive, members))


async def end_family(leader: int) -> None:
    import psutil

    if not (members := family(leader)):
        return
    try:
        for member in members:
            with suppress(psutil.Error):
                member.terminate()
        await _gone(members)
    finally:  # also when cancelled a second time
        killed: set[psutil.Process] = set()
        while members := (members | family(leader)) - killed:  # one may have forked meanwhile
            for member in members:
                with suppress(psutil.Error):
                    member.kill()
            killed |= members
    await _gone(killed)


async def _gone(members: "set[psutil.Process]") -> None:
    deadline = time.monotonic() + _GRACE
    while any(map(is_alive, members)) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


def is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
