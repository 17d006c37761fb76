from contextlib import contextmanager
from dataclasses import replace

import pytest

from chat.text.catalogue import tr
from sessions.errors import StoreError
from sessions.messages import Attachment, Message, ToolCall


def chat(session, *texts):
    """Appends the texts as the user's and the assistant's in turn."""
    for number, text in enumerate(texts):
        session.append(Message("assistant" if number % 2 else "user", text))
    return session


def contents(messages):
    return [message.content for message in messages]


def fields(messages):
    """Messages compare by identity; this compares what they hold."""
    return [repr(replace(message, id=None, created=0)) for message in messages]


@contextmanager
def fails_with(key):
    with pytest.raises(StoreError) as caught:
        yield caught
    assert caught.value.key == key
    assert tr(caught.value)


def every_kind():
    return [
        Message(
            "user",
            "檢查系統狀態",
            typed="檢察目統狀態",
            details={"fixes": [["檢察", "檢查"], ["目統", "系統"]]},
            attachments=(
                Attachment("notes.md", "text", "```\nold line\n```"),
                Attachment("dot.png", "image", "iVBORw0KGgo="),
            ),
        ),
        Message(
            "assistant",
            thinking="I should edit it.\n\nThen run it.",
            calls=(
                ToolCall("a", "edit_file", {"path": "notes.md", "new": "新的一行", "n": [1, None]}),
                ToolCall("b", "write_file", {"path": "new.md"}),
                ToolCall("c", "run_command", {"command": "rm -r build"}),
            ),
            model="qwen3:4b",
        ),
        Message(
            "tool",
            "Edited.",
            call_id="a",
            tool_name="edit_file",
            details={"summary": {"key": "tools.edited", "values": {"path": "notes.md"}}},
        ),
        Message(
            "tool",
            "No room.",
            call_id="b",
            tool_name="write_file",
            status="failed",
        ),
        Message("tool", "Denied.", call_id="c", tool_name="run_command", status="denied"),
        Message("assistant", "Done:\n\n```python\nprint(1)", status="cut_off", model="qwen3:4b"),
    ]
