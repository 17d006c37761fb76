"""How a request leaves this machine: by which proxy, trusting whom, and with which key."""

import httpx

from chat.backends.address import Address
from chat.backends.exchange import trust_for
from chat.text.catalogue import Problem
from tools.util.network import Origin, origin_of, proxy_for


class Transport(httpx.AsyncBaseTransport):
    """Decides afresh for each hop, so that a redirect takes along neither the key nor the route."""

    def __init__(self, address: Address, authorization: str) -> None:
        self._authorization = authorization
        self._trusted = {address.origin}
        if address.origin == ("http", address.host, 80):
            self._trusted.add(("https", address.host, 443))
        self._routes: dict[Origin, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        origin = origin_of(str(request.url))
        request.headers.pop("Authorization", None)  # the ollama package adds one for any host
        if self._authorization and origin in self._trusted:
            request.headers["Authorization"] = self._authorization
        if origin not in self._routes:
            self._routes[origin] = _route(origin)
        from socksio import SOCKSError  # httpx lets it through, as when the proxy speaks HTTP

        try:
            return await self._routes[origin].handle_async_request(request)
        except SOCKSError as error:
            raise httpx.ProxyError(str(error)) from error

    async def aclose(self) -> None:
        while self._routes:
            await self._routes.popitem()[1].aclose()


def _route(origin: Origin) -> httpx.AsyncHTTPTransport:
    """httpx's own transport, with the system's certificates and the user's proxy."""
    try:
        return httpx.AsyncHTTPTransport(verify=trust_for(origin), proxy=proxy_for(origin))
    except (ValueError, httpx.InvalidURL):
        raise Problem("backend.bad_proxy") from None
