"""Keeps track of every child process, and of those that go on as background tasks."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.permissions.masking import Mask
from tools.process.processes import ChildProcess, Launch
from tools.results import Phrase, TaskInfo
from tools.util.text import brief


@dataclass(slots=True)
class BackgroundTask:
    id: int
    command: str
    process: ChildProcess
    ended: float | None = None
    stopped: bool = False

    def info(self) -> TaskInfo:
        running = self.ended is None
        return TaskInfo(
            self.id,
            self.command,
            running,
            None if running else self.process.status,
            (self.ended or time.monotonic()) - self.process.started,
            self.process.output.last_line(),
        )


class TaskManager:
    def __init__(self, mask: Mask, on_end: Callable[[Phrase, bool], None]) -> None:
        self.background: list[BackgroundTask] = []
        self._mask, self._on_end = mask, on_end
        self._foreground: set[ChildProcess] = set()
        self._watchers: dict[int, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def spawn(
        self, command: str | list[str] | Launch, folder: Path, given: bytes = b""
    ) -> AsyncIterator[ChildProcess]:
        """A process that ends with the block, unless it is sent to the background."""
        process = ChildProcess(self._mask)
        self._foreground.add(process)
        try:
            await process.start(command, folder, given)
            yield process
        finally:
            if process in self._foreground:
                await process.stop()
                self._foreground.discard(process)

    def to_background(self, command: str, process: ChildProcess) -> int:
        self._foreground.discard(process)
        process.throttled = True
        task = BackgroundTask(len(self.background) + 1, self._mask(command), process)
        self.background.append(task)
        self._watchers[task.id] = asyncio.create_task(self._watch(task))
        return task.id

    async def stop(self, id: int) -> bool:
        if (watcher := self._watchers.get(id)) is None or watcher.done():
            return False
        task = self.background[id - 1]
        task.stopped = True
        watcher.cancel()
        await task.process.stop()
        task.ended = time.monotonic()
        return True

    async def close(self) -> None:
        await asyncio.gather(
            *map(self.stop, self._watchers), *(process.stop() for process in self._foreground)
        )

    async def _watch(self, task: BackgroundTask) -> None:
        await task.process.ended()
        await task.process.stop()  # reads the last output and frees the pipe
        task.ended = time.monotonic()
        status = task.process.status or 0
        ended = Phrase(
            "tools.task_ended", {"id": task.id, "command": brief(task.command), "status": status}
        )
        self._on_end(ended, status == 0)
