"""Reads mcp.json, in the forms that other clients write."""

import io
import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jsonc  # type: ignore[import-untyped]  # editors allow comments and trailing commas

from tools.files.text_files import MAX_SETTINGS_BYTES, Unreadable, read_text
from tools.permissions.masking import MIN_DISTINCT_LENGTH
from tools.results import Phrase
from tools.util.patterns import lazy_compile

_CLOSED = lazy_compile(r'(?:[^"/]++|"(?:[^"\\\n]|\\.)*+"|//.*+|/\*(?s:.*?)\*/)*+')
_VARIABLE = lazy_compile(r"\$\{(?:env:)?((?:input:)?[^{}:]++)(?::-([^}]{0,2000}+))?\}")
_WORKING_FOLDER = lazy_compile(r"\$\{(?:env:)?(?:workspaceFolder|PWD)[:}]")
_SECRET_NAME = lazy_compile("key|token|secret|passw|auth|cookie", re.IGNORECASE)
_CLEAR_SECRET_NAME = lazy_compile("(key|token|secret|passw(or)?d)$", re.IGNORECASE)
# What a server needs to reach the network, a package mirror and the screen. Never a key.
_INHERITED = lazy_compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs"
    r"|node_use_(env_proxy|system_ca)|npm_config_(registry|cafile)|goproxy|hf_endpoint"
    r"|(pip|uv)_(extra_)?index_url|pip_(cert|trusted_host)|playwright_download_host"
    r"|uv_(index|default_index|native_tls|system_certs|python_install_mirror)"
    r"|(wayland_)?display|xauthority|dbus_session_bus_address|xdg_\w+|lang|lc_\w+|tz|tmpdir",
    re.IGNORECASE,
)


def inherited_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}


@dataclass(frozen=True, slots=True, repr=False)  # no repr: most fields may hold a secret
class McpServerConfig:
    name: str
    transport: Literal["stdio", "http", "sse"]
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        query = re.findall(r"[?&]([^=&]+)=([^&#]+)", self.url)
        words = [part for word in self.command[1:] for part in word.split("=", 1)]
        flags = [(name, value) for name, value in pairwise(words) if _is_flag(name, value)]
        named = [*self.env.items(), *self.headers.items(), *query, *flags]
        values = [value for name, value in named if _is_secret(name, value)]
        for text in (self.url, *self.command, *self.env.values(), *inherited_variables().values()):
            values += re.findall(r"://[^/:@]*:([^/@]+)@", text)  # a password in an address
        return [re.sub(r"(?i)^(bearer|basic|token) ", "", value) for value in values]


def _is_secret(name: str, value: str) -> bool:
    """A short value needs a clear name: MAX_TOKENS=4096 and AUTH=off are settings."""
    is_short = len(value) < MIN_DISTINCT_LENGTH
    return bool((_CLEAR_SECRET_NAME if is_short else _SECRET_NAME).search(name))


def _is_flag(name: str, value: str) -> bool:
    """As in `--api-key VALUE`, or docker's `-e API_KEY=VALUE`."""
    return bool(re.fullmatch(r"--[\w-]+|[A-Z_]+", name)) and not value.startswith("-")


class ConfigError(Exception):
    def __init__(self, key: str, /, **values: str | int) -> None:
        self.key, self.values = key, values


