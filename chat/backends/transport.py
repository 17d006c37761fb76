"""How a request leaves this machine: by which proxy, trusting whom, and with which key."""

import ipaddress
import ssl
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import httpx

from chat.backends.address import SCHEME_PORTS, Address, Origin, ip_address, is_loopback
from chat.backends.paced import PacedTransport
from chat.words import Problem


class Transport(httpx.AsyncBaseTransport):
    """Decides afresh for each hop, so that a redirect takes along neither the key nor the route."""

    def __init__(self, address: Address, authorization: str) -> None:
        self._authorization = authorization
        self._trusted = {address.origin}
        if address.origin == ("http", address.host, 80):
            self._trusted.add(("https", address.host, 443))
        self._routes: dict[Origin, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        origin = url.scheme, url.raw_host.decode(), url.port or SCHEME_PORTS.get(url.scheme, 0)
        request.headers.pop("Authorization", None)  # the ollama package adds one for any host
        if self._authorization and origin in self._trusted:
            request.headers["Authorization"] = self._authorization
        plain = url.scheme == "http" and "Transfer-Encoding" not in request.headers
        if plain and not proxy_for(origin):
            return await PacedTransport().handle_async_request(request)
        if origin not in self._routes:
            self._routes[origin] = route(origin)
        from socksio import SOCKSError  # httpx lets it through, as when the proxy speaks HTTP

        try:
            return await self._routes[origin].handle_async_request(request)
        except SOCKSError as error:
            raise httpx.ProxyError(str(error)) from error

    async def aclose(self) -> None:
        while self._routes:
            await self._routes.popitem()[1].aclose()


def proxy_for(origin: Origin) -> str | None:
    """The proxy that the usual variables name. httpx would send loopback there too."""
    scheme, host, port = origin
    if is_loopback(host):
        return None
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}") or _is_exempt(host, proxies.get("no", "")):
        return None
    # Desktops and proxy tools also write `host:port` and `socks://`.
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"


def _is_exempt(host: str, no_proxy: str) -> bool:
    """The forms of NO_PROXY that urllib does not know: networks, `[::1]` and `*.example.com`."""
    address = ip_address(host)
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry.startswith("*") and host.endswith(entry[1:]):
            return True
        with suppress(ValueError):
            if address and address in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return False


def route(origin: Origin) -> httpx.AsyncHTTPTransport:
    """httpx's own transport, with the system's certificates and the user's proxy."""
    if origin[0] == "https":
        import truststore

        trust: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:  # httpx would load every certificate, for nothing; this one is empty
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.AsyncHTTPTransport(verify=trust, proxy=proxy_for(origin))
    except (ValueError, httpx.InvalidURL):
        raise Problem("backend.bad_proxy") from None
