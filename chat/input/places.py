"""Mentions of more than one file or of none on disk: folders, globs and web addresses."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from chat.text.catalogue import Problem
from prompts.verbatim import without_code
from tools.index.scope import Scope
from tools.util.patterns import lazy_compile

MAX_PLACES = 20

_MENTION = lazy_compile(
    r"(?<![A-Za-z0-9_@\\/])[@＠](?:\"(?P<quoted>[^\"\n]{1,1024})\"|“(?P<curly>[^”\n]{1,1024})”"
    r"|(?P<url>(?i:https?)://[^\s<>\"“”\u3000-\u303f\uff00-\uffef]{1,4096})"
    r"|(?P<plain>(?:\\ |[^\s@“”\u3000-\u303f\uff00-\uffef]){1,1024}))"
)
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_CHINESE_ENDING = lazy_compile(r"(?<=[A-Za-z0-9/*}])[\u3400-\u9fff][^/.*]*\Z")


class PlaceMention(NamedTuple):
    start: int  # of the `@`
    end: int
    name: str  # as written, without quotes
    scope: Scope | None  # None for a web address


def find_places(text: str, folder: Path) -> list[PlaceMention]:
    """Those outside code. Whatever names an existing file is left to `attachments.find`."""
    found = []
    for match in _MENTION.finditer(without_code(text)) if "@" in text or "＠" in text else ():
        start, written = match.start(), match[match.lastgroup or 0]
        if match["url"]:
            url = _without_punctuation(written)
            found.append(PlaceMention(start, start + 1 + len(url), url, None))
        else:
            for name in _readings(written) if match["plain"] else [written]:
                path = name.replace("\\ ", " ").replace(os.sep, "/")
                if os.path.isfile(_expand(path, folder)):  # noqa: PTH113 (never raises)
                    break
                if scope := _scope(path, folder):
                    end = start + 1 + len(name) if match["plain"] else match.end()
                    found.append(PlaceMention(start, end, name, scope))
                    break
        if len(found) > MAX_PLACES:
            raise Problem("folders.too_many_mentions", most=MAX_PLACES)
    return found


def without(places: list[PlaceMention], text: str) -> str:
    """`text` with spaces in their stead."""
    for start, end, _, _ in places:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _readings(written: str) -> Iterator[str]:
    """Chinese goes on with no space, as in `@docs/里说了什么`."""
    name = _without_punctuation(written)
    shorter = _CHINESE_ENDING.sub("", name)
    yield from (shorter,) if "*" in name else dict.fromkeys((name, shorter))


def _without_punctuation(written: str) -> str:
    """A closing bracket belongs to the name only if the name opens it."""
    while (last := written[-1:]) and (
        last in ".,;:!?'"
        or (last in _BRACKETS and written.count(last) > written.count(_BRACKETS[last]))
    ):
        written = written[:-1]
    return written


def _scope(path: str, folder: Path) -> Scope | None:
    """A bare `@docs` is more often a handle than a folder, and `@*` or `@me**` is no glob."""
    root, glob = path, ""
    if "*" in path and re.search(r"/|\.[\w{*]", path):
        parts = path.split("/")
        first = next(at for at, part in enumerate(parts) if "*" in part or "{" in part)
        root, glob = "".join(f"{part}/" for part in parts[:first]), "/".join(parts[first:])
        glob += "**" * glob.endswith("/")
    elif "/" not in path or not path.strip("/"):
        return None
    real = _expand(root, folder)
    return Scope(os.path.realpath(real), glob) if os.path.isdir(real) else None  # noqa: PTH112


def _expand(path: str, folder: Path) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else folder / path