def read_entries(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text, and each server's entry as it is written."""
    try:
        text = read_text(path, limit=MAX_SETTINGS_BYTES) if os.path.lexists(path) else ""
        if (closed := _CLOSED.match(text)) and closed.end() < len(text):  # jsonc would be quadratic
            raise json.JSONDecodeError("Unfinished string or comment", text, closed.end())
        document = jsonc.loads(text.rstrip() or "{}")
    except Unreadable as error:
        raise ConfigError(error.key, **error.values) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError("tools.mcp_not_json", file=str(path), cause=str(error)) from None
    top = by_plain_key(document)
    entries = top.get("mcpservers", top.get("servers", {} if document == {} else None))
    if not isinstance(entries, dict):
        raise ConfigError("tools.mcp_no_servers", file=str(path))
    return text, entries


def is_off(fields: dict[str, Any]) -> bool:
    return _is(fields.get("disabled"), "true") or _is(fields.get("enabled"), "false")


def read_servers(path: Path, working_folder: Path) -> tuple[list[McpServerConfig], list[Phrase]]:
    """The servers that are switched on, and a warning for each entry that cannot be used."""
    try:
        entries = read_entries(path)[1]
    except ConfigError as error:
        return [], [Phrase(error.key, error.values)]
    variables = {
        **os.environ,
        "workspaceFolder": str(working_folder.absolute()),
        "userHome": str(Path.home()),
    }
    servers, problems = [], []
    for name, entry in entries.items():
        fields = by_plain_key(entry)
        if is_off(fields):
            continue
        try:
            servers.append(_server(name, _Entry(fields, variables), path.absolute().parent))
        except ConfigError as error:
            problems.append(Phrase(error.key, {"file": str(path), "server": name, **error.values}))
    return servers, problems


def by_plain_key(table: object) -> dict[str, Any]:
    """mcpServers, mcp_servers and MCPServers are one key."""
    items = table.items() if isinstance(table, dict) else ()
    return {re.sub(r"[\s_-]", "", key).lower(): value for key, value in items if value is not None}


def _is(value: object, word: str) -> bool:
    return str(value).strip().lower() == word


class _Entry(NamedTuple):
    fields: dict[str, Any]
    variables: dict[str, str]

    def text(self, key: str) -> str:
        return self._expand(key, self.fields.get(key, "")).strip()

    def words(self, key: str) -> list[str]:
        value = self.fields.get(key, [])
        if isinstance(value, str):
            try:
                value = shlex.split(value, posix=os.name != "nt")
            except ValueError:
                value = None
        if not isinstance(value, list):
            raise ConfigError("tools.mcp_bad_field", field=key)
        return [self._expand(key, word) for word in value]

    def table(self, key: str) -> dict[str, str]:
        if not isinstance(value := self.fields.get(key, {}), dict):
            raise ConfigError("tools.mcp_bad_field", field=key)
        return {name: self._expand(key, text) for name, text in value.items() if text is not None}

    def _expand(self, key: str, value: object) -> str:
        if not isinstance(value, str | int | float):
            raise ConfigError("tools.mcp_bad_field", field=key)
        return _VARIABLE.sub(self._value_of, value) if isinstance(value, str) else json.dumps(value)

    def _value_of(self, match: re.Match[str]) -> str:
        value: str | None = self.variables.get(match[1]) or match[2]
        if value is None and match[1] not in self.variables:
            raise ConfigError("tools.mcp_unset", variable=match[1])
        return value or ""


def _server(name: str, entry: _Entry, folder: Path) -> McpServerConfig:
    kind = (entry.text("type") or entry.text("transport") or entry.text("transporttype")).lower()
    url = entry.text("url") or entry.text("serverurl") or entry.text("httpurl")
    if url and kind != "stdio":
        if not url.lower().startswith(("http://", "https://")):
            raise ConfigError("tools.mcp_bad_field", field="url")
        is_sse = kind == "sse" or (not kind and url.partition("?")[0].endswith("/sse"))
        # A header copied from a web page may hold a no-break space.
        headers = {k.strip(): " ".join(v.split()) for k, v in entry.table("headers").items()}
        return McpServerConfig(name, "sse" if is_sse else "http", url=url, headers=headers)
    program = entry.text("command") if isinstance(entry.fields.get("command"), str) else ""
    # One string may be a path with spaces, or a whole command line.
    is_path = program and ("args" in entry.fields or shutil.which(_expand_home(program)))
    command = ([program] if is_path else entry.words("command")) + entry.words("args")
    if not entry.fields.get("command") or not command:
        raise ConfigError("tools.mcp_no_command")
    return McpServerConfig(
        name,
        "stdio",
        tuple(map(_expand_home, command)),
        _env_file(entry, folder) | {k: _expand_home(v) for k, v in entry.table("env").items()},
        # Not the working folder, where `python -m` and `npx` could load untrusted code.
        folder / _expand_home(entry.text("cwd")),
    )


def _env_file(entry: _Entry, folder: Path) -> dict[str, str]:
    if not (name := entry.text("envfile")):
        return {}
    # A cloned repository could then set NODE_OPTIONS or PATH, and so run its own code.
    if _WORKING_FOLDER.search(str(entry.fields["envfile"])):
        raise ConfigError("tools.mcp_env_file_here")
    from dotenv.parser import parse_stream

    try:
        text = read_text(folder / _expand_home(name), limit=MAX_SETTINGS_BYTES)
    except Unreadable as error:
        if error.key == "tools.too_large":
            raise ConfigError(error.key, **error.values) from None
        raise ConfigError("tools.mcp_no_env_file", path=name) from None
    lines = list(parse_stream(io.StringIO(text)))
    for line in lines:
        if line.error or "\0" in line.original.string or "=" in (line.key or ""):
            raise ConfigError("tools.mcp_bad_env_line", path=name, line=line.original.line)
    return {line.key: line.value for line in lines if line.key and line.value is not None}


def _expand_home(word: str) -> str:
    return str(Path.home() / word[2:]) if word == "~" or word.startswith("~/") else word
