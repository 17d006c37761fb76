"""What httpx carries: HTTPS, proxies, redirects, uploads and the `ollama` package's."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import httpx

from chat.backends.address import Address
from chat.backends.exchange import CONNECT_SECONDS, HttpError, HttpReply, HttpRequest, limited
from chat.backends.transport import Transport

READ_WHOLE = "read_whole"  # a request's extension: its reply is not a stream of lines


class HttpxClient:
    def __init__(self, address: Address, authorization: str) -> None:
        self._root = address.root
        options = client_options(address, authorization)
        self._client = httpx.AsyncClient(follow_redirects=True, trust_env=False, **options)

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpReply]:
        try:
            async with self._client.stream(
                request.method,
                self._root + request.path,
                headers=request.headers,
                content=request.content,
                timeout=httpx.Timeout(request.timeout, connect=CONNECT_SECONDS),
                extensions={READ_WHOLE: not request.streams},
            ) as reply:
                is_moved = reply.request.method != request.method
                target = str(reply.url.copy_with(query=None, userinfo=b"")) if is_moved else ""
                yield HttpReply(reply.status_code, reply.aiter_bytes(), target)
        except (httpx.HTTPError, httpx.InvalidURL, httpx.StreamError, ssl.SSLError) as error:
            raise as_http_error(error) from error

    async def close(self) -> None:
        await self._client.aclose()


def client_options(address: Address, authorization: str) -> dict[str, Any]:
    """For any httpx client of a model server."""
    return {
        "transport": Transport(address, authorization),
        "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS),
        "event_hooks": {"response": [partial(_limit_size, address.url)]},
    }


def as_http_error(error: Exception) -> HttpError:
    match error:
        case httpx.DecodingError():
            failure = HttpError("garbled")
        case httpx.ReadTimeout():
            failure = HttpError("silent")
        case httpx.ReadError() | httpx.WriteError() | httpx.RemoteProtocolError():
            failure = HttpError("dropped")
        case ssl.SSLError():  # httpx lets it through once the handshake is over
            failure = HttpError("dropped")
        case _:
            failure = HttpError("unreachable")
    failure.__cause__ = error
    return failure


async def _limit_size(url: str, response: httpx.Response) -> None:
    """A response hook, so that it also covers redirects and the `ollama` package's requests."""
    response.stream = _LimitedStream(url, response)
    response.headers.pop("Content-Encoding", None)  # the limit is on the decoded bytes


class _LimitedStream(httpx.AsyncByteStream):
    def __init__(self, url: str, response: httpx.Response) -> None:
        self._url = url
        self._source = httpx.Response(200, headers=response.headers, stream=response.stream)
        self._by_line = response.is_success and not response.request.extensions.get(READ_WHOLE)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in limited(self._url, self._source.aiter_bytes(), by_line=self._by_line):
            yield data

    async def aclose(self) -> None:
        await self._source.aclose()
