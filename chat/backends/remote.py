"""What the two back ends share."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from chat.backends.address import Address, is_loopback
from chat.backends.base import Chunk
from chat.backends.reader import Reader
from chat.words import Problem

if TYPE_CHECKING:
    from chat.backends.link import Link


class Remote:
    def __init__(self, address: Address, authorization: str = "") -> None:
        self.address = address
        self._authorization = authorization

    @property
    def url(self) -> str:
        return self.address.url

    @property
    def is_local(self) -> bool:
        return is_loopback(self.address.host)

    @cached_property
    def link(self) -> "Link":
        from chat.backends.link import Link  # httpx is slow to import

        return Link(self.address, self._authorization)

    async def close(self) -> None:
        if link := vars(self).pop("link", None):
            await link.close()

    async def _stream(self, path: str, reader: Reader) -> AsyncGenerator[Chunk, None]:
        async with aclosing(self.link.lines(path, reader.body)) as bursts:
            async for lines in bursts:
                try:
                    with self._reading():
                        reader.read_all(lines)
                except Problem:
                    for chunk in reader.take():  # what came before the fault is kept
                        yield chunk
                    raise
                for chunk in reader.take():
                    yield chunk
                if reader.usage:
                    if self.address.scheme == "https":
                        await _drain(bursts)
                    break
        yield reader.last()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Around code that takes a reply apart, which may be JSON of some other shape."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self.link.garbled() from None


async def _drain(bursts: AsyncIterator[list[bytes]]) -> None:
    """Reads past the last chunk, so that the next request needs no new handshake."""
    with suppress(Problem, TimeoutError):
        async with asyncio.timeout(0.1):
            async for _ in bursts:
                pass
