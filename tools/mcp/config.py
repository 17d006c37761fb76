"""Reads mcp.json, in the forms that other clients write."""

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

from tools.files.text_files import Unreadable, read_text
from tools.permissions.masking import MIN_DISTINCT_LENGTH
from tools.results import Phrase
from tools.util.patterns import lazy_compile

_VARIABLE = lazy_compile(r"\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}")
_SECRET_NAME = lazy_compile("key|token|secret|passw|auth|cookie", re.IGNORECASE)
_CLEAR_SECRET_NAME = lazy_compile("(key|token|secret|passw(or)?d)$", re.IGNORECASE)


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
        for text in (self.url, *self.command, *self.env.values()):
            values += re.findall(r"://[^/:@]*:([^/@]+)@", text)  # a password in an address
        return [re.sub(r"(?i)^(bearer|basic|token) ", "", value) for value in values]


def _is_secret(name: str, value: str) -> bool:
    """A short value needs a clear name: MAX_TOKENS=4096 and AUTH=off are settings."""
    is_short = len(value) < MIN_DISTINCT_LENGTH
    return bool((_CLEAR_SECRET_NAME if is_short else _SECRET_NAME).search(name))


def _is_flag(name: str, value: str) -> bool:
    """As in `--api-key VALUE`, or docker's `-e API_KEY=VALUE`."""
    return bool(re.fullmatch(r"--[\w-]+|[A-Z_]+", name)) and not value.startswith("-")


class _InvalidEntry(Exception):
    def __init__(self, key: str, /, **values: str) -> None:
        self.key, self.values = key, values


def read_servers(path: Path, working_folder: Path) -> tuple[list[McpServerConfig], list[Phrase]]:
    """The servers that are switched on, and a warning for each entry that cannot be used."""
    if not os.path.lexists(path):
        return [], []
    file = {"file": str(path)}
    try:
        document = jsonc.loads(read_text(path).rstrip() or "{}")
    except Unreadable as error:
        return [], [Phrase(error.key, error.values)]
    except (ValueError, RecursionError) as error:
        return [], [Phrase("tools.mcp_not_json", {**file, "cause": str(error)})]
    top = _by_plain_key(document)
    entries = top.get("mcpservers", top.get("servers", None if document else {}))
    if not isinstance(entries, dict):
        return [], [Phrase("tools.mcp_no_servers", file)]
    variables = {
        **os.environ,
        "workspaceFolder": str(working_folder.absolute()),
        "userHome": str(Path.home()),
    }
    servers, problems = [], []
    for name, entry in entries.items():
        fields = _by_plain_key(entry)
        if _is(fields.get("disabled"), "true") or _is(fields.get("enabled"), "false"):
            continue
        try:
            servers.append(_server(name, _Entry(fields, variables), path.absolute().parent))
        except _InvalidEntry as error:
            problems.append(Phrase(error.key, {**file, "server": name, **error.values}))
    return servers, problems


def _by_plain_key(table: object) -> dict[str, Any]:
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
            raise _InvalidEntry("tools.mcp_bad_field", field=key)
        return [self._expand(key, word) for word in value]

    def table(self, key: str) -> dict[str, str]:
        if not isinstance(value := self.fields.get(key, {}), dict):
            raise _InvalidEntry("tools.mcp_bad_field", field=key)
        return {name: self._expand(key, text) for name, text in value.items() if text is not None}

    def _expand(self, key: str, value: object) -> str:
        if not isinstance(value, str | int | float):
            raise _InvalidEntry("tools.mcp_bad_field", field=key)
        return _VARIABLE.sub(self._value_of, value) if isinstance(value, str) else json.dumps(value)

    def _value_of(self, match: re.Match[str]) -> str:
        value: str | None = self.variables.get(match[1]) or match[2]
        if value is None and match[1] not in self.variables:
            raise _InvalidEntry("tools.mcp_unset", variable=match[1])
        return value or ""


def _server(name: str, entry: _Entry, folder: Path) -> McpServerConfig:
    kind = (entry.text("type") or entry.text("transport") or entry.text("transporttype")).lower()
    url = entry.text("url") or entry.text("serverurl") or entry.text("httpurl")
    if url and kind != "stdio":
        if not url.lower().startswith(("http://", "https://")):
            raise _InvalidEntry("tools.mcp_bad_field", field="url")
        is_sse = kind == "sse" or (not kind and url.partition("?")[0].endswith("/sse"))
        # A header copied from a web page may hold a no-break space.
        headers = {k.strip(): " ".join(v.split()) for k, v in entry.table("headers").items()}
        return McpServerConfig(name, "sse" if is_sse else "http", url=url, headers=headers)
    program = entry.text("command") if isinstance(entry.fields.get("command"), str) else ""
    # One string may be a path with spaces, or a whole command line.
    is_path = program and ("args" in entry.fields or shutil.which(_expand_home(program)))
    command = ([program] if is_path else entry.words("command")) + entry.words("args")
    if not entry.fields.get("command") or not command:
        raise _InvalidEntry("tools.mcp_no_command")
    return McpServerConfig(
        name,
        "stdio",
        tuple(map(_expand_home, command)),
        entry.table("env"),
        # Not the working folder, where `python -m` and `npx` could load untrusted code.
        folder / _expand_home(entry.text("cwd")),
    )


def _expand_home(word: str) -> str:
    return str(Path.home() / word[2:]) if word == "~" or word.startswith("~/") else word
