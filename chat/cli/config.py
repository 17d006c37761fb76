"""`ollark config`: shows the settings in force, without their secrets, and changes the file."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass

from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.text.catalogue import Problem, tr
from chat.text.escaping import visible
from tools.permissions.masking import MASK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="action", metavar="show | get | set | unset | path")

    def command(name: str, purpose: str, *arguments: str) -> None:
        added = commands.add_parser(
            name, prog=f"{parser.prog} {name}", help=tr(purpose), description=tr(purpose)
        )
        for argument in arguments:
            added.add_argument(argument, metavar=argument.upper())

    command("show", "config.help_show")
    command("get", "config.help_get", "key")
    command("set", "config.help_set", "key", "value")
    command("unset", "config.help_unset", "key")
    command("path", "config.help_path")


def run(arguments: argparse.Namespace, folders: Folders, load: Callable[[], Settings]) -> int:
    from chat.config.settings_editing import key_path, set_setting, unset_setting

    file = folders.settings_file
    try:
        match arguments.action:
            case "path":
                print(file)
            case "set":
                set_setting(file, arguments.key, arguments.value)
            case "unset":
                unset_setting(file, arguments.key)
            case "get":
                _get(load(), ".".join(key_path(arguments.key)))
            case _:
                print(f"# {file}")
                _print(dict(_flat(load())))
    except OSError as error:
        if arguments.action not in ("set", "unset"):
            raise
        raise Problem("config.cannot_save", file=file, cause=error.strerror) from None
    return 0


def _get(settings: Settings, name: str) -> None:
    values = dict(_flat(settings))
    if (value := values.get(name)) is not None:
        print(visible(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    elif table := {key: value for key, value in values.items() if key.startswith(f"{name}.")}:
        _print(table)
    else:
        raise Problem("config.no_value", name=name)


def _print(values: dict[str, object]) -> None:
    for name, value in values.items():
        if value not in (None, "", ()):
            print(visible(f"{name} = {json.dumps(value, ensure_ascii=False)}"))


def _flat(value: object, name: str = "", is_secret: bool = False) -> Iterator[tuple[str, object]]:
    """A setting is secret if it is kept out of its `repr`."""
    if is_dataclass(value):
        for field in fields(value):
            inner = f"{name}.{field.name}".lstrip(".")
            yield from _flat(getattr(value, field.name), inner, not field.repr)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _flat(each, f"{name}.{_without_login(key)}", is_secret)
    elif not (is_secret and value):
        yield name, value
    elif re.fullmatch(r"(servers\.[^.]+\.)?host", name):
        yield name, _without_login(str(value))
    else:
        yield name, MASK


def _without_login(address: str) -> str:
    return re.sub(r"(?s)^(\w+://)?.*@", rf"\1{MASK}@", address).partition("?")[0]
