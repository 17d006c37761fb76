"""Reading `config.toml`. Only imported when there is one."""

import re
import tomllib
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from chat.config.options import OPTIONS, read_option, read_think, suggestion
from chat.config.settings import FeishuSettings, ServerSettings, Settings, TypoSettings
from chat.text.catalogue import Problem, tr
from chat.text.language import read_language
from tools.files.text_files import MAX_SETTINGS_BYTES, Unreadable, read_text
from tools.util.search_service import SearchService

TABLES = {
    "": Settings,
    "typos.": TypoSettings,
    "feishu.": FeishuSettings,
    "web_search.": SearchService,
}
KEYS = [prefix + field.name for prefix, table in TABLES.items() for field in fields(table)]
KEYS += [f"options.{name}" for name in OPTIONS]
_NESTED = ("typos", "feishu", "web_search", "options")
FREE_TABLES = ("keys", "typos.fixes")  # their keys are the user's own
_WORDS = ("warm", "reasoning", "steps", "editing", "notify", "memory", "service")  # in any case
_KINDS = {
    "bool": "settings_file.a_switch",
    "int": "settings_file.an_integer",
    "float": "settings_file.a_number",
    "string": "settings_file.a_text",
    "path": "settings_file.a_text",
    "tuple": "settings_file.a_list",
}
_DURATION = re.compile(r"-?(?:[0-9]+|(?:[0-9]+(?:\.[0-9]+)?(?:ms|s|m|h))+)")


def read_settings_file(path: Path, text: str | None = None) -> Settings:
    """With `text`, as if the file held that."""
    try:
        text = read_text(path, limit=MAX_SETTINGS_BYTES) if text is None else text
        table = _tidy(path, tomllib.loads(text))
    except Unreadable as error:
        raise Problem("settings.bad_file", file=path, cause=tr(error)) from None
    except (ValueError, RecursionError) as error:
        raise Problem("settings_file.not_toml", file=path, cause=error) from None
    try:
        settings: Settings = _exactly(Settings, table)
    except TypeError:
        return _validated(path, table)
    return settings


def _exactly(kind: Any, value: Any) -> Any:
    """Raises `TypeError` unless `value` is a `kind` as written, which spares pydantic's 0.1 s."""
    origin, inner = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type) and type(value) is dict:
        kinds = {field.name: field.type for field in fields(kind)}
        return kind(**{key: _exactly(kinds.get(key), each) for key, each in value.items()})
    if origin in (Union, UnionType):
        for choice in inner:
            with suppress(TypeError):
                return _exactly(choice, value)
    if origin is dict and inner[0] is str and type(value) is dict:
        return {key: _exactly(inner[1], each) for key, each in value.items()}
    if origin is tuple and inner[1:] == (...,) and type(value) is list:
        return tuple(_exactly(inner[0], each) for each in value)
    if kind is float and type(value) is int:
        return float(value)
    if kind in (Any, type(value)) or (origin is Literal and type(value) is str and value in inner):
        return value
    raise TypeError


def _validated(path: Path, table: dict[str, Any]) -> Settings:
    """Converts a value such as "yes", or names the fault."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(table, extra="forbid")
    except ValidationError as invalid:
        # Pydantic's own text quotes the value, which may be a secret.
        fault = invalid.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "unexpected_keyword_argument":
            raise Problem("settings.unknown_key", file=path, name=key, hint=_hint(key)) from None
        known = max((name for name in KEYS if key.startswith(name)), key=len)
        depth = known.count(".") + 1  # a setting of several types has a fault for each
        kinds = (_wanted(e) for e in invalid.errors() if e["loc"][:depth] == fault["loc"][:depth])
        cause = tr("settings_file.takes", kinds=", ".join(dict.fromkeys(kinds)))
        raise Problem("settings.bad_value", file=path, name=known, cause=cause) from None


def _wanted(fault: Any) -> str:
    """What pydantic expected, in the interface's language."""
    kind = fault["type"].partition("_")[0]
    if kind == "literal":
        return ", ".join(re.findall("'(.+?)'", fault["ctx"]["expected"]))
    return tr(_KINDS.get(kind, "settings_file.a_table"))


