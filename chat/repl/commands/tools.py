"""Commands on what works alongside the model: tools, background tasks and the mirror."""

import re

from chat.config.options import read_switch, suggestion
from chat.repl.chat import Chat
from chat.repl.screen import Choice
from chat.text.catalogue import Problem, tr


async def tools(chat: Chat, argument: str) -> None:
    workspace = chat.services.workspace
    await workspace.start()
    if words := argument.split():
        if words[-1].lower() in ("on", "off"):
            words.insert(0, words.pop())
        enabled, known = read_switch(words[0]), [entry.name for entry in workspace.listing()]
        for name in words[1:] or known:
            if not workspace.switch(name, enabled):
                raise Problem("commands.unknown_tool", name=name, hint=suggestion(name, known))
    chat.screen.table(
        [
            (
                f"{'✓' if entry.enabled else '·'} {entry.name}",
                tr(
                    "commands.tool_on" if entry.enabled else "commands.tool_off",
                    count=chat.agent.meter.tools([entry.definition]),
                    source=tr("commands.built_in") if entry.source == "built-in" else entry.source,
                ),
            )
            for entry in workspace.listing()
        ]
    )
    if not chat.conversation.tools:
        chat.screen.notify(tr("commands.no_tools_offered"), "warning")


async def switches(chat: Chat) -> list[Choice]:
    listing = chat.services.workspace.listing()
    each = (f"{'off' if entry.enabled else 'on'} {entry.name}" for entry in listing)
    return [Choice(words, words) for words in ("on", "off", *each)]


async def tasks(chat: Chat, argument: str) -> None:
    workspace = chat.services.workspace
    if argument.lower() not in ("", "list"):
        stop = re.fullmatch(r"stop\s*(\d{1,9})", argument.lower())
        if not (stop and await workspace.stop_task(int(stop[1]))):
            raise Problem("commands.unknown_task")
    rows = [
        (
            f"{task.id}  {task.command[:40]}",
            tr(
                "commands.task_running" if task.running else "commands.task_ended",
                seconds=round(task.seconds),
                status=task.exit_status,
                line=task.last_line,
            ).rstrip(" ·"),
        )
        for task in workspace.tasks()
    ]
    if rows:
        chat.screen.table(rows)
    else:
        chat.screen.notify(tr("commands.no_tasks"))


async def feishu(chat: Chat, argument: str) -> None:
    if read_switch(argument) if argument else not chat.services.mirror.active:
        chat.services.mirror.start()
        chat.screen.notify(tr("commands.mirror_on"))
    else:
        chat.services.mirror.stop()
        chat.screen.notify(tr("commands.mirror_off"))
