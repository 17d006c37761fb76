"""Child processes that can always be ended, with everything they started."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from tools.permissions.masking import Mask
from tools.plans import OutputCallback
from tools.process.output import ProcessOutput
from tools.util.threads import finish_despite_cancel, run_in_thread

_FRAME_SECONDS = 0.1  # between pieces of streamed output
_GRACE_SECONDS = 0.5  # to clean up, before a process is killed
# No pagers or prompts, and no buffering of Python's output.
_NON_INTERACTIVE = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}
# `read` returns when our end of its pipe closes, that is when we die. $0 is the process group.
_GUARD_SCRIPT = (
    f'read -r _; kill -s TERM -- "-$0" && sleep {_GRACE_SECONDS} && kill -s KILL -- "-$0"'
)


class Launch(NamedTuple):
    """A command line that enters the sandbox."""

    program: list[str]
    environment: Mapping[str, str]


class ChildProcess(asyncio.SubprocessProtocol):
    """A shell command or a program, in its own session, so it gets no terminal and no Ctrl+C."""

    def __init__(self, mask: Mask) -> None:
        self.output = ProcessOutput(mask)
        self.started = time.monotonic()
        self.throttled = False  # read slowly, so that endless background output costs little CPU
        self._mask = mask
        self._transport: asyncio.SubprocessTransport | None = None
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._guard: asyncio.Task[None] | None = None
        self._is_confined = False
        self.pid = 0
        self.status: int | None = None

    async def start(
        self, command: str | list[str] | Launch, folder: Path, given: bytes = b""
    ) -> None:
        environment = self._mask.environment()
        if isinstance(command, Launch):
            environment, self._is_confined = dict(command.environment), True
            command = command.program
        loop = asyncio.get_running_loop()
        options: dict[str, Any] = {
            "stdin": subprocess.PIPE if given else subprocess.DEVNULL,
            "stderr": subprocess.STDOUT,
            "cwd": folder,
            "env": environment | _NON_INTERACTIVE,
            "start_new_session": True,
        }
        if isinstance(command, str):
            shell = None if sys.platform == "win32" else shutil.which("bash")  # models write bash
            spawn = loop.subprocess_shell(lambda: self, command, executable=shell, **options)
        else:
            spawn = loop.subprocess_exec(lambda: self, *command, **options)
        transport, _ = await finish_despite_cancel(spawn)  # or we would not know what to end
        if stdin := cast(asyncio.WriteTransport | None, transport.get_pipe_transport(0)):
            stdin.write(given)
            stdin.write_eof()

    async def follow(self, seconds: float, on_output: OutputCallback) -> bool:
        """Streams the output until the process exits. False if time runs out first."""
        deadline = time.monotonic() + seconds
        while not self._exited.is_set() and (left := deadline - time.monotonic()) > 0:
            if await _wait_for(min(_FRAME_SECONDS, left), self._exited):
                await _wait_for(_FRAME_SECONDS, self._drained)  # its own child may hold the pipe
            if text := self.output.take_new():
                on_output(text)
        return self._exited.is_set()

    async def is_alive(self) -> bool:
        """Whether it, or anything that it started, still runs."""
        if self._has_left_sandbox():
            return False
        return not self._exited.is_set() or await run_in_thread(lambda: _has_family(self.pid))

    async def ended(self) -> None:
        await self._exited.wait()
        while await self.is_alive():
            await asyncio.sleep(0.5)

    async def stop(self) -> None:
        if (transport := self._transport) is None:
            return
        try:
            if not self._has_left_sandbox():
                await end_family(self.pid)
            await _wait_for(_GRACE_SECONDS, self._exited)
            await _wait_for(_FRAME_SECONDS, self._drained)
        finally:
            self._transport = None
            transport.close()
            if self._guard:
                self._guard.cancel()

    def _has_left_sandbox(self) -> bool:
        """Bubblewrap's first process holds the pipe until every other has ended."""
        has_ended = self._exited.is_set() and self._drained.is_set()
        return self._is_confined and sys.platform == "linux" and has_ended

    @property
    def is_stopped(self) -> bool:
        return self._transport is None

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
    """Makes a process group die with us, even on SIGKILL. Run it as a task; cancel to release."""
    if sys.platform == "win32":
        return
    with (
        suppress(OSError),
        subprocess.Popen(
            ["/bin/sh", "-c", _GUARD_SCRIPT, str(group)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        ) as shell,
    ):
        try:
            while True:
                os.killpg(group, 0)  # raises once the group has gone, before its id is reused
                await asyncio.sleep(1)
        finally:
            shell.kill()


async def end_family(leader: int) -> None:
    """Ends a process and all that it started, also if cancelled meanwhile."""

    def terminate() -> None:
        from tools.process.tree import terminate_family  # psutil takes 30 ms to load

        terminate_family(leader, _GRACE_SECONDS)

    await finish_despite_cancel(run_in_thread(terminate))


def _has_family(leader: int) -> bool:
    from tools.process.tree import family

    return bool(family(leader))


async def _wait_for(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
