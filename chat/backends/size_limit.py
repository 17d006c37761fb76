"""Stops a reply that never ends before it fills memory."""

from collections.abc import AsyncIterator

import httpx

from chat.backends.base import StreamCut

MAX_MEGABYTES = 32  # of one line of a stream, or of any other body
READ_WHOLE = "read_whole"  # a request's extension: its reply is not a stream of lines


async def limit_size(url: str, response: httpx.Response) -> None:
    """A response hook, so that it also covers redirects and the `ollama` package's requests."""
    response.stream = _LimitedStream(url, response)
    response.headers.pop("Content-Encoding", None)  # the limit is on the decoded bytes


class _LimitedStream(httpx.AsyncByteStream):
    def __init__(self, url: str, response: httpx.Response) -> None:
        self._url = url
        self._source = httpx.Response(200, headers=response.headers, stream=response.stream)
        self._by_line = response.is_success and not response.request.extensions.get(READ_WHOLE)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._source.aiter_bytes():
            newline = data.rfind(b"\n") if self._by_line else -1
            size = size + len(data) if newline < 0 else len(data) - newline
            if size > MAX_MEGABYTES * 10**6:
                raise StreamCut("backend.too_long", url=self._url, megabytes=MAX_MEGABYTES)
            yield data

    async def aclose(self) -> None:
        await self._source.aclose()
