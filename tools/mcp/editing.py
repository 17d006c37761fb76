"""Adds and removes entries in the text of mcp.json, keeping its comments and layout."""

import json
import re
from itertools import chain
from typing import Any, NamedTuple

from tools.mcp.config import by_plain_key

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\n]*|/\*.*?\*/|[{}\[\],:]|[^\s{}\[\],:"/]+', re.DOTALL)
_LINE_END = re.compile(r"[ \t]*+,?[ \t]*\n")


class _Member(NamedTuple):
    name: str
    start: int
    value: int
    end: int
    comma: int | None


def with_entry(text: str, name: str, entry: dict[str, Any]) -> str:
    """`text` is one that `read_entries` accepts."""
    text = text if text.strip() else "{}\n"
    if not _members(text, 0)[0]:
        text = _append(text, 0, "mcpServers", {})
    return _append(text, _servers(text), name, entry)


def without_entry(text: str, name: str) -> str:
    """Removes every entry of that name, as it may be there twice."""
    before = _servers(text)
    members = _members(text, before)[0]
    cuts: list[tuple[int, int]] = []
    for member in members:
        if member.name == name:
            line = text.rfind("\n", before, member.start)
            starts_line = line >= 0 and text[line : member.start].isspace()
            has_own_lines = starts_line and _LINE_END.match(text, member.end)
            cuts.append((line if has_own_lines else member.start, member.end))
        before = member.end
    commas = [each.comma for each in members if each.name == name]
    if None in commas:  # the last one goes, and had no comma; nor may the new last have one
        commas += [each.comma for each in members if each.name != name][-1:]
    cuts += [(comma, comma + 1) for comma in commas if comma is not None]
    edges = [0, *chain.from_iterable(sorted(cuts)), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _servers(text: str) -> int:
    objects = {each.name: each.value for each in _members(text, 0)[0] if text[each.value] == "{"}
    top = by_plain_key(objects)
    return int(top.get("mcpservers") or top["servers"])


def _append(text: str, start: int, name: str, value: dict[str, Any]) -> str:
    members, close = _members(text, start)
    outer = _indent(text, start)
    inner = _indent(text, members[-1].start) if members else outer
    if inner == outer:
        inner += outer or "  "
    before = text[:close].rstrip()
    gap = text[len(before) : close]
    if members and members[-1].comma is None:
        before = f"{before[: members[-1].end]},{before[members[-1].end :]}"
    added = json.dumps({name: value}, ensure_ascii=False)[1:-1]
    return f"{before}\n{inner}{added}" + (gap if "\n" in gap else f"\n{outer}") + text[close:]


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _members(text: str, start: int) -> tuple[list[_Member], int]:
    """Those of the first object from `start` on, and where it closes."""
    members: list[_Member] = []
    own: list[re.Match[str]] = []  # the tokens of the present member
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0].startswith("/"):
            continue
        if depth == 1 and token[0] in ",}":
            if own:
                name, comma = json.loads(own[0][0]), token.start() if token[0] == "," else None
                members.append(_Member(name, own[0].start(), own[2].start(), own[-1].end(), comma))
            if token[0] == "}":
                return members, token.start()
            own = []
            continue
        if depth:
            own.append(token)
        depth += (token[0] in "{[") - (token[0] in "}]")
    raise ValueError("no object")
