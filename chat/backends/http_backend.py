"""The base class of the back ends: one HTTP client, and the loop that reads a stream."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property

from chat.backends.address import Address
from chat.backends.base import Chunk
from chat.backends.json_client import JsonClient
from chat.backends.stream_parser import StreamParser
from chat.text.catalogue import Problem
from tools.util.network import ip_address, is_loopback

log = logging.getLogger(__name__)

PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


class HttpBackend:
    def __init__(self, address: Address, authorization: str = "") -> None:
        self.address = address
        self._authorization = authorization

    @property
    def url(self) -> str:
        return self.address.url

    @property
    def is_local(self) -> bool:
        return is_loopback(self.address.host)

    @property
    def is_private(self) -> bool:
        if address := ip_address(host := self.address.host):
            return not address.is_global
        return "." not in host or host.endswith(PRIVATE_DOMAINS)

    @cached_property
    def http(self) -> JsonClient:
        return JsonClient(self.address, self._authorization)

    def move_to(self, address: Address) -> None:
        """For a closed back end. The key of the old address does not go along."""
        self.address, self._authorization = address, ""

    async def close(self) -> None:
        if http := vars(self).pop("http", None):
            await http.close()

    def _stream(self, path: str, parser: StreamParser) -> AsyncGenerator[Chunk, None]:
        chunks = self._chunks(path, parser)
        return _logged(path, chunks) if log.isEnabledFor(logging.DEBUG) else chunks

    async def _chunks(self, path: str, parser: StreamParser) -> AsyncGenerator[Chunk, None]:
        async with aclosing(self.http.lines(path, parser.body)) as batches:
            async for lines in batches:
                try:
                    with self._expecting_shape():
                        parser.read_all(lines)
                except Problem:
                    for chunk in parser.take():  # what came before the fault is kept
                        yield chunk
                    raise
                for chunk in parser.take():
                    yield chunk
                if parser.usage:
                    if self.address.scheme == "https":
                        await _drain(batches)
                    break
        yield parser.last()

    @contextmanager
    def _expecting_shape(self) -> Iterator[None]:
        """Reports JSON of an unexpected shape as not coming from a model server."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self.http.garbled() from None


async def _logged(path: str, chunks: AsyncGenerator[Chunk, None]) -> AsyncGenerator[Chunk, None]:
    """Logs the reply whole, as a secret that is split across chunks could not be masked."""
    seen: list[Chunk] = []
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                seen.append(chunk)
                yield chunk
    finally:
        whole = Chunk(
            "".join(chunk.content for chunk in seen),
            "".join(chunk.thinking for chunk in seen),
            tuple(call for chunk in seen for call in chunk.calls),
            seen[-1].usage if seen else None,
        )
        log.debug("reply from %s: %s", path, whole)


async def _drain(batches: AsyncIterator[list[bytes]]) -> None:
    """Reads past the last chunk, so that the next request needs no new handshake."""
    with suppress(Problem, TimeoutError):
        async with asyncio.timeout(0.1):
            async for _ in batches:
                pass
