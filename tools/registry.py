"""Every tool of one conversation: built in, the user's own, and those of MCP servers."""

import asyncio
import time
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.arguments.near_misses import tool_name
from tools.context import ToolContext
from tools.mcp.config import McpServerConfig, read_servers
from tools.plans import Tool, ToolError
from tools.results import Phrase, ToolEntry
from tools.util.search_service import SearchService
from tools.util.text import brief
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from tools.mcp.server import McpServer

SETTLE_SECONDS = 15  # from the start; a slower server's tools join when it is ready


class Registry:
    def __init__(
        self,
        context: ToolContext,
        warn: Callable[[Phrase], None],
        *,
        user_tools: Path,
        web_search: SearchService | None,
        mcp_file: Path,
        mcp_cache: Path | None,
        log_folder: Path | None,
        connects_lazily: bool,
    ) -> None:
        self._context, self._warn, self._web_search = context, warn, web_search
        self._user_tools, self._mcp_file, self._log_folder = user_tools, mcp_file, log_folder
        self._mcp_cache, self._connects_lazily = mcp_cache, connects_lazily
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
        configs, problems = await run_in_thread(lambda: self.mcp_config)
        for problem in problems:
            self._warn(problem)
        folders = self._log_folder, self._mcp_cache
        self._servers = [McpServer(each, context.mask, *folders, self._warn) for each in configs]
        await asyncio.gather(*(s.start(lazily=self._connects_lazily) for s in self._servers))
        self._settle_by = time.monotonic() + SETTLE_SECONDS
        self._local_tools += await load_user_tools(self._user_tools, context, self._warn)
        self._tools()  # warns of clashing names now

    @cached_property
    def mcp_config(self) -> tuple[list[McpServerConfig], list[Phrase]]:
        configs, problems = read_servers(self._mcp_file, self._context.access.folder)
        self._context.mask.add(secret for config in configs for secret in config.secrets)
        return configs, problems

    async def settled(self, *, trusts_cache: bool = True) -> None:
        """Waits, for a bounded time, until each MCP server has tools to offer or has failed."""
        await self.start()
        unknown = (server for server in self._servers if not (trusts_cache and server.tools))
        if waiting := [server.connecting for server in unknown if server.connecting]:
            await asyncio.wait(waiting, timeout=max(self._settle_by - time.monotonic(), 0))
        for server in self._servers:
            server.report_if_late()
        self.before_request()

    def before_request(self) -> None:
        for server in self._servers:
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

    async def find(self, name: str) -> Tool:
        """The enabled tool that the model means by `name`."""
        await self.start()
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

    async def stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))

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
