"""Loads, checks and fills the JSON templates of cards. templates/README.md is their manual."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chat.config.folders import Folders
from chat.feishu.cards.markdown import Markdown, clean, literal
from chat.text.catalogue import Problem, tr
from tools.files.text_files import Unreadable, decode, read_bytes

Card = dict[str, Any]

BUILT_IN = Path(__file__).parents[1] / "templates"
MAX_BYTES = 5000  # of a template without white space; the rest of a card is for its text
MAX_DEPTH = 40

_PERMISSION = "title color tool.name tool.question tool.detail project time facts note buttons"
VARIABLES = {
    "response-card.json": "title color subtitle page project model session answer sources error"
    " thinking.title thinking.text thinking.open calls.title calls.text calls.open buttons",
    "permission-card.json": _PERMISSION,
    "permission-card-static.json": _PERMISSION,
    "notification-card.json": "title color text project time facts buttons",
    "buttons.json": "label value",
}
# Without these a card would lose the answer, or ask to approve what it does not show.
_REQUIRED = {
    "response-card.json": "answer",
    "permission-card.json": "tool.detail buttons",
    "notification-card.json": "text",
    "buttons.json": "value",
}
_NOT_TEXT = "thinking.open calls.open buttons value"
_COLORS = "blue wathet turquoise green yellow orange red carmine violet purple indigo grey default"
_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


class Templates:
    """The built-in templates. A valid file of the same name in `folder` replaces one."""

    def __init__(self, folder: str = "") -> None:
        self.problems: list[Problem] = []
        self._custom = self._list_files(folder) if folder else {}
        self._unused = set(self._custom)
        self._trees = {name: self._load(name) for name in VARIABLES}
        for name in sorted(self._unused):  # probably misspelled
            self.problems.append(Problem("feishu.template_unused", file=self._custom[name]))

    def fill(self, name: str, /, **values: object) -> Card:
        """A value that is a mapping gives dotted variables: `tool` gives `{{tool.name}}`."""
        card: Card = _fill(self._trees[name], values, in_markdown=False)
        return card

    def _list_files(self, folder: str) -> dict[str, Path]:
        # A relative path must not load whatever the working directory holds.
        path = Folders.find().config / folder
        try:
            path = path if not folder.startswith("~") else Path(folder).expanduser()
            files = sorted(path.iterdir())
        except (OSError, RuntimeError, ValueError):
            self.problems.append(Problem("feishu.template_folder", file=path))
            return {}
        shown = (file for file in files if not file.name.startswith("."))
        return {file.name.lower(): file for file in shown if ".json" in file.name.lower()}

    def _load(self, name: str) -> Card:
        try:
            tree = self._resolve(self._custom.get(name, BUILT_IN / name), self._custom, ())
            _validate(name, tree)
            return tree
        except Problem as problem:
            file = self._custom.pop(name, BUILT_IN / name)  # so that no other file extends it
            self.problems.append(Problem(problem.key, **{"file": file, **problem.values}))
        return self._resolve(BUILT_IN / name, {}, ())

    def _resolve(
        self, file: Path, custom: Mapping[str, Path], extended_by: tuple[Path, ...]
    ) -> Card:
        self._unused.discard(file.name.lower())
        tree = _read(file)
        if "extends" not in tree:
            return tree
        name = str(tree.pop("extends")).lower().removesuffix(".json") + ".json"
        if name in custom and custom[name] not in (file, *extended_by):
            base = custom[name]
        elif name in VARIABLES and BUILT_IN / name not in extended_by:
            base = BUILT_IN / name
        else:
            raise Problem("feishu.template_extends", name=name)
        return _merge(self._resolve(base, custom, (file, *extended_by)), tree)


def to_json(tree: object) -> str:
    return json.dumps(tree, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def card_size(card: Card) -> int:
    """Bytes on the wire, where a card is a JSON string inside JSON."""
    return len(to_json(to_json(card)).encode())


def _read(file: Path) -> Card:
    try:
        tree = json.loads(decode(read_bytes(file, str(file), 2**20), str(file)))
        if len(to_json(tree).encode()) > MAX_BYTES:
            raise Problem("feishu.template_large", file=file, limit=MAX_BYTES)
    except Unreadable as error:
        raise Problem("feishu.template_unreadable", cause=tr(error)) from None
    except (ValueError, RecursionError) as error:
        raise Problem("feishu.template_json", file=file, cause=error) from None
    if not isinstance(tree, dict) or any(depth > MAX_DEPTH for _, depth in _walk(tree)):
        raise Problem("feishu.template_object", file=file)
    return tree


def _walk(node: object, depth: int = 0) -> Iterator[tuple[object, int]]:
    yield node, depth
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _walk(child, depth + 1)


def _merge(base: Card, changes: Card) -> Card:
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
        else:
            merged[key] = value
    return merged


def _validate(name: str, tree: Card) -> None:
    if len(to_json(tree).encode()) > MAX_BYTES:
        raise Problem("feishu.template_large", limit=MAX_BYTES)
    for tag in (node["tag"] for node, _ in _walk(tree) if isinstance(node, dict) and "tag" in node):
        if not (isinstance(tag, str) and re.fullmatch("[a-z_]+", tag)) or tag in ("note", "action"):
            raise Problem("feishu.template_tag", tag=tag)
    if name == "buttons.json":
        for choice in ("once", "always", "deny"):
            if not isinstance(tree.get(choice), dict):
                raise Problem("feishu.template_needs", what=f'"{choice}": {{…}}')
            _validate_variables(name, tree, tree[choice])
        return
    for wanted, found in (
        ('"schema": "2.0"', tree.get("schema") == "2.0"),
        ('"config": {"update_multi": true}', _get_nested(tree, "config", "update_multi") is True),
        ('"body": {"elements": […]}', isinstance(_get_nested(tree, "body", "elements"), list)),
    ):
        if not found:
            raise Problem("feishu.template_needs", what=wanted)
    color = str(_get_nested(tree, "header", "template") or "default")
    if color not in _COLORS.split() and not _PLACEHOLDER.fullmatch(color):
        raise Problem("feishu.template_color", name=color, known=_COLORS.replace(" ", ", "))
    _validate_variables(name, tree, tree["body"])


def _get_nested(tree: Card, outer: str, inner: str) -> object:
    return tree[outer].get(inner) if isinstance(tree.get(outer), dict) else None


def _validate_variables(name: str, tree: Card, shown: Card) -> None:
    for variable, alone in _placeholders(tree):
        if variable not in VARIABLES[name].split():
            known = ", ".join(VARIABLES[name].split())
            raise Problem("feishu.template_variable", name=variable, known=known)
        if variable in _NOT_TEXT.split() and not alone:
            raise Problem("feishu.template_not_text", name=variable)
    used = dict(_placeholders(shown))
    for variable in _REQUIRED.get(name, "").split():
        if variable not in used:
            raise Problem("feishu.template_needs", what="{{" + variable + "}}")


def _placeholders(tree: Card) -> Iterator[tuple[str, bool]]:
    """Each variable that is used, and whether it is the whole of its string."""
    for node, _ in _walk(tree):
        if isinstance(node, str):
            for match in _PLACEHOLDER.finditer(node):
                yield match[1].strip(), match[0] == node


def _fill(node: Any, values: Mapping[str, Any], *, in_markdown: bool) -> Any:
    def value_of(match: re.Match[str]) -> Any:
        value: Any = values
        for step in match[1].strip().split("."):
            value = value[step]
        if isinstance(value, str) and not isinstance(value, Markdown):
            return literal(value) if in_markdown else clean(value)
        return value

    if isinstance(node, str):
        whole = _PLACEHOLDER.fullmatch(node)
        return value_of(whole) if whole else _PLACEHOLDER.sub(value_of, node)
    if isinstance(node, list):
        items = []
        for item in node:
            filled = _fill(item, values, in_markdown=False)
            if isinstance(filled, list) and isinstance(item, str):
                items.extend(filled)
            elif not _is_empty(filled):
                items.append(filled)
        return items
    if isinstance(node, dict):
        markdown = node.get("tag") in ("markdown", "lark_md")
        filled = {key: _fill(value, values, in_markdown=markdown) for key, value in node.items()}
        if _is_empty(filled.get("subtitle")):
            del filled["subtitle"]
        return filled
    return node


def _is_empty(element: object) -> bool:
    return isinstance(element, dict) and (
        element.get("content") == ""
        or element.get("elements") == []
        or (element.get("tag") == "div" and _is_empty(element.get("text")))
    )
