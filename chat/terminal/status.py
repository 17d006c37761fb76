"""The line below the prompt."""

from typing import TYPE_CHECKING

from chat.client import Client
from chat.visible import one_line
from chat.words import say

if TYPE_CHECKING:
    from chat.controller import Controller


def status_line(client: Client, controller: "Controller") -> str:
    conversation = client.conversation
    running = sum(task.running for task in client.toolbox.tasks())
    share = controller.window_share
    facts = (
        conversation.model,
        conversation.session.id if client.mode.save else say("screen.not_saved"),
        "" if share is None else say("screen.context", percent=round(100 * share)),
        say("screen.tasks", count=running) if running else "",
        say("screen.mirrored") if client.mirror else "",
        say("screen.how_to_stop") if controller.is_busy else "",
    )
    return one_line(" · ".join(filter(None, facts)))
