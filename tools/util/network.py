"""Which proxy a request goes through, if any."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

SCHEME_PORTS = {"http": 80, "https": 443}

Origin = tuple[str, str, int]  # scheme, host and port


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    if address := ip_address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def origin_of(url: str) -> Origin:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or SCHEME_PORTS.get(parts.scheme, 0)


def proxy_for(origin: Origin) -> str | None:
    """The proxy that the usual variables name. httpx would send loopback there too."""
    scheme, host, port = origin
    if is_loopback(host):
        return None
    from urllib.request import getproxies, proxy_bypass  # takes 10 ms, and loopback needs neither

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
