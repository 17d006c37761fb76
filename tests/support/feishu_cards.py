"""The emulator's rules for what a card or a text message may hold."""

import re

from markdown_it import MarkdownIt

COLORS = "blue wathet turquoise green yellow orange red carmine violet purple indigo grey default"
PROPERTIES = {
    "plain_text": {"content"},
    "lark_md": {"content"},
    "markdown": {"content", "text_size"},
    "div": {"text"},
    "hr": set(),
    "standard_icon": {"token", "size"},
    "collapsible_panel": {"expanded", "header", "elements"},
    "button": {"type", "text", "behaviors"},
}
MENTION = re.compile(r"<\s*at\b[^>]*", re.IGNORECASE)
ACTIVE = re.compile(r"<(at|person|a|link|font|text_tag|number_tag|local_datetime|raw|hr)\b", re.I)
PERSON = re.compile(r"<person id='ou_\w+'></person>")
PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


class Refused(Exception):
    def __init__(self, code, message, status=400, headers=None):
        super().__init__(code, message)
        self.code, self.message, self.status, self.headers = code, message, status, headers or {}


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def texts(card):
    return [node["content"] for node in nodes(card) if "tag" in node and "content" in node]


def as_read(markdown):
    """What a reader sees of this Markdown, with each link's address after it."""
    pieces = []
    for token in PARSER.parse(markdown):
        if token.type in ("fence", "code_block"):
            pieces += [token.info, "\n", token.content]
        address = ""
        for child in token.children or ():
            address = child.attrs.get("href", address)
            pieces.append(
                {"softbreak": "\n", "hardbreak": "\n", "link_close": f" {address} "}.get(
                    child.type, child.content
                )
            )
        pieces.append("\n")
    return "".join(pieces)


def check_text(text):
    """Returns the mentions in it."""
    return MENTION.findall(text)


def check_card(card):
    """Returns the mentions in it, or raises what Feishu would answer."""
    _demand(isinstance(card, dict) and card.get("schema") == "2.0", 200621, "not 2.0")
    _demand(set(card) <= {"schema", "config", "header", "body"}, 200621, "unknown property")
    _demand(card.get("config", {}).get("update_multi", True), 300302, "update_multi is false")
    _demand(card.get("header", {}).get("template", "default") in COLORS.split(), 200621, "colour")
    _demand(card.get("body", {}).get("elements"), 300307, "empty card")
    elements = [node for node in nodes(card) if "tag" in node]
    _demand(len(elements) <= 200, 11310, "element exceeds the limit")
    _demand(_nesting(card["body"]) <= 6, 11310, "nested too deep")
    ids = [node["element_id"] for node in elements if "element_id" in node]
    _demand(len(ids) == len(set(ids)), 300301, "duplicate element_id")
    _demand(all(re.fullmatch(r"[A-Za-z]\w{0,19}", i, re.ASCII) for i in ids), 200621, "element_id")
    mentions, tables = [], 0
    for node in elements:
        tag = node["tag"]
        _demand(tag in PROPERTIES, 200861, f"unsupported tag {tag}")
        _demand(set(node) <= PROPERTIES[tag] | {"tag", "element_id"}, 200621, "unknown property")
        _demand(isinstance(node.get("content", ""), str), 200621, "content is not a string")
        _demand(isinstance(node.get("expanded", False), bool), 200621, "expanded is not a boolean")
        if tag == "button":
            _demand(len(node["text"]["content"]) <= 100, 11310, "label too long")
            _demand(isinstance(node["behaviors"][0]["value"], dict), 200621, "value")
        if tag in ("markdown", "lark_md"):
            mentions += MENTION.findall(node["content"])
            tables += _check_markdown(node["content"])
    _demand(tables <= 3, 11310, "card table number over limit")
    return mentions


def _check_markdown(text):
    """Returns how many tables it holds."""
    _demand(not re.search(r"!\[[^\]\n]*\]\(", text), 200570, "invalid image keys")
    _demand(not re.search(r"<person\b", PERSON.sub("", text)), 100290, "invalid person id")
    tokens, lines = PARSER.parse(text), text.split("\n")
    outside_fences = list(lines)
    for token in tokens:
        if token.type == "fence":
            first, after = token.map
            # Not a refusal in Feishu, which shows such a fence as prose; a test must see it.
            _demand(lines[first].startswith(token.markup), 11310, "fence does not start its line")
            outside_fences[first:after] = [""] * (after - first)
        _demand(all(c.type != "image" for c in token.children or ()), 200570, "invalid image keys")
    _demand(not ACTIVE.search(PERSON.sub("", "\n".join(outside_fences))), 11310, "an active tag")
    return sum(token.type == "table_open" for token in tokens)


def _nesting(container):
    return 1 + max((_nesting(e) for e in container["elements"] if "elements" in e), default=0)


def _demand(condition, code, message):
    if not condition:
        detail = f"Failed to create card content, ext=ErrCode: {code}; ErrMsg: {message};"
        raise Refused(230099, detail)
