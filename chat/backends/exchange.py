"""A request and its reply, the same whether `plain_http` or httpx carries them."""

import ssl
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from chat.backends.base import StreamCut
from tools.util.network import Origin

CONNECT_SECONDS = 10
MAX_MEGABYTES = 32  # of one line of a stream, or of any other body


class HttpRequest(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    content: bytes | AsyncIterator[bytes]
    timeout: float | None  # the longest silence
    streams: bool  # the reply is a stream of lines


class HttpReply(NamedTuple):
    status: int
    body: AsyncIterator[bytes]
    moved_to: str = ""  # where a redirect led that turned a POST into an empty GET

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    async def read(self) -> bytes:
        return b"".join([data async for data in self.body])


class HttpError(Exception):
    """Raised from the error of the system or library, if there is one."""

    def __init__(
        self, kind: Literal["unreachable", "dropped", "silent", "garbled"], detail: str = ""
    ) -> None:
        super().__init__(detail)
        self.kind = kind


def trust_for(origin: Origin) -> ssl.SSLContext:
    """The system's certificates. For plain HTTP none, where httpx would load all for nothing."""
    if origin[0] != "https":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    import truststore  # with socksio, 9 ms that a local server is spared

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def limited(url: str, body: AsyncIterator[bytes], *, by_line: bool) -> AsyncIterator[bytes]:
    """Stops a reply that never ends before it fills memory."""
    size = 0
    async for data in body:
        newline = data.rfind(b"\n") if by_line else -1
        size = size + len(data) if newline < 0 else len(data) - newline
        if size > MAX_MEGABYTES * 10**6:
            raise StreamCut("backend.too_long", url=url, megabytes=MAX_MEGABYTES)
        yield data
