"""Chooses the back end for the settings, and the key that it may send."""

import os
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace

from chat.backends.address import OLLAMA_CLOUD, Address, parse_address
from chat.backends.base import Backend
from chat.backends.ollama import Ollama
from chat.config.settings import ServerSettings, Settings
from chat.text.catalogue import Problem


def connect(settings: Settings) -> Backend:
    """Cheap: nothing is sent, and no HTTP library is imported, before the first request."""
    host = settings.host or ""
    server = settings.servers.get(host) or ServerSettings(host)
    address = replace(parse_address(server.host), kind=server.kind.removeprefix("auto"))
    if server.key_env and not server.key:
        raise Problem("servers.key_unset", name=host, variable=server.key_env)
    return _backend(address, authorization(address, settings, server.key))


def _backend(address: Address, authorization: str) -> Backend:
    if address.is_openai:
        from chat.backends.openai import OpenAICompatible

        return OpenAICompatible(address, authorization)
    return Ollama(address, authorization)


async def other_api(backend: Backend, problem: Problem) -> Backend | None:
    """Where Ollama's API was a guess and has proved absent, OpenAI's if the server has that."""
    if problem.key != "backend.wrong_server" or not isinstance(backend, Ollama):
        return None
    if not backend.address.kind:
        address = replace(backend.address, kind="openai")
        other = _backend(address, backend.http.authorization)
        with suppress(Problem):
            await other.models()
            return other
        await other.close()
    return None


def secrets(settings: Settings) -> set[str]:
    """Every key and password for a model server, to be kept out of whatever is shown or sent."""
    found = {*settings.keys.values(), os.getenv("OLLAMA_API_KEY", "")}
    found.add(os.getenv("OLLARK_API_KEY", ""))
    found.update(server.key for server in settings.servers.values())
    named = (server.host for server in settings.servers.values())
    for host in (settings.host or "", os.getenv("OLLAMA_HOST", ""), *named):
        with suppress(Problem):
            user, _, password = parse_address(host).login.partition(":")
            found.add(password or user)
    return {secret.strip() for secret in found} - {""}


def authorization(address: Address, settings: Settings, key: str = "") -> str:
    if address.login:
        login = address.login if ":" in address.login else f"{address.login}:"
        return f"Basic {b64encode(login.encode(errors='surrogateescape')).decode()}"
    key = (key or _key(address, settings)).strip()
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
