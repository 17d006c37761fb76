"""What a conversation is made of."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Role = Literal["system", "user", "assistant", "tool"]
# A message still `streaming` when its session is next opened was cut off by a crash.
Status = Literal["complete", "streaming", "cut_off", "cancelled", "failed", "denied"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    kind: Literal["text", "image"]
    data: str  # an image is in base64


class ReadAhead(TypedDict):
    path: str
    text: str
    summary: dict[str, Any]  # as in `Details`


class Details(TypedDict, total=False):
    """What it takes to redraw or resend a message. Stored and exported as JSON, by these keys."""

    fixes: list[list[str]]  # user: each typo fix, as wrong and right
    pasted: list[list[int]]  # user: each pasted block, as start and end
    place: str  # user: the system, the date, the folder and its AGENTS.md
    listing: str  # user: the folder's files
    read_ahead: list[ReadAhead]  # user: the files that it names
    is_retry: bool  # user
    feishu_id: str  # user: the id of the Feishu message that it was made from
    not_done: list[str]  # user: the changes that failed in its turn, by file or command
    thought_seconds: float  # assistant
    folders: list[list[str]]  # user: each one mentioned, as written, its absolute path and glob
    own_attachments: int  # user: how many the user gave; the rest were found in folders
    sources: list[list[Any]]  # user, tool: what is cited, as path, text, place and lines
    in_parts: bool  # user: its instruction is applied to each part of its text
    stand_ins: list[list[str]]  # user: what is sent in place of its own texts, as name and text
    pictures_refused: bool  # user: its pictures are no longer sent
    kept: int  # summary: how many of the messages before it are still sent
    summary: dict[str, Any]  # tool: the row's sentence, as a catalogue "key" and its "values"
    output: str | None  # tool: what the user sees; None if that is the content
    form: Literal["text", "list", "diff"]  # tool: how the output is drawn
    last_line: str  # tool: of a command's output
    stub: bool  # tool: the model gets a placeholder instead, to fit the window
    reverted: bool  # tool: only in messages written in store format 1


@dataclass(slots=True, eq=False)
class Message:
    role: Role
    content: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # of a tool result, as is `tool_name`
    tool_name: str = ""
    typed: str | None = None  # the user's text before typo fixes, if any were made
    attachments: tuple[Attachment, ...] = ()
    status: Status = "complete"
    model: str = ""
    details: Details = field(default_factory=Details)
    id: int | None = None  # the store sets this and `created`
    created: float = 0.0

    @property
    def prompt(self) -> str:
        """The text that the model reads: the content, then each text attachment."""
        files = (
            f'<file name="{attachment.name}">\n{attachment.data}\n</file>'
            for attachment in self.attachments
            if attachment.kind == "text"
        )
        return "\n\n".join(filter(None, (self.content, *files)))
