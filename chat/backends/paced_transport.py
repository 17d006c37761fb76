"""An httpx transport for plain HTTP that reads a fast reply once a frame, not once a token.

httpx's own transport parses each token's framing in Python. Even when read at this pace, it makes a
streamed reply cost more CPU than llm's raw text does (`python -m tests.bench.race ollark llm`).
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress

import httptools
import httpx

FRAME_SECONDS = 0.031
READ_SIZE = 2**16
MAX_HEADER_BYTES = 10**6


class PacedTransport(httpx.AsyncBaseTransport):
    """One connection for each request, whose body must be in memory."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions["timeout"]
        host, port = request.url.raw_host.decode(), request.url.port or 80
        try:
            async with asyncio.timeout(timeouts["connect"]):
                connection = await _connect(host, port)
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from error
        reply = _PacedStream(connection, timeouts["read"])
        try:
            head = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
            head += [b"%s: %s" % header for header in request.headers.raw]
            message = b"\r\n".join([*head, b"", await request.aread()])
            with suppress(OSError):  # a server that stopped reading may still have said why
                await asyncio.get_running_loop().sock_sendall(connection, message)
            while not reply.status:
                await reply.receive()
        except BaseException:
            await reply.aclose()
            raise
        return httpx.Response(reply.status, headers=reply.headers, stream=reply)


async def _connect(host: str, port: int) -> socket.socket:
    """A bare socket, since an asyncio stream would wake for each packet by itself."""
    loop, failure = asyncio.get_running_loop(), OSError(host)
    for family, kind, _, _, place in await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        try:
            with ExitStack() as unless_connected:
                connection = unless_connected.enter_context(socket.socket(family, kind))
                connection.setblocking(False)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                await loop.sock_connect(connection, place)
                unless_connected.pop_all()
                return connection
        except OSError as error:
            failure = error
    raise failure


class _PacedStream(httpx.AsyncByteStream):
    def __init__(self, connection: socket.socket, timeout: float | None) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self._connection, self._timeout = connection, timeout
        self._loop = asyncio.get_running_loop()
        self._body: list[bytes] = []
        self._complete = False
        self._header_bytes = 0
        self.on_body = self._body.append  # httptools calls whatever is named `on_...`
        self._parser = httptools.HttpResponseParser(self)

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name.lower(), value))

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
            raise httpx.ReadTimeout(str(error)) from error
        except OSError as error:
            raise httpx.ReadError(str(error)) from error
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise httpx.DecodingError(str(error)) from error
        self._header_bytes = 0 if self._body else self._header_bytes + len(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            raise httpx.DecodingError("the headers have no end")
        if not data:
            framed = dict(self.headers).keys() & {b"content-length", b"transfer-encoding"}
            if framed or not self.status:
                raise httpx.RemoteProtocolError("the server closed the connection")
            self._complete = True

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._body or not self._complete:
            if not self._body:
                await self.receive()
                continue
            next_frame = self._loop.time() + FRAME_SECONDS
            data = b"".join(self._body)
            self._body.clear()
            yield data
            if not self._complete:
                behind = len(data) > READ_SIZE // 4
                await asyncio.sleep(0 if behind else next_frame - self._loop.time())

    async def aclose(self) -> None:
        self._connection.close()
