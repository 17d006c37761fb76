"""Takes a tool's name and arguments as small models write them, where only one reading fits."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

_NAMESPACE = re.compile(r"^(functions?|tools?|default_api|mcp)(\.|:+|/|__)", re.IGNORECASE)
_TOOL_NAMES = {
    "run_command": "bash shell runshellcommand executecommand",
    "search_files": "grep listfiles listdir listdirectory searchfile findfiles",
    "write_file": "createfile savefile writetofile",
    "edit_file": "strreplace replaceinfile",
    "append_file": "appendtofile",
}
_SYNONYMS = [
    set(names.split())
    for names in (
        "path file filepath filename targetfile",
        "path dir directory folder dirpath directorypath folderpath",
        "content contents text filecontent filetext newcontent",
        "oldtext oldstring oldstr old oldcontent search find",
        "newtext newstring newstr new newcontent replace replacement",
        "pattern query regex keyword search searchterm text",
        "glob include filepattern",
        "command cmd commandline",
        "startline linestart fromline start",
        "endline lineend toline end",
        "url uri link",
    )
]
_WRAPPERS = {"arguments", "args", "parameters", "params", "input", "properties", "function"}
_LABELS = {"type", "name", "tool", "toolname", "function"}


def tool_name(given: str, sources: Mapping[str, str]) -> str:
    """The one tool that `given` can mean, or else `given`. `sources` has each tool's source."""
    if given in sources:
        return given
    wanted = _folded(_NAMESPACE.sub("", given.strip()))
    matches = (
        [name for name in sources if _folded(name) == wanted]
        or [name for name in sources if _folded(name) == _folded(sources[name]) + wanted]
        or [name for name in sources if wanted in _TOOL_NAMES.get(name, "").split()]
    )
    return matches[0] if len(matches) == 1 else given


def mend_arguments(arguments: dict[str, Any], definition: dict[str, Any]) -> dict[str, Any]:
    """A name that the tool has as a parameter always keeps its own meaning."""
    tool, known = definition["function"]["name"], definition["function"]["parameters"]["properties"]
    if not known:
        return arguments
    for _ in range(3):
        arguments = _unwrapped(arguments, tool, known)
    free = [name for name in known if name not in arguments]
    meant = {key: _parameter(key, free) for key in arguments if key not in known}
    claimed = list(meant.values())
    renamed = {key: name for key, name in meant.items() if name and claimed.count(name) == 1}
    mended = {renamed.get(key, key): value for key, value in arguments.items()}
    words = mended.get("command")
    is_text = known.get("command", {}).get("type") == "string"
    if is_text and isinstance(words, list) and all(type(word) in (str, int) for word in words):
        mended["command"] = str(words[0]) if len(words) == 1 else shlex.join(map(str, words))
    return mended


def _unwrapped(arguments: dict[str, Any], tool: str, known: Collection[str]) -> dict[str, Any]:
    """{"type": "edit_file", "arguments": {…}} and the like."""
    labels = (_folded(tool), "function", "object")
    rest = [
        key
        for key, value in arguments.items()
        if _folded(key) not in _LABELS
        or not isinstance(value, str)
        or _folded(_NAMESPACE.sub("", value)) not in labels
    ]
    if len(rest) != 1 or rest[0] in known or rest[0] not in {*_WRAPPERS, tool}:
        return arguments
    inner = arguments[rest[0]]
    if isinstance(inner, str):
        with suppress(ValueError, RecursionError):
            inner = json.loads(inner)
    return inner if isinstance(inner, dict) else arguments


def _parameter(key: str, free: list[str]) -> str | None:
    key = _folded(key)
    synonyms = {name for group in _SYNONYMS if key in group for name in group}
    matches = [name for name in free if _folded(name) == key] or [
        name for name in free if _folded(name) in synonyms
    ]
    return matches[0] if len(matches) == 1 else None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()
