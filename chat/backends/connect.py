"""Chooses the back end for the settings, and the key that it may send."""

import os
from base64 import b64encode
from contextlib import suppress

from chat.backends.address import OLLAMA_CLOUD, Address, parse_address
from chat.backends.base import Backend
from chat.backends.ollama import Ollama
from chat.config.settings import Settings
from chat.text.catalogue import Problem


def connect(settings: Settings) -> Backend:
    """Cheap: nothing is sent, and no HTTP library is imported, before the first request."""
    address = parse_address(settings.host or "")
    if address.is_openai:
        from chat.backends.openai import OpenAICompatible

        return OpenAICompatible(address, authorization(address, settings))
    return Ollama(address, authorization(address, settings))


def secrets(settings: Settings) -> set[str]:
    """Every key and password for a model server, to be kept out of whatever is shown or sent."""
    found = {*settings.keys.values(), os.getenv("OLLAMA_API_KEY", "")}
    found.add(os.getenv("OLLARK_API_KEY", ""))
    for host in (settings.host or "", os.getenv("OLLAMA_HOST", "")):
        with suppress(Problem):
            user, _, password = parse_address(host).login.partition(":")
            found.add(password or user)
    return {secret.strip() for secret in found} - {""}


def authorization(address: Address, settings: Settings) -> str:
    if address.login:
        login = address.login if ":" in address.login else f"{address.login}:"
        return f"Basic {b64encode(login.encode(errors='surrogateescape')).decode()}"
    key = _key(address, settings).strip()
    if not (key.isascii() and key.isprintable()):
        raise Problem("backend.bad_key", url=address.url)
    return key and f"Bearer {key}"


def _key(address: Address, settings: Settings) -> str:
    """The key set for this very address, else for its scheme, host and port."""
    by_path = {}
    for host, key in settings.keys.items():
        # A bare name also stands for HTTPS to that name, but never the other way round.
        for spelling in (host, f"https://{host}") if "://" not in host else (host,):
            with suppress(Problem):
                if (owner := parse_address(spelling)).origin == address.origin:
                    by_path[owner.path] = key
    if by_path:
        return by_path.get(address.path) or by_path[min(by_path, key=len)]
    return os.getenv("OLLAMA_API_KEY", "") if address.origin == OLLAMA_CLOUD else ""
