"""The ways to reach an MCP server. Slow to import, so import it in a thread."""

import asyncio
import logging
import os
import re
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import psutil
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tools.mcp.config import McpServerConfig, inherited_variables
from tools.permissions.masking import Mask
from tools.process.processes import end_family, guard
from tools.process.tree import is_alive
from tools.util.network import origin_of, proxy_for
from tools.util.threads import run_in_thread

_MAX_LOG_BYTES = 2**20
_MARKER = "OLLARK_MCP_PROCESS"

logging.getLogger("mcp").addHandler(logging.NullHandler())  # or it logs over the chat


class McpConnection:
    """One connection to a server, which notes the HTTP status or stderr line of a failure."""

    def __init__(self, config: McpServerConfig, mask: Mask, log_folder: Path | None) -> None:
        self.last_error = ""
        self._config, self._mask, self._log_folder = config, mask, log_folder
        self._marker = os.urandom(8).hex()  # the SDK does not say which process it started
        self._process: psutil.Process | None = None
        self._guard: asyncio.Task[None] | None = None
        self._logger: threading.Thread | None = None

    def open(self) -> AbstractAsyncContextManager[Any]:
        return self._stdio() if self._config.transport == "stdio" else self._http()

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def note_status(response: httpx2.Response) -> None:
            self.last_error = f"HTTP {response.status_code}" if response.is_error else ""

        url = self._config.url
        client = await run_in_thread(
            lambda: httpx2.AsyncClient(
                headers=self._config.headers,
                timeout=httpx2.Timeout(30, read=None),
                transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(origin_of(url))),
                event_hooks={"response": [note_status]},
            )
        )
        if self._config.transport == "sse":
            async with sse_client(url, httpx_client_factory=lambda *_, **__: client) as streams:
                yield streams
            return
        transport = streamable_http_client(url, http_client=client, keep_open_on_network_error=True)
        async with client, transport as streams:
            yield streams

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        program, *arguments = self._config.command
        environment = inherited_variables() | self._config.env | {_MARKER: self._marker}
        parameters = StdioServerParameters(
            command=program, args=arguments, env=environment, cwd=self._config.cwd
        )
        reading, writing = os.pipe()
        self._logger = threading.Thread(target=self._log, args=(reading,), daemon=True)
        self._logger.start()
        with os.fdopen(writing, "w") as stderr:
            async with stdio_client(parameters, stderr) as streams:
                if process := await run_in_thread(self._find_process):
                    self._guard = asyncio.create_task(guard(process.pid))
                yield streams

    def has_exited(self) -> bool:
        """The SDK does not notice, if a child of the server still holds its output."""
        return self._process is not None and not is_alive(self._process)

    def _find_process(self) -> psutil.Process | None:
        if self._process is None and self._config.transport == "stdio":
            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    if child.environ().get(_MARKER) == self._marker:
                        self._process = child
        return self._process

    async def end_processes(self) -> None:
        """Ends a server that ignores its closed input, and whatever a server left behind."""
        process = await run_in_thread(self._find_process)
        # If it died long ago, its id may have been reused.
        if process and (process.is_running() or not psutil.pid_exists(process.pid)):
            await end_family(process.pid)
        if self._guard:
            self._guard.cancel()
        if logger := self._logger:
            await run_in_thread(lambda: logger.join(0.2))  # to get its last line of stderr

    def _log(self, descriptor: int) -> None:
        """Copies the server's stderr to its log, with secrets masked."""
        with (
            os.fdopen(descriptor, errors="replace", encoding="utf-8") as stderr,
            ExitStack() as stack,
        ):
            log, room = None, _MAX_LOG_BYTES
            if self._log_folder:
                name = re.sub(r"[^\w-]", "_", self._config.name)
                with suppress(OSError):
                    self._log_folder.mkdir(0o700, parents=True, exist_ok=True)
                    file = self._log_folder / f"mcp-{name}.log"
                    file.touch(0o600)
                    log = stack.enter_context(file.open("wb", buffering=0))
            while line := self._mask(stderr.readline(65536)):
                self.last_error = line.strip() or self.last_error
                if log and room > 0:
                    with suppress(OSError):
                        room -= log.write(line.encode())
