"""What the two back ends share."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from chat.backends.address import Address, is_loopback
from chat.backends.base import BadToolCall, Request
from chat.backends.faults import brief
from sessions.messages import ToolCall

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

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Around code that takes a reply apart, which may be JSON of some other shape."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self.link.garbled() from None


class Calls:
    """Makes the tool calls of one reply, each with an id that the conversation has not used."""

    def __init__(self, request: Request) -> None:
        self._used = {call.id for message in request.messages for call in message.calls}

    def make(self, id: str | None, name: str, arguments: object) -> ToolCall:
        parsed = arguments or {}
        try:
            if isinstance(parsed, str):
                parsed = json.loads(parsed.strip() or "{}", strict=False) or {}
            if not name or not isinstance(name, str) or not isinstance(parsed, dict):
                raise ValueError
        except (ValueError, RecursionError):
            raise BadToolCall(
                "backend.bad_tool_call", detail=brief(f"{name} {arguments}")
            ) from None
        if not isinstance(id, str) or not id or id in self._used:
            id = os.urandom(5).hex()[:9]  # Mistral's templates insist on nine characters
        self._used.add(id)
        return ToolCall(id, name, parsed)
