"""Keeps the long connection's child process running, so that clicks and messages arrive."""

import asyncio
import logging
import time
from collections.abc import Callable
from pathlib import Path

from chat.backends.errors import brief
from chat.config.settings import FeishuSettings
from chat.feishu.client.addresses import api_origin
from chat.feishu.client.errors import error_for_code
from chat.feishu.client.sender import wait_for_event
from chat.feishu.receiving.wakeups import watch
from chat.text.catalogue import Language, Problem
from tools.process.jobs import JobError, run_job

logger = logging.getLogger(__name__)

JOB = "chat.feishu.receiving.long_connection:listen"
_MAX_RETRY_DELAY = 30
_STABLE_SECONDS = 60  # a connection that lasted this long resets the retry delay


class Receiver:
    def __init__(
        self,
        settings: FeishuSettings,
        store_file: Path,
        language: Language,
        warn: Callable[[Problem], None],
        retry_delay: float = 1,
    ) -> None:
        self.approvers, self.store_file = settings.approvers, store_file
        self.on_state: Callable[[bool], None] = lambda is_connected: None
        # Each is set when any process has stored a click or a message, and when we are refused.
        self.waiters: set[asyncio.Event] = set()
        app = api_origin(settings.base_url), settings.app_id, settings.app_secret
        self._arguments = *app, settings.approvers, store_file, language
        self._warn, self._retry_delay = warn, retry_delay
        self._task: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None  # it outlasts a refusal
        self._attempted = asyncio.Event()
        self._failures = 0  # failed attempts in a row
        self._had_message = False  # on the present connection

    @property
    def running(self) -> bool:
        """It is connected, or is trying to be."""
        return self._task is not None and not self._task.done()

    def start(self) -> None:
        self._watching = self._watching or asyncio.create_task(watch(self.store_file, self._wake))
        if not self.running:
            self._attempted.clear()
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda _: self._wake())

    async def wait_for_first_attempt(self, seconds: float) -> None:
        await wait_for_event(self._attempted, seconds)

    async def wait_until_refused(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def close(self) -> None:
        for task in filter(None, (self._watching, self._task)):
            task.cancel()
            await asyncio.wait([task])

    def _wake(self) -> None:
        for waiter in self.waiters:
            waiter.set()

    async def _run(self) -> None:
        try:
            cause = await self._reconnect_until_refused()
        except Exception:
            logger.exception("The long connection's process failed")
            cause = Problem("feishu.listener_ended")
        self._warn(Problem("feishu.no_clicks", cause=cause))
        self._attempted.set()

    async def _reconnect_until_refused(self) -> Problem:
        delay, self._failures = self._retry_delay, 0
        while True:
            started = time.monotonic()
            self._failures += 1
            try:
                refusal = await run_job(JOB, *self._arguments, on_progress=self._on_progress)
            except JobError as error:
                if error.type_name:  # otherwise it was killed
                    raise
                refusal = None
            if refusal:
                code, message = refusal
                if (cause := error_for_code(code, brief(message))).kind != "transient":
                    return cause
            self.on_state(False)
            if self._failures == 1:
                self._warn(Problem("feishu.clicks_delayed"))
            self._attempted.set()
            has_worked = self._failures == 0 and self._had_message
            if has_worked or time.monotonic() - started > _STABLE_SECONDS:
                delay = self._retry_delay
            await asyncio.sleep(delay)
            delay = min(2 * delay, _MAX_RETRY_DELAY)

    def _on_progress(self, step: str) -> None:
        self._had_message = step == "message"
        if not self._had_message:
            self._failures = 0
            self._attempted.set()
            self.on_state(True)
