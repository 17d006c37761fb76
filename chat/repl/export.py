"""A stored conversation as a document: Markdown to read, JSON for programs."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chat.text.catalogue import Problem, tr
from chat.text.escaping import one_line, well_formed
from sessions.messages import Message, ToolCall
from sessions.records import SessionInfo, Transcript

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

JSON_FORMAT = 1

_LINE_END = re.compile(r"\r\n?|\n")
# What starts HTML, an entity or a picture, or makes a link definition: a viewer hides all four.
# An escaped character is matched too, so that it is passed over.
_HIDING = re.compile(r"\\.|(<(?!https?://[^\s<>]*>)|&(?=#?\w+;)|(?<=!)\[|(?<=\]):)")
# Text with none of these holds no heading or fence, and nothing that hides.
_RISKY = re.compile(r"[#<&\[\]]|```|~~~|[=-][ \t]*$", re.MULTILINE)
_CODE = ("fence", "code_block", "code_inline")

_MARKS = {
    "streaming": "sessions.streaming",
    "cut_off": "sessions.cut_off",
    "cancelled": "sessions.cancelled",
    "failed": "sessions.failed",
    "denied": "sessions.denied",
}


def as_markdown(transcript: Transcript) -> str:
    """The current branch."""
    info = transcript.info
    blocks = [f"# {_escaped(info.title or info.id)}", _escaped(byline(info))]
    if transcript.system:
        blocks += [f"## {tr('sessions.system')}", _contained(transcript.system)]
    for message in transcript.messages:
        blocks += _blocks(message)
    return well_formed("\n\n".join(blocks) + "\n")


def as_json(transcript: Transcript) -> str:
    """The current branch as `messages`, and what undo, retry and edit left as `abandoned`."""
    numbers = {message: number for number, message in enumerate(transcript.parents, 1)}

    def entry(message: Message) -> dict[str, Any]:
        parent = transcript.parents[message]
        return {"id": numbers[message], "parent": parent and numbers[parent], **_fields(message)}

    current = set(transcript.messages)
    system = [{"role": "system", "content": transcript.system}] if transcript.system else []
    document = {
        "format": JSON_FORMAT,
        **asdict(transcript.info),
        "updated": iso_time(transcript.info.updated),
        "settings": transcript.settings,
        "messages": [*system, *map(entry, transcript.messages)],
        "abandoned": [entry(message) for message in numbers if message not in current],
    }
    return well_formed(json.dumps(document, ensure_ascii=False, indent=2, default=str) + "\n")


FORMATS = {"markdown": as_markdown, "json": as_json}


def save(transcript: Transcript, path: Path, form: str | None = None) -> None:
    """Writes a new file, private to the user. Without `form`, the file's ending decides."""
    text = FORMATS[form or ("json" if path.suffix.lower() == ".json" else "markdown")](transcript)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.write(text.encode())
                file.flush()
            except OSError:
                path.unlink()  # half an export would pass for a whole one
                raise
    except FileExistsError:
        raise Problem("sessions.file_exists", path=path) from None
    except OSError as error:
        raise Problem("sessions.cannot_write", path=path, cause=error.strerror) from None


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def byline(info: SessionInfo) -> str:
    when = f"{datetime.fromtimestamp(info.updated):%Y-%m-%d %H:%M}"
    size = tr("sessions.messages", count=info.message_count)
    return " · ".join(filter(None, (info.id, info.model, size, when, info.folder)))


def speaker(message: Message) -> str:
    if message.role == "tool":
        return tr("sessions.result", tool=message.tool_name)
    if message.role == "system":
        return tr("sessions.summary" if message.content else "sessions.left_out")
    return tr("sessions.you") if message.role == "user" else message.model or tr("sessions.model")


def mark(message: Message) -> str:
    """Why the message is not whole, if it is not."""
    return tr(_MARKS[message.status]) if message.status in _MARKS else ""


def arguments(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False, indent=2)


def _blocks(message: Message) -> Iterator[str]:
    yield f"{'###' if message.role == 'tool' else '##'} {_escaped(speaker(message))}"
    if message.thinking.strip():
        yield _quoted(f"**{tr('sessions.reasoning')}**\n\n{message.thinking.strip()}")
    if message.content:
        yield _fenced(message.content) if message.role == "tool" else _contained(message.content)
    if message.typed is not None:
        yield _quoted(f"**{tr('sessions.typed')}**\n\n{message.typed}")
    for attachment in message.attachments:
        yield f"*{_escaped(tr('sessions.attached', name=attachment.name))}*"
        if attachment.kind == "text":
            yield _fenced(attachment.data)
    for call in message.calls:
        yield f"### {_escaped(tr('sessions.call', tool=call.name))}"
        yield _fenced(arguments(call), "json")
    if note := mark(message):
        yield f"*{note}*"


