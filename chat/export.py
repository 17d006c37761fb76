"""A stored conversation as a document: Markdown to read, JSON for programs."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from chat.visible import one_line, well_formed
from chat.words import Problem, say
from sessions.messages import Message, ToolCall
from sessions.records import SessionInfo, Transcript

JSON_FORMAT = 1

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
        blocks += [f"## {say('sessions.system')}", _closed(transcript.system)]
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
    size = say("sessions.messages", count=info.message_count)
    return " · ".join(filter(None, (info.id, info.model, size, when, info.folder)))


def speaker(message: Message) -> str:
    if message.role == "tool":
        return say("sessions.result", tool=message.tool_name)
    if message.role == "system":
        return say("sessions.summary" if message.content else "sessions.left_out")
    return say("sessions.you") if message.role == "user" else message.model or say("sessions.model")


def mark(message: Message) -> str:
    """Why the message is not whole, if it is not."""
    return say(_MARKS[message.status]) if message.status in _MARKS else ""


def arguments(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False, indent=2)


def _blocks(message: Message) -> Iterator[str]:
    yield f"{'###' if message.role == 'tool' else '##'} {_escaped(speaker(message))}"
    if message.thinking.strip():
        yield _quoted(f"**{say('sessions.reasoning')}**\n\n{message.thinking.strip()}")
    if message.content:
        yield _fenced(message.content) if message.role == "tool" else _closed(message.content)
    if message.typed is not None:
        yield _quoted(f"**{say('sessions.typed')}**\n\n{message.typed}")
    for attachment in message.attachments:
        yield f"*{_escaped(say('sessions.attached', name=attachment.name))}*"
        if attachment.kind == "text":
            yield _fenced(attachment.data)
    for call in message.calls:
        yield f"### {_escaped(say('sessions.call', tool=call.name))}"
        yield _fenced(arguments(call), "json")
    if note := mark(message):
        yield f"*{note}*"


def _escaped(text: str) -> str:
    # An underscore inside a word means nothing to Markdown, and tool names are full of them.
    return re.sub(r"[\\`*\[\]<>#&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in re.split(r"\r\n?|\n", text))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * (1 + max(map(len, re.findall("`{3,}", text)), default=2))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _closed(text: str) -> str:
    """The Markdown as it is, unless it leaves open a block that would swallow all that follows."""
    text = text.strip("\n")
    if not re.search(r"^ {0,3}(```|~~~|<)", text.replace("\r", "\n"), re.MULTILINE):
        return text
    from markdown_it import MarkdownIt

    last = MarkdownIt().disable("inline").parse(f"{text}\n\n# next")[-1]
    if last.type == "fence":
        return f"{text}\n{last.markup}"
    return text if last.type == "heading_close" else _fenced(text)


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
