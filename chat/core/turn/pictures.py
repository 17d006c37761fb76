"""A picture that the server refuses would fail every later request too."""

import re

from chat.core.conversation import Conversation
from chat.core.events import Notice
from chat.text.catalogue import Problem
from sessions.messages import Message

_REFUSALS = ("backend.refused", "backend.server_error", "backend.failed_midway")
_NAMES_PICTURES = re.compile(r"image|picture|vision|multimodal|mmproj|图片|图像", re.IGNORECASE)


def set_aside_pictures(conversation: Conversation, problem: Problem) -> None:
    """Stops sending those that may have caused `problem`. They stay in the store."""
    if problem.key not in _REFUSALS or not (conversation.info and conversation.info.vision):
        return
    sent: list[Message] = []
    unanswered: list[Message] = []
    for message in conversation.history:
        if message.role == "assistant":
            unanswered = []
        elif _names(message) and not message.details.get("pictures_refused"):
            sent.append(message)
            unanswered.append(message)
    # One that an earlier reply saw is to blame only if the server says so, as another model may.
    is_named = _NAMES_PICTURES.search(str(problem.values.get("detail", "")))
    if suspects := unanswered or (sent if is_named else []):
        for message in suspects:
            message.details["pictures_refused"] = True
            conversation.writer.save_later(conversation.session.update, message)
        names = ", ".join(name for message in suspects for name in _names(message))
        conversation.emit(Notice("turn.pictures_refused", {"names": names}, "warning"))


def _names(message: Message) -> list[str]:
    return [file.name for file in message.attachments if file.kind == "image"]
