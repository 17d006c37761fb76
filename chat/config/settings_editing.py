"""Changes settings in `config.toml`, keeping its comments and layout."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from chat.config.settings_file import FREE_TABLES, read_settings_file
from chat.text.catalogue import Problem, tr
from tools.files.saving import save_settings_text
from tools.files.text_files import MAX_SETTINGS_BYTES, Unreadable, read_text

MAX_EDITED_KB = 100  # tomlkit takes up to half a second for so much


def key_path(name: str) -> list[str]:
    """The tables and the key. A host or a typo may hold dots, and keeps its spelling."""
    for table in FREE_TABLES:
        if name.lower().startswith(f"{table}."):
            return [*table.split("."), name[len(table) + 1 :]]
    parts = name.split(".")
    is_server = _plain(parts[0]) == "servers"
    return [part if is_server and at == 1 else _plain(part) for at, part in enumerate(parts)]


def set_setting(file: Path, name: str, written: str) -> None:
    """`written` is a TOML value where the setting takes it as one, and else text."""
    _check_size(file)
    value: Any = written
    with suppress(ValueError, RecursionError):
        value = tomllib.loads(f"value = {written}")["value"]
    text = _changed(file, {name: value})
    try:
        read_settings_file(file, text)
    except Problem:
        read_settings_file(file, text := _changed(file, {name: written}))
    save_settings_text(file, text)


def unset_setting(file: Path, name: str) -> None:
    """The result is not checked, so that a file with several faults can be mended."""
    _check_size(file)
    save_settings_text(file, _changed(file, {name: None}))


def set_private_settings(file: Path, values: dict[str, object]) -> None:
    """All in one write, which leaves the file to its owner alone."""
    text = _changed(file, values)
    if file.exists():
        file.chmod(0o600)
    save_settings_text(file, text)


def _check_size(file: Path) -> None:
    if file.exists() and file.stat().st_size > MAX_EDITED_KB * 1024:
        raise Problem("config.too_large", file=file, limit=MAX_EDITED_KB)


def _changed(file: Path, values: dict[str, object]) -> str:
    try:
        document = tomlkit.parse(read_text(file, limit=MAX_SETTINGS_BYTES) if file.exists() else "")
    except Unreadable as error:
        raise Problem("settings.bad_file", file=file, cause=tr(error)) from None
    except TOMLKitError as error:
        raise Problem("settings_file.not_toml", file=file, cause=error) from None
    for name, value in values.items():
        table, key = _place(document, name)
        if value is not None:
            table[key] = value
        elif table.pop(key, None) is None:
            raise Problem("config.not_set", name=name, file=file)
    return tomlkit.dumps(document)


def _place(table: Any, name: str) -> tuple[Any, str]:
    """The setting's table, which is made if need be, and its key there."""
    *tables, last = key_path(name)
    for part in tables:
        key = _spelling(part, table)
        if key not in table and isinstance(table, InlineTable):
            table[key] = tomlkit.inline_table()
        elif key not in table:
            table[key] = tomlkit.table(is_super_table=part != tables[-1])
        elif not isinstance(short := table[key], dict):  # `typos = false`, or a server's host alone
            table[key] = tomlkit.inline_table()
            table[key]["host" if tables[0] == "servers" else "enabled"] = short
        table = table[key]
    return table, _spelling(last, table)


def _spelling(name: str, table: dict[str, Any]) -> str:
    return name if name in table else next((key for key in table if _plain(key) == name), name)


def _plain(key: str) -> str:
    return key.lower().replace("-", "_")
