"""What the store tells about its sessions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sessions.messages import Message

INFO_COLUMNS = "id, title, model, folder, updated, message_count"


@dataclass(frozen=True, slots=True)
class SessionInfo:
    id: str
    title: str
    model: str
    folder: str
    updated: float
    message_count: int  # on the current branch, summaries aside


class Hit(NamedTuple):
    session: SessionInfo
    before: str
    match: str
    after: str


class Transcript(NamedTuple):
    info: SessionInfo
    settings: dict[str, Any]
    system: str
    messages: list[Message]  # the current branch; one with the role "system" is a summary
    parents: dict[Message, Message | None]  # every message, abandoned ones too, oldest first