def _escaped(text: str) -> str:
    # An underscore inside a word means nothing to Markdown, and tool names are full of them.
    return re.sub(r"[\\`*\[\]<>#&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _quoted(text: str) -> str:
    return _contained("\n".join(f"> {line}" if line else ">" for line in _LINE_END.split(text)))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * (1 + max(map(len, re.findall("`{3,}", text)), default=2))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _contained(text: str) -> str:
    """Markdown that hides none of its text, has no heading, and cannot affect what follows it."""
    text = _LINE_END.sub("\n", text).strip("\n")
    if not _RISKY.search(text):
        return text
    if "```" in text or "~~~" in text:
        last = _parse(f"{text}\n\n.", html=False, tables=False, inline=False)[-1]
        text += f"\n{last.markup}" if last.type == "fence" else ""
    escaped = _escape_outside_code(_escape_headings(text))
    # Escaping can change how its neighbours parse, and some viewers read tables: check both ways.
    unsafe = {"html_block", "html_inline", "heading_open", "image"}
    tokens = _tokens(escaped)
    kinds = {token.type for token in (*tokens, *_tokens(escaped, tables=True))}
    if kinds & unsafe or _code(tokens) != _code(_tokens(text, html=False)):
        return _fenced(text)
    return escaped


def _escape_headings(text: str) -> str:
    lines = text.split("\n")
    for token in _tokens(text, html=False):
        if token.type == "heading_open" and token.map:
            last = token.map[1] - 1
            start = "#" if "#" in token.markup else token.markup
            # The blank line keeps the next block from joining what is now a paragraph.
            lines[last] = lines[last].replace(start, f"\\{start}", 1) + "\n" * (token.level == 0)
    return "\n".join(lines).rstrip("\n")


def _escape_outside_code(text: str) -> str:
    # The parser gives no positions within a line, so each character is swapped for a label that
    # holds its own, to see which of them end up in code.
    label = os.urandom(8).hex()
    labelled = _HIDING.sub(lambda m: f"%{label}{m.start()}%" if m[1] else m[0], text)
    if labelled == text:
        return text
    code = "\n".join(_code(_tokens(labelled)))
    in_code = set(map(int, re.findall(rf"{label}(\d+)", code)))
    return _HIDING.sub(lambda m: f"\\{m[0]}" if m[1] and m.start() not in in_code else m[0], text)


def _tokens(text: str, *, html: bool = True, tables: bool = False) -> "list[Token]":
    """Parsing is most of an export's time, so what cannot occur in `text` is not looked for."""
    inline = any(mark in text for mark in ("`", "<", "!["))
    return _parse(text, html and "<" in text, tables and "|" in text, inline)


@lru_cache(maxsize=4)
def _parse(text: str, html: bool, tables: bool, inline: bool) -> "list[Token]":
    blocks = _parser(html, tables, inline).parse(f"{text}\n")
    return [token for block in blocks for token in (block, *(block.children or ()))]


@cache
def _parser(html: bool, tables: bool, inline: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # 30 ms that `sessions list` and `show` do without

    parser = MarkdownIt("commonmark", {"html": html}).enable(["table"] if tables else [])
    return parser.disable([] if inline else ["inline"])


def _code(tokens: "list[Token]") -> list[str]:
    return [f"{token.info}\n{token.content}" for token in tokens if token.type in _CODE]


def _fields(message: Message) -> dict[str, Any]:
    optional = {
        "model": message.model,
        "thinking": message.thinking,
        "typed": message.typed,
        "calls": [asdict(call) for call in message.calls],
        "call_id": message.call_id,
        "tool_name": message.tool_name,
        "attachments": [asdict(attachment) for attachment in message.attachments],
        "details": message.details,
    }
    return {
        "role": "summary" if message.role == "system" else message.role,
        "content": message.content,
        "status": message.status,
        "created": iso_time(message.created),
        **{name: value for name, value in optional.items() if value},
    }
