"""What a conversation is made of."""

from dataclasses import dataclass, field
from typing import Any, Literal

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


@dataclass(frozen=True, slots=True)
class Backup:
    """A file as it was before a tool changed it."""

    path: str
    before: bytes | None  # None: there was no such file
    after_digest: str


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
    backup: Backup | None = None
    status: Status = "complete"
    model: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # JSON, for redrawing the message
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
