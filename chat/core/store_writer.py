"""Uses the store from a thread, in order, as another process can lock it for seconds."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from chat.core.errors import as_notice
from chat.core.events import Emit
from tools.util.threads import finish_despite_cancel

P = ParamSpec("P")
T = TypeVar("T")


class StoreWriter:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._thread = ThreadPoolExecutor(1, "store")
        self._is_failing = False

    async def call(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns or raises what `work` does. A cancellation waits for it."""
        future = asyncio.wrap_future(self._thread.submit(work, *args, **kwargs))
        return await finish_despite_cancel(future)

    async def save(self, write: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """A failure is shown once and the chat goes on; the next good save catches up."""
        await finish_despite_cancel(self.save_later(write, *args, **kwargs))

    def save_later(
        self, write: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[Exception | None]:
        attempt = self._thread.submit(_error_of, partial(write, *args, **kwargs))
        future = asyncio.wrap_future(attempt)
        future.add_done_callback(lambda done: self._report(done.result()))
        return future

    async def close(self, last_write: Callable[[], object]) -> None:
        self._is_failing = False  # this is the last chance, so a failure is shown anew
        try:
            await self.save(last_write)
        finally:
            self._thread.shutdown(wait=False)

    def _report(self, error: Exception | None) -> None:
        if error and not self._is_failing:
            self._emit(as_notice(error))
        self._is_failing = error is not None


def _error_of(write: Callable[[], object]) -> Exception | None:
    try:
        write()
    except Exception as error:
        return error
    return None
