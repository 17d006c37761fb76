"""Every tool of one conversation: built in, the user's own, and those of MCP servers."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.context import ToolContext
from tools.mcp.config import McpServerConfig, read_servers
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask
from tools.plans import CallPlan, Tool, ToolError, failing
from tools.policy import Permissions
from tools.prepared import Prepared
from tools.process.tasks import TaskManager
from tools.results import FileChange, Phrase, TaskInfo, ToolEntry, ToolResult
from tools.schemas import coerce
from tools.util.near_misses import mend_arguments, tool_name
from tools.util.search_service import SearchService
from tools.util.text import brief
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from tools.builtin.overview import Overview
    from tools.mcp.server import McpServer

__all__ = ["Prepared", "TaskInfo", "ToolEntry", "Workspace"]

SETTLE_SECONDS = 15  # from the start; a slower server's tools join when it is ready


class Workspace:
    def __init__(
        self,
        folder: Path,
        *,
        own_folders: Sequence[Path],
        user_tools: Path,
        mcp_file: Path,
        log_folder: Path | None,
        secrets: Collection[str],
        on_warning: Callable[[Phrase], None],
        on_task_end: Callable[[Phrase, bool], None],
        data_folder: Path | None = None,
        web_search: SearchService | None = None,
        mcp_cache: Path | None = None,
        connects_lazily: bool = False,
    ) -> None:
        """`data_folder` holds the saved rules, and a sandbox that was downloaded.

        With `connects_lazily`, an MCP server whose tools are in `mcp_cache` waits for a call.
        """
        mask = Mask([*secrets, *(web_search.secrets if web_search else ())])
        access = AccessRules(folder, [*own_folders, user_tools, mcp_file], data_folder)
        self._context = ToolContext(access, mask, TaskManager(mask, on_task_end), data_folder)
        self.permissions = Permissions(self._context, on_warning)
        self.folder = access.folder
        self._user_tools, self._mcp_file, self._log_folder = user_tools, mcp_file, log_folder
        self._warn, self._web_search = on_warning, web_search
        self._mcp_cache, self._connects_lazily = mcp_cache, connects_lazily
        # Awaited before each call that may change files, where others share the folder.
        self.before_change: Callable[[], Awaitable[None]] | None = None
        self._local_tools: list[Tool] = []
        self._servers: list[McpServer] = []
        self._loading: asyncio.Task[None] | None = None
        self._settle_by = 0.0
        self._switched_tools: dict[str, bool] = {}
        self._switched_sources: dict[str, bool] = {}
        self._reported_clashes: set[tuple[str, str]] = set()

    async def start(self) -> None:
        """Loads the tools, once. MCP servers go on connecting in the background."""
        self._loading = self._loading or asyncio.create_task(self._load())
        await asyncio.shield(self._loading)

    async def _load(self) -> None:
        await run_in_thread(lambda: import_module("tools.builtin"))  # kept off the launch
        from tools.builtin import built_in_tools
        from tools.mcp.server import McpServer
        from tools.user.loader import load_user_tools

        context = self._context
        self._local_tools = built_in_tools(context)
        if self._web_search:
            from tools.builtin.web_search import search_tool, what_is_missing

            if missing := what_is_missing(self._web_search):
                self._warn(missing)
            else:
                self._local_tools.append(search_tool(context, self._web_search))
        configs, problems = await run_in_thread(lambda: self._mcp_config)
        for problem in problems:
            self._warn(problem)
        folders = self._log_folder, self._mcp_cache
        self._servers = [McpServer(each, context.mask, *folders, self._warn) for each in configs]
        await asyncio.gather(*(s.start(lazily=self._connects_lazily) for s in self._servers))
        self._settle_by = time.monotonic() + SETTLE_SECONDS
        self._local_tools += await load_user_tools(self._user_tools, context, self._warn)
        self._tools()  # warns of clashing names now

    @cached_property
    def _mcp_config(self) -> tuple[list[McpServerConfig], list[Phrase]]:
        configs, problems = read_servers(self._mcp_file, self._context.access.folder)
        self._context.mask.add(secret for config in configs for secret in config.secrets)
        return configs, problems

    @property
    def access(self) -> AccessRules:
        return self._context.access

    async def fetch(self, url: str) -> ToolResult:
        """A whole page, as `fetch_url` reads it. For an address that the user typed."""
        pages = await run_in_thread(lambda: import_module("tools.builtin.web_pages"))
        try:
            plan = pages.plan_fetch(self._context, url, 0)
        except ToolError as error:
            return ToolResult(str(error), error.summary, "error")
        return await Prepared(plan, self.mask, is_granted=True).run(sys.maxsize, lambda text: None)

    def mask(self, text: str) -> str:
        """`text` without our secrets or the keys in mcp.json. Works before `start`."""
        _ = self._mcp_config
        return self._context.mask(text)

    def is_secret(self, path: Path | str) -> bool:
        """Whether reading this file must ask. Works before `start`, and reads the file."""
        return self._context.access.is_secret(str(path))

    def is_open_to_reading(self, path: str = ".") -> bool:
        """Whether it can be read without asking. Blocks."""
        return self._context.access.for_read(path, search=True) is None

    def folder_overview(self, max_entries: int = 40) -> "Overview":
        """The top of the working folder; empty in the home folder or above. Blocks."""
        from tools.builtin.overview import folder_overview

        return folder_overview(self._context, max_entries)

    def file_paths(self, limit: int = 5000) -> list[str]:
        """The working folder's files, for matching names; as `folder_overview`. Blocks."""
        from tools.builtin.overview import file_paths

        return file_paths(self._context, limit)

    def find_definition(self, name: str, path: str = ".") -> tuple[str, int] | None:
        """The file and line that define `name`, if just one does and may be read. Blocks."""
        from tools.builtin.definitions import find_definition

        return find_definition(self._context, name, path)

    def mark_seen(self, path: Path | str, text: str) -> None:
        """The model was given `text`. If that is the whole file, it may replace the file."""
        self._context.seen.add(self._context.access.resolve(str(path)), self.mask(text))

    def forget_seen(self) -> None:
        """For when messages leave the conversation, and with them the files that they showed."""
        self._context.seen.clear()

    @contextmanager
    def one_reply(self) -> Iterator[None]:
        """Encloses the calls of one reply, which were all written before any result was seen."""
        with self._context.seen.deferring_reads():
            yield
        for server in self._servers:
            server.before_request()

    async def settled(self, *, trusts_cache: bool = True) -> None:
        """Waits, for a bounded time, until each MCP server has tools to offer or has failed."""
        await self.start()
        unknown = (server for server in self._servers if not (trusts_cache and server.tools))
        if waiting := [server.connecting for server in unknown if server.connecting]:
            await asyncio.wait(waiting, timeout=max(self._settle_by - time.monotonic(), 0))
        for server in self._servers:
            server.report_if_late()
            server.before_request()

    def definitions(self) -> list[dict[str, Any]]:
        return [entry.definition for entry in self.listing() if entry.enabled]

    def listing(self) -> list[ToolEntry]:
        return [
            ToolEntry(tool.name, tool.source, self._is_enabled(tool), tool.definition)
            for tool in self._tools().values()
        ]

    def servers(self) -> list[tuple[str, int, Phrase | None]]:
        """Each MCP server's name, number of tools, and problem if it has one."""
        return [(server.name, len(server.tools), server.problem) for server in self._servers]

    def switch(self, name: str, enabled: bool) -> bool:
        """Switches a tool, or all those of one source. False if the name is neither."""
        tools = self._tools()
        if name in tools:
            self._switched_tools[name] = enabled
            return True
        members = [tool.name for tool in tools.values() if tool.source == name]
        server = next((server for server in self._servers if server.name == name), None)
        if not members and not server:
            return False
        self._switched_sources[name] = enabled
        for member in members:
            self._switched_tools.pop(member, None)
        if server and server.problem and enabled:
            server.connect()
        return True

    async def prepare(
        self, name: str, arguments: dict[str, Any], *, can_ask: bool = True
    ) -> Prepared:
        """Checks a call and changes nothing. A call that cannot work runs to its error.

        `can_ask` is false where calls are approved without asking anyone, as with --yes.
        """
        tool = None
        try:
            await self.start()
            tool = await self._find(name)
            may_change = tool.writes or tool.name == "run_command" or tool.source != "built-in"
            if may_change and self.before_change:
                await self.before_change()
            arguments = mend_arguments(arguments, tool.definition)
            schema = tool.definition["function"]["parameters"]
            plan = await run_in_thread(lambda: tool.plan(coerce(arguments, schema)))
            if plan.unasked and can_ask:
                plan = await run_in_thread(plan.unasked)
        except Exception as error:
            plan = CallPlan(Phrase("tools.calling", {"tool": brief(name)}), name, failing(error))
            if tool and tool.writes and (path := arguments.get("path")) and isinstance(path, str):
                plan = replace(plan, changes=await run_in_thread(lambda: self._shown_name(path)))
        return await self.permissions.apply(plan, can_ask=can_ask)

    async def run_own(self, command: str, budget: int) -> ToolResult:
        """A command that the user typed: it neither asks nor is confined."""
        from tools.builtin.commands import MAX_COMMAND_SECONDS, run_command

        plan = await run_in_thread(
            lambda: run_command(self._context, command, False, MAX_COMMAND_SECONDS)
        )
        return await Prepared(plan, self._context.mask, is_granted=True).run(budget, lambda _: None)

    @property
    def may_have_changes(self) -> bool:
        return self._context.may_have_changes

    async def take_changes(self) -> list[FileChange]:
        """What commands have changed under `--auto`, since the last call."""
        if not self.may_have_changes:
            return []
        return await run_in_thread(self._context.changes.take_changes)

    def remember(self, prepared: Prepared) -> None:
        """The user answered "always"."""
        if prepared.approval:
            self._context.access.remember(prepared.approval)

    def tasks(self) -> list[TaskInfo]:
        return [task.info() for task in self._context.tasks.background]

    async def stop_task(self, id: int) -> bool:
        """False if there is no such task, or it has ended."""
        return await self._context.tasks.stop(id)

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])
        await asyncio.gather(self._context.tasks.close(), *(s.close() for s in self._servers))
        await run_in_thread(self._context.close)

    def _tools(self) -> dict[str, Tool]:
        """By name, in an order that does not depend on which server connected first."""
        tools: dict[str, Tool] = {}
        for tool in [*self._local_tools, *(t for server in self._servers for t in server.tools)]:
            clash = (tool.name, tool.source)
            if (
                tools.setdefault(tool.name, tool) is not tool
                and clash not in self._reported_clashes
            ):
                self._reported_clashes.add(clash)
                self._warn(Phrase("tools.name_taken", {"tool": tool.name, "source": tool.source}))
        return tools

    def _is_enabled(self, tool: Tool) -> bool:
        return self._switched_tools.get(tool.name, self._switched_sources.get(tool.source, True))

    def _shown_name(self, path: str) -> str:
        try:
            return self._context.access.name(self._context.access.resolve(path))
        except (OSError, ValueError):  # no file can have that name
            return brief(path)

    async def _find(self, name: str) -> Tool:
        name = tool_name(name, {tool.name: tool.source for tool in self._tools().values()})
        known = self._tools().get(name)
        for server in self._servers:
            may_be_new = not known and name.startswith(f"{server.name}_")
            if may_be_new or (known and known.source == server.name and self._is_enabled(known)):
                await server.confirm(name)
        enabled = {name: tool for name, tool in self._tools().items() if self._is_enabled(tool)}
        if name not in enabled:
            raise ToolError(
                f"There is no tool called {brief(name)}. The tools are: {', '.join(enabled)}.",
                "tools.unknown",
                tool=brief(name),
            )
        return enabled[name]
