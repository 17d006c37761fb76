"""An MCP server as a source of tools: connected when it is needed, and again when it drops."""

import asyncio
import json
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.arguments import schemas
from tools.arguments.signature import require_arguments
from tools.builtin.commands import SHOWN_BYTES
from tools.mcp.config import McpServerConfig
from tools.mcp.list_cache import ListCache, ListedTool
from tools.permissions.access import for_call
from tools.permissions.masking import Mask
from tools.plans import CallPlan, OutputCallback, Tool, ToolError, timed_out
from tools.results import Phrase, ToolResult
from tools.util.text import CUT_NOTE, brief, cut_middle
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from tools.mcp.session import McpSession

CONNECT_SECONDS = 60  # a first `npx` downloads the server
CALL_SECONDS = 300
_PROBE_SECONDS = 10
_RELIST_SECONDS = 1  # the least between two, as a server may announce a change at every listing


class McpServer:
    def __init__(
        self,
        config: McpServerConfig,
        mask: Mask,
        log_folder: Path | None,
        cache_folder: Path | None,
        warn: Callable[[Phrase], None],
    ) -> None:
        self.name = config.name
        self.tools: list[Tool] = []
        self.problem: Phrase | None = Phrase("tools.mcp_connecting", {"server": self.name})
        self._config, self._mask, self._log_folder, self._warn = config, mask, log_folder, warn
        self._session: McpSession | None = None
        self._was_late = False
        self._changes = self._changes_listed = 0  # that the server announced
        self._relisting: asyncio.Task[None] | None = None
        self._cache = ListCache(cache_folder, config, mask) if cache_folder else None
        self._listed: list[ListedTool] = []
        # The parameters of each cached tool, while the model may write a call from them.
        self._cached: dict[str, dict[str, Any]] = {}
        self._connecting: asyncio.Task[None] | None = None

    async def start(self, *, lazily: bool) -> None:
        """Offers the cached tools. With `lazily`, a server that has some waits for a call."""
        if self._cache:
            self._offer(await run_in_thread(self._cache.read))
            self._cached = {tool.name: _parameters(tool) for tool in self.tools}
        if not (lazily and self._cached):
            self.connect()

    @property
    def connecting(self) -> asyncio.Task[None] | None:
        return self._connecting if self._connecting and not self._connecting.done() else None

    def report_if_late(self) -> None:
        """For when a message goes without this server's tools. Only the first time."""
        if self.connecting and not (self.tools or self._was_late):
            self._was_late = True
            self._warn(Phrase("tools.mcp_late", {"server": self.name}))

    def connect(self) -> asyncio.Task[None]:
        self._connecting = self.connecting or asyncio.create_task(
            self._connect(is_first=not self._connecting)
        )
        return self._connecting

    async def confirm(self, name: str) -> None:
        """Before a call that was written from the cached list: refuses it if that misled it."""
        if not self._cached:
            return
        if self.connecting or not self._connecting:
            await asyncio.wait([self.connect()])
        if self.problem:
            raise self._unreachable()
        was = self._cached.get(name, {})
        for tool in self.tools:
            if tool.name == name and any(_parameters(tool).get(key) != was[key] for key in was):
                schema = json.dumps(_parameters(tool), ensure_ascii=False)
                content = f"{name} did not run, as its parameters have changed. Call it again with:"
                raise ToolError(f"{content} {schema}", "tools.mcp_changed", tool=name)

    def before_request(self) -> None:
        """Once the server has answered, the model's next call is written from its own list."""
        if self._connecting and not self.connecting:
            self._cached = {}

    async def close(self) -> None:
        for task in filter(None, (self._connecting, self._relisting)):
            task.cancel()
            await asyncio.wait([task])
        if self._session:
            await self._session.close()
            self._session = None

    async def _connect(self, *, is_first: bool) -> None:
        await run_in_thread(lambda: import_module("tools.mcp.session"))  # takes half a second
        from tools.mcp.session import McpSession
        from tools.mcp.transports import McpConnection

        if self._session:
            await self._session.close()
        session = self._session = McpSession(
            McpConnection(self._config, self._mask, self._log_folder), self._on_tools_changed
        )
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                listed = await session.list_tools()
        except TimeoutError:
            await session.close()
            self.problem = Phrase(
                "tools.mcp_silent", {"server": self.name, "seconds": CONNECT_SECONDS}
            )
        except Exception as error:
            await session.close()
            cause = brief(
                self._mask(
                    " · ".join(filter(None, [_cause(error), session.connection.last_error]))
                ),
                200,
            )
            self.problem = Phrase("tools.mcp_failed", {"server": self.name, "cause": cause})
        else:
            await self._keep(listed)  # not a later list, which a new session would not start with
            self._offer(listed)
            self.problem = None
            return
        self._session = None
        if is_first:  # a later failure is reported by the call that met it
            self._offer([])
            self._warn(self.problem)
        await self._keep([])

    async def _keep(self, listed: list[ListedTool]) -> None:
        if self._cache:
            await run_in_thread(partial(self._cache.write, listed))

    def _offer(self, listed: list[ListedTool]) -> None:
        if listed != self._listed:
            self._listed = listed
            self.tools = [tool for each in listed if (tool := self._tool(*each))]

    def _on_tools_changed(self) -> None:
        self._changes += 1
        if not self._relisting or self._relisting.done():
            self._relisting = asyncio.create_task(self._keep_listing())

    async def _keep_listing(self) -> None:
        if self.connecting:
            await asyncio.wait([self.connecting])
        while self._changes > self._changes_listed:
            await self._relist()
            await asyncio.sleep(_RELIST_SECONDS)

    async def _relist(self) -> None:
        changes = self._changes
        if self._session:
            with suppress(Exception):  # the next call finds out, and reconnects
                async with asyncio.timeout(_PROBE_SECONDS):
                    self._offer(await self._session.list_tools())
        self._changes_listed = changes

    def _tool(self, own_name: str, description: str, schema: dict[str, Any]) -> Tool | None:
        whole = f"{self.name}_{own_name}"
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", whole).strip("_")[-64:]
        if not whole.isascii():  # APIs take only ASCII, so the model reads the real name beside it
            name = f"{name[-57:] or 'tool'}_{zlib.crc32(ascii(whole).encode()) % 16**6:06x}"
            description = f"{self.name} {own_name}: {description}"
        try:
            definition = schemas.definition(name, " ".join(description.split()), schema)
        except (ValueError, RecursionError):
            self._warn(Phrase("tools.mcp_bad_schema", {"server": self.name, "tool": own_name}))
            return None
        return Tool(name, self.name, definition, partial(self._plan, own_name, definition))

    def _plan(self, name: str, definition: dict[str, Any], arguments: dict[str, Any]) -> CallPlan:
        require_arguments(definition, arguments)
        subject = f"{name} ({self.name})"
        named = {"tool": subject}

        async def run(budget: int, on_output: OutputCallback) -> ToolResult:
            session = await self._live_session()
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    text, failed = await session.call(name, arguments)
            except TimeoutError:
                raise timed_out(subject, CALL_SECONDS) from None
            except Exception as error:
                text, failed = _cause(error), True
            if self._changes > self._changes_listed:  # the model's next step must see them
                await self._relist()
            text = self._mask(text)
            return ToolResult(
                cut_middle(text, budget, CUT_NOTE) or "Done.",
                Phrase("tools.call_failed" if failed else "tools.called", named),
                "error" if failed else "ok",
                output=cut_middle(text, SHOWN_BYTES, "…"),
                last_line=brief(text, 200) if failed else "",
            )

        approval = for_call(name, self.name, arguments)
        return CallPlan(Phrase("tools.calling", named), subject, run, approval)

    async def _live_session(self) -> "McpSession":
        """Checks first, since a call that failed midway may have acted and cannot be repeated."""
        if self._session and not self.connecting:
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._session.list_tools()
                return self._session
            except Exception:
                pass
        await asyncio.wait([self.connect()])  # unlike `await`, not cancelled with the call
        if self.problem or not self._session:
            raise self._unreachable()
        return self._session

    def _unreachable(self) -> ToolError:
        content = f"The MCP server {self.name} cannot be reached."
        problem = self.problem or Phrase("tools.mcp_connecting", {"server": self.name})
        return ToolError(content, problem.key, **problem.values)


def _parameters(tool: Tool) -> dict[str, Any]:
    return dict(tool.definition["function"]["parameters"]["properties"])


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
