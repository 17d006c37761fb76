"""One live session with an MCP server. Slow to import, so import it in a thread."""

import asyncio
import json
from typing import Any

import anyio
from mcp import Client, types

from tools.mcp.transports import McpConnection

_MAX_PAGES = 100
_EXIT_SECONDS = 0.25  # seconds for a server to exit by itself, where the SDK would wait for 2


class McpSession:
    """The SDK wants one task to open and close a connection, so a session has its own."""

    def __init__(self, connection: McpConnection) -> None:
        self.connection = connection
        self._scope = anyio.CancelScope()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._owner_task = asyncio.create_task(self._keep_open())

    async def _keep_open(self) -> None:
        with self._scope:
            async with Client(self.connection.open(), cache=None) as client:
                self._client.set_result(client)
                await anyio.sleep_forever()

    async def _connected(self) -> Client:
        either: list[asyncio.Future[Any]] = [self._client, self._owner_task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._owner_task.done() and not self._owner_task.cancelled():
            self._owner_task.result()  # raises what ended it
        if self._owner_task.done() or self.connection.has_exited():
            raise ConnectionError("Connection closed")
        return self._client.result()

    async def list_tools(self) -> list[types.Tool]:
        client = await self._connected()
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result as text, and whether it is an error."""
        result = await (await self._connected()).call_tool(name, arguments)
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return text, result.is_error

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.wait([self._owner_task], timeout=_EXIT_SECONDS)
        await self.connection.end_processes()
        await asyncio.wait([self._owner_task], timeout=_EXIT_SECONDS)
        self._owner_task.cancel()  # a remote server that does not answer the request to close
        await asyncio.gather(self._owner_task, return_exceptions=True)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type} left out]"
