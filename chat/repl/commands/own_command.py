"""`!command`: runs the user's own command, whose output goes with the next message."""

from chat.core.context.fitting import BYTES_PER_TOKEN, MAX_RESULT_TOKENS
from chat.repl.chat import Chat
from chat.text.catalogue import tr
from sessions.messages import Attachment
from tools.util.text import brief


async def run_own_command(chat: Chat, command: str) -> None:
    workspace = chat.services.workspace
    command_shown = workspace.mask(command)
    chat.screen.echo(f"!{command_shown}")
    meter = chat.agent.meter
    # Each takes half of what the one before it could, so that together they always fit.
    tokens = (
        min((meter.limit - meter.fixed()) // 4, MAX_RESULT_TOKENS)
        if meter.limit
        else MAX_RESULT_TOKENS
    )
    budget = max(int(tokens * BYTES_PER_TOKEN) >> len(chat.outputs), 400)
    with chat.waiting(tr("tools.running", command=brief(command_shown))):
        result = await workspace.run_own(command, budget)
    if result.output:
        chat.screen.show(result.output, "text")
    chat.outputs.append(Attachment("shell", "text", f"$ {command_shown}\n{result.content}"))
    chat.screen.notify(
        tr("shell.attached", summary=result.summary),
        "info" if result.outcome == "ok" else "warning",
    )
