"""Reading `config.toml`. Only imported when there is one, as pydantic is slow to load."""

import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chat.config.options import OPTIONS, read_option, read_think, suggestion
from chat.config.settings import FeishuSettings, Settings, TypoSettings
from chat.text.catalogue import Problem, tr
from chat.text.language import read_language
from tools.files.text_files import Unreadable, read_text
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
_FREE = ("keys", "typos.fixes")  # their keys are the user's own
_DURATION = re.compile(r"-?(?:[0-9]+|(?:[0-9]+(?:\.[0-9]+)?(?:ms|s|m|h))+)")


def read_settings_file(path: Path) -> Settings:
    try:
        table = _tidy(path, tomllib.loads(read_text(path)))
        return TypeAdapter(Settings).validate_python(table, extra="forbid")
    except Unreadable as error:
        raise Problem("settings.bad_file", file=path, cause=tr(error)) from None
    except ValidationError as invalid:
        # Pydantic's own text quotes the value, which may be a secret.
        fault = invalid.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "unexpected_keyword_argument":
            raise Problem("settings.unknown_key", file=path, name=key, hint=_hint(key)) from None
        known = max((name for name in KEYS if key.startswith(name)), key=len)
        raise Problem("settings.bad_value", file=path, name=known, cause=fault["msg"]) from None
    except (ValueError, RecursionError) as error:
        raise Problem("settings_file.not_toml", file=path, cause=error) from None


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
        if isinstance(value, dict) and name in (*_NESTED, *_FREE):
            _refuse_misplaced(path, name, value)
            table[key] = _tidy(path, value, f"{name}.") if name in _NESTED else _undotted(value)
            continue
        try:
            table[key] = _value(name, value)
        except Problem as problem:
            raise Problem("settings.bad_value", file=path, name=name, cause=problem) from None
    return table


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
        case "warm" | "reasoning" | "steps" | "editing" | "notify" | "service", str(word):
            return word.lower()
        case "keep_alive", _:
            if not _DURATION.fullmatch(duration := str(value).lower()):
                raise Problem("settings_file.needs_duration")
            return value if isinstance(value, int) else duration
        case "keep", str(words):
            return re.split(r"\s*[,，、]\s*", words)
        case "approvers", str(ids):
            return ids.replace(",", " ").split()
        case "approval_wait" | "notify_after", int(seconds) | float(seconds) if (
            not 0 <= seconds <= 86_400
        ):
            raise Problem("settings.out_of_range", name=name, value=value, least=0, most=86_400)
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
