"""Plain HTTP straight to a server, which reads a fast reply once a frame, not once a token.

httpx takes a fifth of a one-shot run to import, and parses each token's framing in Python. Even
when read at this pace, it makes a streamed reply cost more CPU than llm's raw text does
(`python -m tests.bench.race ollark llm`).
"""

import asyncio
import socket
from asyncio.staggered import staggered_race
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, cast
from urllib.parse import quote, urlsplit

import httptools

from chat.backends.address import Address
from chat.backends.exchange import CONNECT_SECONDS, HttpError, HttpReply, HttpRequest, limited

FRAME_SECONDS = 0.031
NEXT_ADDRESS_SECONDS = 0.25  # a name's IPv6 address may be silent where its IPv4 one answers
READ_SIZE = 2**16
MAX_HEADER_BYTES = 10**6


class NotPlain(Exception):
    """The server redirects, compresses or sets a cookie, which takes a full HTTP client."""


@asynccontextmanager
async def send(
    address: Address, authorization: str, request: HttpRequest
) -> AsyncIterator[HttpReply]:
    """One connection for each request, whose body must be in memory."""
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            connection = await _connect(address.host, address.port)
    except OSError as error:
        raise HttpError("unreachable") from error
    with connection:
        message = _message(address, authorization, request)
        with suppress(OSError):  # a server that stopped reading may still have said why
            await asyncio.get_running_loop().sock_sendall(connection, message)
        reader = _Reader(connection, request.timeout)
        while not reader.status:
            await reader.receive()
        is_compressed = reader.headers.get(b"content-encoding", b"identity") != b"identity"
        if 300 <= reader.status < 400 or is_compressed or b"set-cookie" in reader.headers:
            raise NotPlain
        by_line = request.streams and reader.status < 300
        body = reader.body(FRAME_SECONDS if by_line else 0)
        yield HttpReply(reader.status, limited(address.url, body, by_line=by_line))


def _message(address: Address, authorization: str, request: HttpRequest) -> bytes:
    assert isinstance(request.content, bytes)
    url = urlsplit(address.root + request.path)
    target = quote(url.path, "%/:@!$&'()*+,;=", errors="surrogateescape")
    headers = {"Host": url.netloc.removesuffix(":80"), "Accept": "*/*", **request.headers}
    if authorization:
        headers["Authorization"] = authorization
    if request.method != "GET":
        headers["Content-Length"] = str(len(request.content))
    head = [f"{request.method} {target}{url.query and '?'}{url.query} HTTP/1.1"]
    head += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*head, "", ""]).encode() + request.content


async def _connect(host: str, port: int) -> socket.socket:
    """A bare socket, since an asyncio stream would wake for each packet by itself."""
    loop = asyncio.get_running_loop()

    async def dial(family: int, place: tuple[Any, ...]) -> socket.socket:
        with ExitStack() as unless_connected:
            connection = unless_connected.enter_context(socket.socket(family))
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            await loop.sock_connect(connection, place)
            unless_connected.pop_all()
            return connection

    places = await loop.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
    attempts = (partial(dial, family, place) for family, _, _, _, place in places)
    connection, _, failures = await staggered_race(attempts, NEXT_ADDRESS_SECONDS)
    if connection is None:
        raise next(filter(None, reversed(failures)), OSError(host))
    return cast(socket.socket, connection)


class _Reader:
    def __init__(self, connection: socket.socket, timeout: float | None) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self._connection, self._timeout = connection, timeout
        self._loop = asyncio.get_running_loop()
        self._body: list[bytes] = []
        self._complete = False
        self._header_bytes = 0
        self.on_body = self._body.append  # httptools calls whatever is named `on_...`
        self._parser = httptools.HttpResponseParser(self)

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status

    def on_message_complete(self) -> None:
        self._complete = bool(self.status)

    async def receive(self) -> None:
        try:
            reading = self._loop.sock_recv(self._connection, READ_SIZE)
            data = await (asyncio.wait_for(reading, self._timeout) if self._timeout else reading)
            self._parser.feed_data(data)
        except TimeoutError as error:
            raise HttpError("silent") from error
        except OSError as error:
            raise HttpError("dropped") from error
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not self._complete:  # what follows a whole reply is no part of it
                raise HttpError("garbled") from error
        self._header_bytes = 0 if self._body else self._header_bytes + len(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            raise HttpError("garbled")
        if not data:
            if not self.status or self.headers.keys() & {b"content-length", b"transfer-encoding"}:
                raise HttpError("dropped", "the server closed the connection")
            self._complete = True

    async def body(self, frame: float) -> AsyncIterator[bytes]:
        """No pause is longer than the body has lasted, so a quick reply waits out no frame."""
        began = None
        while self._body or not self._complete:
            if not self._body:
                await self.receive()
                continue
            now = self._loop.time()
            began = began or now
            next_frame = now + min(frame, now - began)
            data = b"".join(self._body)
            self._body.clear()
            yield data
            if not self._complete:
                behind = len(data) > READ_SIZE // 4
                await asyncio.sleep(0 if behind else next_frame - self._loop.time())
