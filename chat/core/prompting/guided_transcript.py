"""The stored history as plain user and assistant messages, which every chat template takes."""

import json
from collections.abc import Sequence
from dataclasses import replace

from prompts.guided import NEXT_STEP, RESULT
from sessions.messages import Message


def as_guided(messages: Sequence[Message], guide: str, hint: str) -> list[Message]:
    """`hint` ends the last message. Each earlier step keeps its own, so the cache stays valid."""
    system = [message.content for message in messages[:1] if message.role == "system"]
    sent = [Message("system", "\n\n".join(filter(None, [*system, guide])))]

    def add_for_user(text: str) -> None:
        """Some templates refuse two user messages in a row."""
        if sent[-1].role == "user":
            last = sent[-1]
            images = tuple(file for file in last.attachments if file.kind == "image")
            sent[-1] = Message("user", f"{last.prompt}\n\n{text}", attachments=images)
        else:
            sent.append(Message("user", text))

    for message in messages[len(system) :]:
        if message.role == "tool":
            add_for_user(RESULT.format(tool=message.tool_name, content=message.content))
        elif message.calls:
            add_for_user(NEXT_STEP)
            calls = ({"name": call.name, "arguments": call.arguments} for call in message.calls)
            lines = [message.content, *(json.dumps(call, ensure_ascii=False) for call in calls)]
            sent.append(replace(message, content="\n".join(filter(None, lines)), calls=()))
        else:
            sent.append(message)
    if hint:
        add_for_user(hint)
    return sent
