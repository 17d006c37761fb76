"""One live session with an MCP server. Slow to import, so import it in a thread."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import Client, types

from tools.mcp.list_cache import ListedTool
from tools.mcp.transports import McpConnection

_MAX_PAGES = 100
_EXIT_SECONDS = 0.25  # seconds for a server to exit by itself, where the SDK would wait for 2


class McpSession:
    """The SDK wants one task to open and close a connection, so a session has its own."""

    def __init__(self, connection: McpConnection, on_tools_changed: Callable[[], None]) -> None:
        self.connection, self._on_tools_changed = connection, on_tools_changed
        self._scope = anyio.CancelScope()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._owner_task = asyncio.create_task(self._keep_open())

    async def _keep_open(self) -> None:
        with self._scope:
            streams = self.connection.open()
            async with Client(streams, cache=None, message_handler=self._on_message) as client:
                self._client.set_result(client)
                with suppress(Exception):  # older versions of the protocol tell without this
                    async with client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self._on_tools_changed()
                await anyio.sleep_forever()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_tools_changed()

    async def _connected(self) -> Client:
        either: list[asyncio.Future[Any]] = [self._client, self._owner_task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._owner_task.done() and not self._owner_task.cancelled():
            self._owner_task.result()  # raises what ended it
        if self._owner_task.done() or self.connection.has_exited():
            raise ConnectionError("Connection closed")
        return self._client.result()

    async def list_tools(self) -> list[ListedTool]:
        client = await self._connected()
        tools: list[ListedTool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [ListedTool(t.name, t.description or "", t.input_schema) for t in page.tools]
            if not (cursor := page.next_cursor):
                break
        return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result as text, and whether it is an error."""
        result = await (await self._connected()).call_tool(name, arguments)
        texts, data = list(map(_text_of, result.content)), result.structured_content
        if data is not None and not _repeats(data, texts):
            texts.append(json.dumps(data, ensure_ascii=False))
        return "\n".join(filter(None, texts)), result.is_error

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.wait([self._owner_task], timeout=_EXIT_SECONDS)
        await self.connection.end_processes()
        await asyncio.wait([self._owner_task], timeout=_EXIT_SECONDS)
        self._owner_task.cancel()  # a remote server that does not answer the request to close
        await asyncio.gather(self._owner_task, return_exceptions=True)


def _repeats(data: object, texts: list[str]) -> bool:
    """Most servers send the same result both ways, some wrapped in an object of one key."""
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    values = list(map(_parsed, texts))
    return bool(texts) and any(
        form in (texts, values) or form in texts or form in values for form in forms
    )


def _parsed(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type} left out]"
