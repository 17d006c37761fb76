"""Our end of the clicks on cards: the child that receives them, and the mailbox they arrive in."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from chat.feishu.addresses import api_host
from chat.feishu.refusals import explain
from chat.firstrun.children import environment, python
from chat.settings import FeishuSettings
from chat.visible import one_line
from chat.words import Language, Problem

if TYPE_CHECKING:
    from sessions.mailbox import Mailbox

_OFFER_SECONDS = 14 * 24 * 3600  # as long as a card lives; an offer ends with its owner anyway


class Click(NamedTuple):
    time: float
    who: str
    choice: str


class Listener:
    """Runs `chat.feishu.receiver`, and again whenever its connection is lost."""

    def __init__(
        self,
        settings: FeishuSettings,
        store_file: Path,
        language: Language,
        tell: Callable[[Problem], None],
        first_pause: float = 1,
    ) -> None:
        self._setup = {
            "app_id": settings.app_id,
            "app_secret": settings.app_secret,
            "host": api_host(settings.base_url),
            "approvers": settings.approvers,
            "store_file": str(store_file),
            "language": language,
        }
        self._tell, self._first_pause = tell, first_pause
        self._task: asyncio.Task[None] | None = None
        self._tried = asyncio.Event()

    @property
    def alive(self) -> bool:
        """It is connected, or is trying to be."""
        return self._task is not None and not self._task.done()

    def start(self) -> None:
        if not self.alive:
            self._tried.clear()
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda _: self._tried.set())

    async def ready(self, seconds: float) -> None:
        """Waits, but no longer than `seconds`, for the first try at connecting."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._tried.wait()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        pause, misses = self._first_pause, 0
        try:
            while True:
                began = time.monotonic()
                misses = 0 if await self._run_child() else misses + 1
                if misses == 1:
                    self._tell(Problem("feishu.clicks_delayed"))
                self._tried.set()
                if time.monotonic() - began > 60:
                    pause = self._first_pause
                await asyncio.sleep(pause)
                pause = min(2 * pause, 30)
        except (Problem, OSError) as cause:
            self._tell(Problem("feishu.no_clicks", cause=cause))

    async def _run_child(self) -> bool:
        """Returns whether it ever connected. Raises if another try would fare no better."""
        child = await asyncio.create_subprocess_exec(
            *python("chat.feishu.receiver"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=environment(),
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        connected = False
        try:
            child.stdin.write(json.dumps(self._setup).encode() + b"\n")
            async for line in child.stdout:
                # A start-up hook of this Python may print something else first.
                match json.loads(line) if line.startswith(b'["') else None:
                    case ["up"]:
                        connected = True
                        self._tried.set()
                    case ["down"]:
                        return connected
                    case ["failed", int(code), str(message)]:
                        raise explain(code, one_line(message)[:200])
            raise Problem("feishu.listener_ended")
        finally:
            child.stdin.close()
            try:
                async with asyncio.timeout(1):
                    await child.wait()
            except TimeoutError:
                child.kill()
                await child.wait()


class Slots:
    """The store's mailbox, used from threads. Failures are `StoreError`."""

    def __init__(self, store_file: Path) -> None:
        self._store_file = store_file
        self._mailbox: Mailbox | None = None
        self._opening = threading.Lock()

    async def offer(self, slots: Sequence[str]) -> None:
        await self._each(slots, lambda mailbox, slot: mailbox.offer(slot, _OFFER_SECONDS))

    async def first_click(self, slots: Sequence[str]) -> Click | None:
        claims = await self._each(slots, lambda mailbox, slot: mailbox.collect(slot))
        return min((Click(*json.loads(claim)) for claim in claims if claim), default=None)

    async def withdraw(self, slots: Sequence[str]) -> None:
        await self._each(slots, lambda mailbox, slot: mailbox.withdraw(slot))

    async def close(self) -> None:
        if self._mailbox:
            await asyncio.to_thread(self._mailbox.close)

    async def _each(
        self, slots: Sequence[str], action: Callable[["Mailbox", str], str | None]
    ) -> list[str | None]:
        def act() -> list[str | None]:
            from sessions.mailbox import Mailbox

            with self._opening:
                mailbox = self._mailbox = self._mailbox or Mailbox(self._store_file)
            return [action(mailbox, slot) for slot in slots]

        return await asyncio.to_thread(act)
