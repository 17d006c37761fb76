"""An MCP server as a source of tools: connected in the background, and again when it drops."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools import schemas
from tools.access import to_call
from tools.builtin.commands import SHOWN_BYTES
from tools.cutting import ASK_FOR_LESS, both_ends, brief
from tools.masking import Mask
from tools.mcp_config import ServerConfig
from tools.plans import Failure, Plan, Stream, Tool
from tools.registry import require
from tools.results import Phrase, ToolResult
from tools.threads import off_loop

if TYPE_CHECKING:
    from tools.mcp_session import Session

CONNECT_SECONDS = 60  # a first `npx` downloads the server
CALL_SECONDS = 300
_PROBE_SECONDS = 10


class Server:
    def __init__(
        self,
        config: ServerConfig,
        mask: Mask,
        log_folder: Path | None,
        warn: Callable[[Phrase], None],
    ) -> None:
        self.name = config.name
        self.tools: list[Tool] = []
        self.problem: Phrase | None = Phrase("tools.mcp_connecting", {"server": self.name})
        self._config, self._mask, self._log_folder, self._warn = config, mask, log_folder, warn
        self._session: Session | None = None
        self.connecting = asyncio.create_task(self._connect(is_first=True))

    def reconnect(self) -> None:
        if self.connecting.done():
            self.connecting = asyncio.create_task(self._connect(is_first=False))

    async def close(self) -> None:
        self.connecting.cancel()
        await asyncio.wait([self.connecting])
        if self._session:
            await self._session.close()
            self._session = None

    async def _connect(self, *, is_first: bool) -> None:
        await off_loop(lambda: import_module(".mcp_session", __package__))  # takes half a second
        from tools.mcp_session import Session
        from tools.mcp_transports import Link

        if self._session:
            await self._session.close()
        session = self._session = Session(Link(self._config, self._mask, self._log_folder))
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
                self._mask(" · ".join(filter(None, [_cause(error), session.link.clue]))), 200
            )
            self.problem = Phrase("tools.mcp_failed", {"server": self.name, "cause": cause})
        else:
            made = (self._tool(t.name, t.description or "", t.input_schema) for t in listed)
            self.tools, self.problem = [tool for tool in made if tool], None
            return
        self._session = None
        if is_first:  # later, the failed call says it
            self._warn(self.problem)

    def _tool(self, own_name: str, description: str, schema: dict[str, Any]) -> Tool | None:
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", f"{self.name}_{own_name}").strip("_")[-64:]
        try:
            definition = schemas.definition(name, " ".join(description.split()), schema)
        except (ValueError, RecursionError):
            self._warn(Phrase("tools.mcp_bad_schema", {"server": self.name, "tool": own_name}))
            return None
        return Tool(name, self.name, definition, partial(self._plan, own_name, definition))

    def _plan(self, name: str, definition: dict[str, Any], arguments: dict[str, Any]) -> Plan:
        require(definition, arguments)
        subject = f"{name} ({self.name})"
        named = {"tool": subject}

        async def run(budget: int, stream: Stream) -> ToolResult:
            session = await self._live_session()
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    text, failed = await session.call(name, arguments)
            except TimeoutError:
                raise Failure(
                    f"No answer in {CALL_SECONDS} s.",
                    "tools.timed_out",
                    command=subject,
                    seconds=CALL_SECONDS,
                ) from None
            except Exception as error:
                text, failed = _cause(error), True
            text = self._mask(text)
            return ToolResult(
                both_ends(text, budget, ASK_FOR_LESS) or "Done.",
                Phrase("tools.call_failed" if failed else "tools.called", named),
                "error" if failed else "ok",
                output=both_ends(text, SHOWN_BYTES, "…"),
                last_line=brief(text, 200) if failed else "",
            )

        need = to_call(name, self.name, arguments)
        return Plan(Phrase("tools.calling", named), subject, run, need)

    async def _live_session(self) -> "Session":
        """Checks first, since a call that failed midway may have acted and cannot be repeated."""
        if self._session and self.connecting.done():
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._session.list_tools()
                return self._session
            except Exception:
                pass
        self.reconnect()
        await asyncio.wait([self.connecting])  # which outlives a cancelled call
        if self.problem or not self._session:
            content = f"The MCP server {self.name} cannot be reached."
            problem = self.problem or Phrase("tools.mcp_connecting", {"server": self.name})
            raise Failure(content, problem.key, **problem.values)
        return self._session


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
