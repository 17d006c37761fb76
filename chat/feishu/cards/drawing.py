"""Draws a card in the terminal, roughly as Feishu would, for `ollark feishu preview`."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.text import Text

from chat.feishu.cards.templates import Card
from chat.text.escaping import visible

WIDTH = 72
_COLORS = {
    "wathet": "bright_cyan",
    "turquoise": "cyan",
    "orange": "yellow",
    "carmine": "red",
    "violet": "magenta",
    "purple": "magenta",
    "indigo": "blue",
    "grey": "bright_black",
}
_BUTTON_STYLES = {"primary": "bold blue", "danger": "red"}


def draw_card(card: Card) -> Panel:
    header = card.get("header")
    header = header if isinstance(header, dict) else {}
    color = _COLORS.get(name := header.get("template") or "default", name)
    lines = [
        Text(_text(header.get("title")), f"bold {color}"),
        Text(_text(header.get("subtitle")), "dim"),
    ]
    body = Group(*filter(None, lines), "", *_elements(card["body"]))
    return Panel(body, border_style=color, width=WIDTH)


def _elements(container: dict[str, Any]) -> Iterator[RenderableType]:
    buttons = Text()
    children = container.get("elements") or container.get("columns")
    for element in children if isinstance(children, list) else ():
        if not isinstance(element, dict):
            continue
        if element.get("tag") == "button":
            style = _BUTTON_STYLES.get(str(element.get("type")), "")
            buttons.append(f"[ {_text(element)} ]", style).append("  ")
            continue
        if buttons:
            yield buttons
            buttons = Text()
        yield from _element(element)
    if buttons:
        yield buttons


def _element(element: dict[str, Any]) -> Iterator[RenderableType]:
    match element:
        case {"tag": "markdown" | "lark_md"}:
            style = "dim" if element.get("text_size") == "notation" else "none"
            yield Markdown(_text(element), "ansi_dark", style=style, hyperlinks=False)
        case {"tag": "div", "text": dict(text)}:
            yield from _element(text)
        case {"tag": "plain_text"}:
            yield Text(_text(element))
        case {"tag": "hr"}:
            yield Rule(style="dim")
        case {"tag": "collapsible_panel"}:  # always opened, or a change inside would not show
            header = element.get("header")
            yield Text(f"▾ {_text(header.get('title') if isinstance(header, dict) else '')}", "dim")
            yield Padding(Group(*_elements(element)), (0, 0, 0, 2))
        case {"elements": _} | {"columns": _}:
            yield from _elements(element)
        case _:
            yield Text(f"<{visible(str(element.get('tag')))}>", "dim")


def _text(node: object) -> str:
    if not isinstance(node, dict):
        return ""
    return _text(node["text"]) if "text" in node else visible(str(node.get("content", "")))
