"""Which tools a message is offered: all, those that fit the window, or none."""

from chat.backends.base import tool_names
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import Notice
from chat.core.memory import REMEMBER, asks_to_remember
from chat.core.prompting.intent import is_text_task
from sessions.messages import Message
from tools.results import BUILT_IN

BYTES_PER_WINDOW_TOKEN = 1.4  # so the definitions take about 40% of the window
MIN_BYTES = 4500  # the built-in tools and a few more
MAX_GUIDED_BYTES = 8000  # a small model chooses badly among many, however large its window


def choose_tools(conversation: Conversation, meter: Meter, question: Message | None) -> None:
    before, conversation.offered = conversation.offered, None
    if recall := conversation.recall:
        recall.is_offered = False
        is_taken = REMEMBER in tool_names(conversation.tools)
        recall.is_offered = bool(question and not is_taken and asks_to_remember(question))
    if question and is_text_task(question):
        conversation.offered = ()
        return
    tools = conversation.tools
    if not meter.window or set(tool_names(tools)).issubset((*BUILT_IN, REMEMBER)):
        return
    from tools.util.selection import select_tools

    room = max(int(meter.window * BYTES_PER_WINDOW_TOKEN), MIN_BYTES)
    room = min(room, MAX_GUIDED_BYTES) if conversation.is_guided else room
    # A follow-up such as "and tomorrow?" needs the tools of the messages before it.
    recent = conversation.history[-8:]
    text = " ".join(message.content[:2000] for message in recent if message.role == "user")
    called = [call.name for message in recent for call in message.calls]
    keep = {*BUILT_IN, *called[-2:]}
    chosen = tool_names(select_tools(tools, text, room, keep, before or ()))
    if len(chosen) < len(tools):
        conversation.offered = chosen
        if not before:
            conversation.emit(Notice("context.some_tools", {"count": len(tools)}))
