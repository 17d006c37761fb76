"""Reading `config.toml`. Only imported when there is one, as pydantic is slow to load."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chat.language import read_language
from chat.options import nearest, read_option, read_think
from chat.settings import FeishuSettings, Settings, TypoSettings
from chat.words import Problem, tell
from tools.text_files import Unreadable, read_text

TABLES = {"": Settings, "typos.": TypoSettings, "feishu.": FeishuSettings}
KEYS = [prefix + field.name for prefix, table in TABLES.items() for field in fields(table)]


def read_settings_file(path: Path) -> Settings:
    try:
        table = _tidy(path, tomllib.loads(read_text(path)))
        return TypeAdapter(Settings).validate_python(table, extra="forbid")
    except Unreadable as error:
        raise Problem("settings.bad_file", file=path, cause=tell(error)) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Problem("settings.bad_file", file=path, cause=error) from None
    except ValidationError as invalid:
        # Pydantic's own text quotes the value, which may be a secret.
        fault = invalid.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "unexpected_keyword_argument":
            raise Problem(
                "settings.unknown_key", file=path, name=key, nearest=nearest(key, KEYS)
            ) from None
        known = max((name for name in KEYS if key.startswith(name)), key=len)
        raise Problem("settings.bad_value", file=path, name=known, cause=fault["msg"]) from None


def _tidy(path: Path, written: dict[str, Any]) -> dict[str, Any]:
    """Accepts the spellings that the flags accept, and keys in any letter case."""
    table = _plain_keys(path, written)
    for name in ("typos", "feishu", "options"):
        if isinstance(table.get(name), dict):
            table[name] = _plain_keys(path, table[name])
    if isinstance(table.get("typos"), bool):
        table["typos"] = {"enabled": table["typos"]}
    for name, value in table.items():
        try:
            match name, value:
                case "lang", str():
                    table[name] = read_language(value)
                case "think", _:
                    table[name] = read_think(str(value))
                case "num_ctx", _:
                    table[name] = read_option(name, value)
                case "options", dict():
                    table[name] = {key: read_option(key, item) for key, item in value.items()}
                case "warm" | "reasoning", str():
                    table[name] = value.lower()
        except Problem as problem:
            raise Problem("settings.bad_value", file=path, name=name, cause=problem) from None
    return table


def _plain_keys(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key in plain:
            raise Problem("settings.twice", file=path, name=key)
        plain[key] = value
    return plain
