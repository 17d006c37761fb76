"""`ollark doctor`: checks all that a chat depends on, and gives the fix for each failure."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, closing
from pathlib import Path

from rich.table import Column
from rich.text import Text

from chat.app import make_workspace
from chat.backends.base import Backend, ModelInfo, Request
from chat.backends.ollama import Ollama
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.core.events import Event, Notice
from chat.core.prompting.tool_mode import choose_mode
from chat.feishu.check import check as check_feishu
from chat.firstrun.connection import Connection
from chat.firstrun.hub import Source
from chat.firstrun.model_server import default_model
from chat.pipe.dialogue import SilentDialogue
from chat.repl import clipboard
from chat.terminal.console import console_for
from chat.terminal.theme import BAD, GOOD, QUIET
from chat.terminal.widgets import Wrapped, grid
from chat.text.catalogue import Problem, Worded, tr
from chat.text.escaping import one_line
from sessions.errors import StoreError
from sessions.store import Store

SMALLEST_WINDOW = 2048  # below it, the system prompt and tools leave little room to talk
MODELS_SHOWN = 8
TOPIC_WIDTH = 10

Finding = tuple[bool | None, str]  # None: not checked
MARKS = {True: ("✓", GOOD), False: ("✗", BAD), None: ("-", QUIET)}


def run(folders: Folders, load_settings: Callable[[], Settings]) -> int:
    return asyncio.run(Doctor(folders).examine(load_settings))


class Doctor:
    """It downloads nothing and sends no message. Each finding is printed as it is made."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._settings = Settings()
        self._console = console_for(sys.stdout)
        self._failures = 0
        self._cleanup = AsyncExitStack()
        self._last_model: Callable[[str], str | None] = lambda host: None
        self._connection: Connection | None = None
        self._backend: Backend | None = None
        self._installed: list[str] = []
        self._model: ModelInfo | None = None

    async def examine(self, load_settings: Callable[[], Settings]) -> int:
        async with self._cleanup:
            settings = await self._check("doctor.settings", self._read_settings(load_settings))
            await self._check("doctor.store", self._store())
            server = await self._check("doctor.server", self._server(), needs=settings)
            await self._check("doctor.server", self._named_servers())
            model = await self._check("doctor.model", self._find_model(), needs=server)
            await self._check("doctor.window", self._window(), needs=model)
            await self._check("doctor.clipboard", self._clipboard())
            await self._check("doctor.tools", self._tools())
            await self._check("sandbox.title", self._sandbox())
            await self._check("doctor.feishu", self._feishu(), needs=settings)
        count = self._failures
        print("\n" + (tr("doctor.problems", count=count) if count else tr("doctor.all_well")))
        return int(count > 0)

    async def _check(
        self, topic: str, findings: AsyncIterator[Finding], needs: bool = True
    ) -> bool:
        before = self._failures
        if not needs:
            self._print(topic, None, tr("doctor.skipped"))
            return False
        try:
            async for ok, text in findings:
                self._print(topic, ok, text)
        except (Problem, StoreError) as problem:
            self._print(topic, False, tr(problem))
        return self._failures == before

    def _print(self, topic: str, ok: bool | None, text: str) -> None:
        self._failures += ok is False
        columns = Column(width=1), Column(width=TOPIC_WIDTH), Column()
        row = Text(*MARKS[ok]), Text(tr(topic)), Wrapped(one_line(text))
        self._console.print(grid(columns, [row], 1))

    async def _read_settings(self, load: Callable[[], Settings]) -> AsyncIterator[Finding]:
        self._settings, file = load(), self._folders.settings_file
        yield True, str(file) if file.exists() else tr("doctor.defaults", file=file)

    async def _store(self) -> AsyncIterator[Finding]:
        file = self._folders.store_file
        nearest = next(path for path in (file, *file.parents) if os.path.lexists(path))
        if nearest == file:
            store = self._cleanup.enter_context(closing(Store(file)))
            store.recent(1)
            self._last_model = store.last_model
        if os.access(nearest, os.W_OK) and (nearest == file or nearest.is_dir()):
            yield True, str(file)
        else:
            yield False, tr("doctor.read_only", path=nearest)

    async def _server(self) -> AsyncIterator[Finding]:
        connection = self._connection = Connection(self._settings, self._folders)
        self._cleanup.push_async_callback(connection.close)
        server = connection.server(connection.split(self._settings.model)[1])
        self._installed = await server.models_starting_own(SilentDialogue(allow_downloads=False))
        backend = self._backend = server.backend
        if isinstance(backend, Ollama):
            yield True, tr("doctor.ollama", version=await backend.version(), url=backend.url)
        else:
            yield True, tr("doctor.compatible", url=backend.url)

    async def _named_servers(self) -> AsyncIterator[Finding]:
        if not (connection := self._connection):
            return
        in_use = connection.split(self._settings.model)[1]
        names = [name for name in self._settings.servers if name != in_use]
        listings = await asyncio.gather(*map(connection.listing, names))
        for name, listing in zip(names, listings, strict=True):
            if isinstance(listing, Problem):
                yield False, str(listing)
            else:
                yield True, tr("servers.works", name=name, count=len(listing))

    async def _find_model(self) -> AsyncIterator[Finding]:
        assert self._backend and self._connection
        installed, (name, server) = self._installed, self._connection.split(self._settings.model)
        if name and name.lower().startswith("hf:"):
            name = Source.parse(name).model
        if not name and not installed:
            key = "doctor.no_model" if self._backend.manages_models else "firstrun.none_served"
            raise Problem(key, url=self._backend.url)
        if not name:
            name = default_model(installed, self._last_model(self._connection.server(server).url))
        listing = ", ".join(installed[:MODELS_SHOWN]) + "…" * (len(installed) > MODELS_SHOWN)
        others = tr("doctor.installed", models=listing) if installed else ""
        try:
            info = self._model = await self._connection.server(server).describe(name)
        except Problem as problem:
            yield False, f"{problem} {others}"
            return
        mode = choose_mode(info, self._settings.steps, has_stumbled=False)
        traits = {
            "doctor.is_guided": mode == "guided",
            "doctor.calls_tools": mode == "native",
            "doctor.no_tools": not mode,
            "doctor.sees": info.vision and self._backend.manages_models,
            "doctor.thinks": info.thinking and self._backend.manages_models,
            "doctor.cloud": info.cloud,
        }
        described = [name, *(tr(trait) for trait, holds in traits.items() if holds)]
        yield True, " · ".join(described + [others] * (len(installed) > 1))

    async def _window(self) -> AsyncIterator[Finding]:
        assert self._backend and self._model
        settings, longest = self._settings, self._model.max_window
        options = settings.model_options
        request = Request(self._model.name, options=options, keep_alive=settings.keep_alive)
        window = await self._backend.window(request)
        adjustable = self._backend.manages_models
        if not window:
            yield False, tr("doctor.window_unknown")
        elif window < SMALLEST_WINDOW:
            can_grow = adjustable and window != longest
            key = "doctor.window_small" if can_grow else "doctor.window_small_fixed"
            yield False, tr(key, tokens=window)
        elif adjustable and longest and window < longest:
            yield True, tr("doctor.window_of", tokens=window, longest=longest)
        else:
            yield True, tr("doctor.window_is", tokens=window)

    async def _clipboard(self) -> AsyncIterator[Finding]:
        if self._settings.copy:
            ok, notice = clipboard.diagnose()
            yield ok, tr(notice)
        else:
            yield None, tr("doctor.switched_off")

    async def _tools(self) -> AsyncIterator[Finding]:
        folders = self._folders
        events: list[Event] = []
        workspace = make_workspace(
            Path.cwd(),
            self._settings,
            folders,
            events.append,
            keeps_logs=True,
            connects_lazily=False,
        )
        self._cleanup.push_async_callback(workspace.close)
        await workspace.settled(trusts_cache=False)
        servers = workspace.servers()
        warnings = (event for event in events if isinstance(event, Notice))
        warnings = (each for each in warnings if each.key != "tools.mcp_late")  # said below
        faults: list[Worded] = [*warnings, *(problem for _, _, problem in servers if problem)]
        for name, count, problem in servers:
            if not problem:
                yield True, tr("doctor.mcp_server", name=name, count=count)
        for text in dict.fromkeys(map(tr, faults)):
            yield False, text
        if not servers and not faults:
            yield True, tr("doctor.no_mcp", file=folders.mcp_file)

    async def _sandbox(self) -> AsyncIterator[Finding]:
        """Ollark works without one, so that is no failure."""
        workspace = make_workspace(
            Path.cwd(), self._settings, self._folders, lambda event: None, keeps_logs=False
        )
        self._cleanup.push_async_callback(workspace.close)
        if problem := await workspace.permissions.sandbox_problem():
            yield None, tr("sandbox.missing", cause=problem)
        else:
            yield True, tr("sandbox.works")

    async def _feishu(self) -> AsyncIterator[Finding]:
        for ok, notice in await check_feishu(self._settings.feishu):
            yield ok, tr(notice)
