"""A server's address, read as Ollama reads `OLLAMA_HOST`."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from chat.text.catalogue import Problem
from chat.text.escaping import one_line
from tools.util.network import SCHEME_PORTS, Origin, ip_address

DEFAULT_PORT = 11434
OLLAMA_CLOUD = ("https", "ollama.com", 443)

_FORM = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9]*)://)?(?:(?P<login>.*)@)?(?P<place>[^/]*)(?P<path>.*)",
    re.IGNORECASE | re.DOTALL,
)
_PLACE = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<name>[\w.-]*))(?::(?P<port>[0-9]{0,5}))?")
_OPENAI_PATH = re.compile(r"/(v[0-9]+[a-z0-9]*|openai)$")  # /v1, /api/paas/v4, /v1beta/openai


@dataclass(frozen=True, slots=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str = ""
    login: str = field(default="", repr=False)  # user:password
    kind: str = ""  # "ollama" or "openai", where that is known and not just told from the path

    @property
    def origin(self) -> Origin:
        return self.scheme, self.host, self.port

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == 443 and self.scheme == "https" else f":{self.port}"
        return f"{self.scheme}://{host}{port}{self.path}"

    @property
    def root(self) -> str:
        """What the paths of either API start from."""
        return self.url.removesuffix("/v1") if self.is_openai else self.url

    @property
    def is_openai(self) -> bool:
        return self.kind == "openai" if self.kind else bool(_OPENAI_PATH.search(self.path))

    @property
    def openai_prefix(self) -> str:
        """What stands between `root` and the paths of OpenAI's API."""
        return "/v1" if self.path.endswith("/v1") or not _OPENAI_PATH.search(self.path) else ""


def parse_address(text: str) -> Address:
    form = _FORM.fullmatch(text.strip().strip("\"'").strip())
    assert form  # every part is optional
    scheme, place, path = (form["scheme"] or "").lower(), form["place"].lower(), form["path"]
    if not scheme and place == "ollama.com":
        scheme = "https"
    try:
        host, port = _host_and_port(place)
        if (scheme and scheme not in SCHEME_PORTS) or re.search(r"[\x00-\x20\x7f?#]", path):
            raise ValueError
    except ValueError:
        # A login or a query may be a secret.
        shown = f"{scheme}://" * bool(scheme) + (place + path).partition("?")[0]
        raise Problem("backend.bad_host", host=one_line(shown)) from None
    port = port or SCHEME_PORTS.get(scheme, DEFAULT_PORT)
    path = path.rstrip("/").removesuffix("/chat/completions")  # as providers' examples give it
    return Address(scheme or "http", host, port, path, unquote(form["login"] or ""))


def _host_and_port(place: str) -> tuple[str, int | None]:
    parts = _PLACE.fullmatch(f"[{place}]" if ":" in place and ip_address(place) else place)
    if not parts:
        raise ValueError
    port = int(parts["port"]) if parts["port"] else None
    if port is not None and not 0 < port < 65536:
        raise ValueError
    name = parts["ipv6"] or parts["name"] or "0.0.0.0"
    if not parts["ipv6"] and not re.fullmatch(r"[0-9.]+", name):
        return name if name.isascii() else name.encode("idna").decode(), port
    address = ipaddress.ip_address(name)
    if address.is_unspecified:  # where a server listens; Windows cannot dial it
        return "127.0.0.1" if address.version == 4 else "::1", port
    return str(address), port
