"""An MCP server as a source of tools: connected in the background, and again when it drops."""

import asyncio
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools import schemas
from tools.builtin.commands import SHOWN_BYTES
from tools.mcp.config import McpServerConfig
from tools.permissions.access import for_call
from tools.permissions.masking import Mask
from tools.plans import CallPlan, OutputCallback, Tool, ToolError, timed_out
from tools.registry import require_arguments
from tools.results import Phrase, ToolResult
from tools.util.text import CUT_NOTE, brief, cut_middle
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from mcp import types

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
        self.connecting = asyncio.create_task(self._connect(is_first=True))

    def report_if_late(self) -> None:
        """For when a message goes without this server's tools. Only the first time."""
        if not (self.connecting.done() or self.tools or self._was_late):
            self._was_late = True
            self._warn(Phrase("tools.mcp_late", {"server": self.name}))

    def reconnect(self) -> None:
        if self.connecting.done():
            self.connecting = asyncio.create_task(self._connect(is_first=False))

    async def close(self) -> None:
        for task in filter(None, (self.connecting, self._relisting)):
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
            self._offer(listed)
            self.problem = None
            return
        self._session = None
        if is_first:  # a later failure is reported by the call that met it
            self._warn(self.problem)

    def _offer(self, listed: list["types.Tool"]) -> None:
        made = (self._tool(t.name, t.description or "", t.input_schema) for t in listed)
        self.tools = [tool for tool in made if tool]

    def _on_tools_changed(self) -> None:
        self._changes += 1
        if not self._relisting or self._relisting.done():
            self._relisting = asyncio.create_task(self._keep_listing())

    async def _keep_listing(self) -> None:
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
        if self._session and self.connecting.done():
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._session.list_tools()
                return self._session
            except Exception:
                pass
        self.reconnect()
        await asyncio.wait(
            [self.connecting]
        )  # unlike `await`, this does not cancel it with the call
        if self.problem or not self._session:
            content = f"The MCP server {self.name} cannot be reached."
            problem = self.problem or Phrase("tools.mcp_connecting", {"server": self.name})
            raise ToolError(content, problem.key, **problem.values)
        return self._session


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
