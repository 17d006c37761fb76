"""All the servers of a run. `MODEL@NAME` is on a named one, and a bare name on the default."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from chat.backends.base import Backend, ModelInfo, UnknownModel, model_at
from chat.backends.errors import brief
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.firstrun.model_server import ModelServer
from chat.text.catalogue import Problem
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from chat.input.dialogue import Dialogue

LIST_SECONDS = 1  # a slower server's models join a later list

Listing = list[str] | Problem


class Connection:
    dialogue: "Dialogue"  # the front end's, set before the first turn

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self.default = ModelServer(settings, folders)
        self.names = list(dict.fromkeys([self.default.name, *settings.servers]))
        self._settings, self._folders = settings, folders
        self._servers = {self.default.name: self.default}
        self._listings: dict[str, Listing] = {}
        self._asking: dict[str, tuple[asyncio.Task[None], float]] = {}  # and until when to wait

    def server(self, name: str) -> ModelServer:
        if name not in self._servers:
            self._servers[name] = ModelServer(replace(self._settings, host=name), self._folders)
        return self._servers[name]

    def split(self, full_name: str | None) -> tuple[str, str]:
        """The model and its server's name. Any other @ belongs to the model, as in LM Studio."""
        model, at, server = (full_name or "").rpartition("@")
        if at and server in self._settings.servers:
            return model, server
        return full_name or "", self.default.name

    async def resolve(
        self, wanted: str | None, last_used: Callable[[str], str | None]
    ) -> tuple[ModelInfo, Backend]:
        """`last_used` gives a model for a server's address, and may block."""
        model, name = self.split(wanted)
        server = self.server(name)
        last = None if model else await run_in_thread(partial(last_used, server.url))
        try:
            return await server.resolve(model, last, self.dialogue), server.backend
        except UnknownModel:
            if "@" not in model:
                raise
            raise Problem("servers.unknown", name=brief(model.rpartition("@")[2])) from None

    async def obtain(self, wanted: str, *, ask: bool) -> str:
        model, name = self.split(wanted)
        return model_at(await self.server(name).obtain(model, self.dialogue, ask=ask), name)

    async def listings(self) -> list[Listing]:
        """The full names of each server's models, or why there are none."""
        for name in self.names:
            if name not in self._asking or self._asking[name][0].done():
                task = asyncio.create_task(self._list(name))
                self._asking[name] = task, time.monotonic() + LIST_SECONDS
        for task, deadline in list(self._asking.values()):
            await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0))
        while not any(isinstance(each, list) for each in self._listings.values()) and (
            pending := [task for task, _ in self._asking.values() if not task.done()]
        ):
            await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        return [self._listings.get(name, self.silence(name)) for name in self.names]

    async def listing(self, name: str) -> Listing:
        try:
            return [model_at(model, name) for model in await self.server(name).models()]
        except Problem as problem:
            return Problem("servers.failed", name=name, cause=problem) if name else problem

    def silence(self, name: str) -> Problem:
        return Problem("servers.silent", name=name or self.default.url)

    async def close(self) -> None:
        for task, _ in self._asking.values():
            task.cancel()
        await asyncio.gather(*(task for task, _ in self._asking.values()), return_exceptions=True)
        for server in self._servers.values():
            await server.close()

    async def _list(self, name: str) -> None:
        self._listings[name] = await self.listing(name)
