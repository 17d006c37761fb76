"""`ollark mcp`: adds, lists and removes the servers of mcp.json. It starts none of them."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from chat.cli.usage import Parser
from chat.config.folders import Folders
from chat.text.catalogue import Problem, tr
from chat.text.escaping import one_line
from chat.text.stdio import print_stderr
from tools.files.saving import save_settings_text
from tools.mcp.config import ConfigError, by_plain_key, is_off, read_entries, read_servers
from tools.mcp.editing import with_entry, without_entry

_HOST = re.compile(r"(https?://)(?:.*@)?([^/?#]*)", re.IGNORECASE)
# A program that runs a package, and that package. Any other argument may be a key.
_LAUNCH = re.compile(r"(npx|bunx|uvx|node|python[0-9.]*)( -y| -m)? @?\w[\w./@-]*(?= |$)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="action", metavar="add | list | remove")

    def command(name: str, purpose: str, **more: Any) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, prog=f"{parser.prog} {name}", help=tr(purpose), description=tr(purpose), **more
        )

    _add_options(command("add", "mcp.help_add", usage=tr("mcp.usage_add")))
    command("list", "mcp.help_list")
    command("remove", "mcp.help_remove").add_argument("name", metavar="NAME")


def _add_options(parser: argparse.ArgumentParser) -> None:
    many: Any = {"action": "append", "default": []}
    parser.add_argument("-e", "--env", metavar="NAME=VALUE", help=tr("mcp.help_env"), **many)
    parser.add_argument("-H", "--header", metavar="NAME:VALUE", help=tr("mcp.help_header"), **many)
    kinds = ("stdio", "http", "sse")
    parser.add_argument("-t", "--transport", choices=kinds, help=tr("mcp.help_transport"))
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace, folders: Folders) -> int:
    file = folders.mcp_file
    try:
        text, entries = read_entries(file)
    except ConfigError as error:
        raise Problem(error.key, **error.values) from None
    if arguments.action == "add":
        name, entry = _new_entry(arguments)
        if name in entries:
            raise Problem("mcp.exists", name=one_line(name))
        text, done = with_entry(text, name, entry), "mcp.added"
    elif arguments.action == "remove":
        if (name := arguments.name) not in entries:
            raise Problem("mcp.unknown", name=one_line(name), file=file)
        text, done = without_entry(text, name), "mcp.removed"
    else:
        _list(file, entries)
        return 0
    try:
        save_settings_text(file, text)
    except OSError as error:
        raise Problem("config.cannot_save", file=file, cause=error.strerror) from None
    print_stderr(tr(done, name=one_line(name), file=file))
    return 0


def _new_entry(arguments: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Our options may stand around the name or an address, but not after a command."""
    parser = Parser("ollark mcp add", add_help=False, allow_abbrev=False)
    _add_options(parser)

    def take_word() -> str:
        words = arguments.words[arguments.words[:1] == ["--"] :]
        if not words or not words[0].strip():
            parser.refuse("mcp.add_what")
        arguments.words = words[1:]
        return str(words[0])

    name = take_word()
    parser.parse_args(arguments.words, arguments)
    target, entry = take_word(), dict[str, Any]()
    if _HOST.match(target):
        parser.parse_args(arguments.words, arguments)
        if arguments.words or arguments.env or arguments.transport == "stdio":
            parser.refuse("mcp.mixed")
        is_sse = target.partition("?")[0].endswith("/sse")
        entry = {"type": arguments.transport or ("sse" if is_sse else "http"), "url": target}
        key, pairs, mark = "headers", arguments.header, ":"
    else:
        if arguments.header or arguments.transport not in (None, "stdio"):
            parser.refuse("mcp.mixed")
        entry = {"command": _absolute(target)}
        if arguments.words:  # without any, the command may be a whole line
            entry["args"] = list(map(_absolute, arguments.words))
        key, pairs, mark = "env", arguments.env, "="
    for pair in pairs:
        if not (found := re.fullmatch(rf"([\w-]+){mark} *(.*)", pair, re.DOTALL)):
            parser.refuse("mcp.bad_pair")
        entry.setdefault(key, {})[found[1]] = found[2]
    return name, entry


def _absolute(word: str) -> str:
    """A server starts in the settings folder, where a relative path would mean something else."""
    is_path = re.search(r"[./\\]", word) and os.path.exists(word)  # noqa: PTH110
    return str(Path(word).absolute()) if is_path else word


def _list(file: Path, entries: dict[str, Any]) -> None:
    if not entries:
        print_stderr(tr("mcp.none"))
    for name, entry in entries.items():
        fields = by_plain_key(entry)
        print(
            one_line(name), one_line(_target(fields)), *[tr("mcp.off")] * is_off(fields), sep="\t"
        )
    for problem in read_servers(file, Path())[1]:
        print_stderr(one_line(tr(problem)))


def _target(fields: dict[str, Any]) -> str:
    if url := fields.get("url") or fields.get("serverurl") or fields.get("httpurl"):
        return "".join(found.groups()) if (found := _HOST.match(str(url).strip())) else "…"
    parts = (fields.get("command", ""), fields.get("args", []))
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    line = " ".join(map(str, words)).strip()
    shown = found[0] if (found := _LAUNCH.match(line)) else re.split(r"[\s=]", line)[0]
    return shown + " …" * (shown != line)