def _hint(key: str) -> str:
    """Names the table that a misplaced key belongs in, or else compares it with its own table."""
    table, dot, name = key.rpartition(".")
    elsewhere = [known for known in KEYS if known.rpartition(".")[2] == name]
    if elsewhere:
        return tr("settings.did_you_mean", name=elsewhere[0])
    parts = (known.rpartition(".") for known in KEYS)
    return suggestion(name, [known for within, _, known in parts if within == table], table + dot)


def _tidy(path: Path, written: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Accepts the spellings that the flags and variables accept, and keys in any letter case."""
    table: dict[str, Any] = {}
    for spelling, value in written.items():
        key = spelling.lower().replace("-", "_")
        name = prefix + key
        if key in table:
            raise Problem("settings.twice", file=path, name=name)
        if name in ("typos", "feishu") and isinstance(value, bool):
            value = {"enabled": value}
        if isinstance(value, dict) and name == "servers":
            _refuse_misplaced(path, name, value)
            table[key] = {each: _server(path, each, entry) for each, entry in value.items()}
            continue
        if isinstance(value, dict) and name in (*_NESTED, *FREE_TABLES):
            _refuse_misplaced(path, name, value)
            table[key] = _tidy(path, value, f"{name}.") if name in _NESTED else _undotted(value)
            continue
        try:
            table[key] = _value(name, value)
        except Problem as problem:
            raise Problem("settings.bad_value", file=path, name=name, cause=problem) from None
    return table


def _server(path: Path, name: str, entry: object) -> dict[str, Any]:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise Problem("servers.bad_name", file=path)
    table = f"servers.{name}"
    server = _tidy(path, entry if isinstance(entry, dict) else {"host": entry}, f"{table}.")
    known = [field.name for field in fields(ServerSettings)]
    for key in server.keys() - set(known):
        if key in KEYS:
            raise Problem("settings_file.misplaced", file=path, name=key, table=table)
        hint = suggestion(key, known)
        raise Problem("settings.unknown_key", file=path, name=f"{table}.{key}", hint=hint)
    if not server.get("host"):
        raise Problem("servers.no_host", file=path, name=name)
    if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", str(server.get("key_env", ""))):
        raise Problem("servers.bad_key_env", file=path, name=name)  # it may be the key itself
    return server | {"kind": str(server.get("kind", "auto")).lower()}


def _value(name: str, value: object) -> object:
    if name.startswith("options.") or name == "num_ctx":
        return read_option(name.removeprefix("options."), value)
    if isinstance(value, str) and name != "system":
        value = value.strip(" \u3000\xa0")
    match name.rpartition(".")[2], value:
        case "lang", str(tag):
            return read_language(tag) if tag else None
        case "think", _:
            return read_think(str(value))
        case key, str(word) if key in _WORDS:
            return word.lower()
        case "keep_alive", _:
            if not _DURATION.fullmatch(duration := str(value).lower()):
                raise Problem("settings_file.needs_duration")
            return value if isinstance(value, int) else duration
        case "keep", str(words):
            return re.split(r"\s*[,，、]\s*", words)
        case "approvers" | "users", str(ids):
            return ids.replace(",", " ").split()
        case "approval_wait" | "notify_after", int(seconds) | float(seconds) if (
            not 0 <= seconds <= 86_400
        ):
            raise Problem("settings.out_of_range", name=name, value=value, least=0, most=86_400)
        case "parallel", _ if value not in range(1, 65):
            raise Problem("settings.out_of_range", name=name, value=value, least=1, most=64)
        case "template_path", str(folder) if re.search(r"[\x00-\x1f]", folder):
            raise Problem("settings_file.backslash")
    return value


def _refuse_misplaced(path: Path, name: str, table: dict[str, Any]) -> None:
    """A line added at the end of the file lands in the last table, even as a typo fix."""
    for key in table:
        is_its_own = f"{name}.{key}" in KEYS
        if key in KEYS and not is_its_own:
            raise Problem("settings_file.misplaced", file=path, name=key, table=name)


def _undotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML takes the dots of an unquoted `api.example.com` or `node.js` for nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _undotted(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
