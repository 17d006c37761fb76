"""Reads Feishu's message events: who wrote what, and where."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from chat.input.draft import Draft
from chat.text.escaping import one_line, well_formed
from sessions.inbox import Place

COMMANDS = ("new", "stop", "retry", "model", "help")
FORWARD = "merge_forward"

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all\b)([ \t]?)")
_MAX_NAME = 100
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

Piece = tuple[str, bool]  # text, and whether it is to be left exactly as it is


class Resource(NamedTuple):
    message_id: str
    key: str
    kind: str  # image or file
    name: str = ""


class Mention(NamedTuple):
    open_id: str
    name: str


@dataclass(slots=True)
class Content:
    draft: Draft = field(default_factory=lambda: Draft(""))
    resources: list[Resource] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # the kinds that cannot be read


@dataclass(frozen=True, slots=True)
class Incoming:
    id: str
    sender: str
    is_human: bool
    sent: float
    chat: str
    is_direct: bool
    thread: str
    replied_to: str  # the quoted message, or the root of the thread
    kind: str
    body: str
    mentions: Mapping[str, Mention]  # by placeholder

    @classmethod
    def parse(cls, event_json: str) -> Self | None:
        try:
            event = json.loads(event_json)
            sender, message = event["sender"], event["message"]
            thread = str(message.get("thread_id") or "")
            replied_to = _as_text(message.get("root_id" if thread else "parent_id") or "")
            return cls(
                _as_text(message["message_id"]),
                str(sender["sender_id"]["open_id"]),
                sender.get("sender_type") == "user",
                int(message["create_time"]) / 1000,
                _as_text(message["chat_id"]),
                message.get("chat_type") == "p2p",
                thread,
                "" if replied_to == message["message_id"] else replied_to,
                str(message.get("message_type")),
                str(message.get("content")),
                read_mentions(message),
            )
        except _MALFORMED:
            return None

    def place(self, user: str) -> Place:
        return Place(f"{self.chat}\t{self.thread}", user, self.replied_to, bool(self.thread))


def read_mentions(message: Mapping[str, Any]) -> dict[str, Mention]:
    """An event has an object of ids for each; a fetched message has the open id alone."""
    found = {}
    for each in message.get("mentions") or ():
        ids = each.get("id")
        open_id = ids.get("open_id") if isinstance(ids, dict) else ids
        found[str(each.get("key"))] = Mention(str(open_id), str(each.get("name") or ""))
    return found


def read_command(content: Content) -> tuple[str, str] | None:
    """Its name and argument. "/tmp is full" is a message, and a lone unknown word asks for help."""
    if content.resources or not (command := Draft(content.draft.text.strip()).command):
        return None
    name, argument = command[0].lower(), command[1]
    if name in COMMANDS and (name == "model" or not argument):
        return name, argument
    return ("help", "") if name in COMMANDS or not argument else None


class ContentReader:
    """Reads one message. The bot's own mention is removed; other people keep their names."""

    def __init__(self, message_id: str, mentions: Mapping[str, Mention], bot_id: str) -> None:
        self._message_id, self._mentions, self._bot_id = message_id, mentions, bot_id
        self._content = Content()

    def read(self, kind: str, body: str) -> Content:
        try:
            pieces = [] if kind == FORWARD else list(self._message(kind, json.loads(body)))
            draft = Draft.of((well_formed(text), is_fixed) for text, is_fixed in pieces)
        except _MALFORMED:
            return Content(left_out=[kind])
        self._content.draft = _trimmed(draft)
        return self._content

    def _message(self, kind: str, body: Any) -> Iterator[Piece]:
        match kind:
            case "text":
                yield from self._text(body["text"])
            case "post":
                yield from self._post(body)
            case "image":
                self._add(body["image_key"], "image")
            case "file":
                self._add(body["file_key"], "file", body.get("file_name"))
            case "interactive":
                yield "\n".join(_card_texts(body)), True
            case _:
                self._content.left_out.append(kind)

    def _post(self, body: dict[str, Any]) -> Iterator[Piece]:
        post = body
        if not ("content" in body or "content_v2" in body):  # it is under a locale
            post = next((each for each in body.values() if isinstance(each, dict)), {})
        if title := post.get("title"):
            yield f"{title}\n", False
        for line in post.get("content_v2") or post.get("content") or ():
            for node in line:
                yield from self._node(node)
            yield "\n", False
        for file in body.get("files") or post.get("files") or ():
            self._add(file["file_key"], "file", file.get("file_name"))

    def _node(self, node: dict[str, Any]) -> Iterator[Piece]:
        text = node.get("text") or ""
        match node.get("tag"):
            case "text" | "md":
                yield from self._text(text)
            case "a":
                address = node.get("href") or text
                yield address if text in ("", address) else f"[{text}]({address})", True
            case "at":
                key = str(node.get("user_id"))
                yield self._name(self._mentions.get(key) or Mention(key, node.get("user_name", "")))
            case "img":
                self._add(node["image_key"], "image")
            case "code_block":
                fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
                language = str(node.get("language") or "").lower().replace("plain_text", "")
                yield "\n".join((fence + language, text.removesuffix("\n"), fence)), True
            case "emotion":
                yield f":{node.get('emoji_type')}:", True
            case "hr":
                yield "---", False
            case other:
                self._content.left_out.append(str(other))

    def _text(self, text: str) -> Iterator[Piece]:
        position = 0
        for match in _PLACEHOLDER.finditer(text):
            mention = Mention("all", "all") if match[1] == "@_all" else self._mentions.get(match[1])
            if mention:
                yield text[position : match.start()], False
                yield self._name(mention)
                position = match.end(2 if mention.open_id == self._bot_id else 1)
        yield text[position:], False

    def _name(self, mention: Mention) -> Piece:
        """Fixed, so that it gets no typo fix and is not taken for an `@path`."""
        return "" if mention.open_id == self._bot_id else f"@{mention.name}", True

    def _add(self, key: object, kind: str, name: object = None) -> None:
        """A file's name is only ever a label."""
        label = one_line(re.split(r"[/\\]", str(name or ""))[-1]).replace('"', "'")[-_MAX_NAME:]
        self._content.resources.append(Resource(self._message_id, _as_text(key), kind, label))


def _as_text(value: object) -> str:
    return well_formed(str(value))


def _card_texts(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            if key in ("title", "text", "content") and isinstance(value, str):
                yield value
            elif key not in ("config", "behaviors"):
                yield from _card_texts(value)
    elif isinstance(node, list):
        for item in node:
            yield from _card_texts(item)


def _trimmed(draft: Draft) -> Draft:
    """Without blank lines around it. A first line keeps its indentation, but not a lone space."""
    text = draft.text.rstrip()
    margin = text[: len(text) - len(text.lstrip())]
    start = len(margin) if margin == " " else margin.rfind("\n") + 1
    spans = ((max(a, start) - start, min(b, len(text)) - start) for a, b in draft.pasted)
    return Draft(text[start:], tuple((a, b) for a, b in spans if a < b))
