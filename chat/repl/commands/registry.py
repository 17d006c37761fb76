"""Every slash command. This table also feeds `/help` and completion."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from chat.config.options import OPTIONS
from chat.input.draft import Draft
from chat.repl.chat import Chat
from chat.repl.commands import (
    compare,
    diff,
    folders,
    history,
    memory,
    model,
    parts,
    permissions,
    revert,
    templates,
    tools,
)
from chat.repl.screen import Choice
from chat.text.catalogue import Problem, tr
from tools.util.threads import run_in_thread


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    usage: str
    about: str  # a catalogue key
    run: Callable[[Chat, str], Awaitable[None]]
    choices: Callable[[Chat], Awaitable[Sequence[Choice]]] | None = None
    at_once: bool = False  # it runs during a reply, where others wait their turn


def words(*options: str) -> Callable[[Chat], Awaitable[Sequence[Choice]]]:
    async def choices(chat: Chat) -> Sequence[Choice]:
        return [Choice(option, option) for option in options]

    return choices


async def show_help(chat: Chat, argument: str) -> None:
    rows = [(f"/{each.name} {each.usage}", tr(each.about)) for each in TABLE]
    rows += [(f"/{name}", about) for name, about in (await own_commands(chat)).items()]
    rows += [("!COMMAND", tr("shell.about_own")), ("@path", tr("commands.key_attach")), ("", "")]
    chat.screen.table([*rows, *((key, tr(about)) for key, about in chat.screen.keys.items())])


async def leave(chat: Chat, argument: str) -> None:
    chat.is_over = True


TABLE = (
    Command("help", "", "commands.about_help", show_help),
    Command("new", "[name]", "commands.about_new", history.new),
    Command("sessions", "[id]", "commands.about_sessions", history.switch, history.choices),
    Command("retry", "[raw]", "commands.about_retry", history.retry, words("raw")),
    Command("compare", "[model]", "commands.about_compare", compare.compare, model.others),
    Command("edit", "", "commands.about_edit", history.edit),
    Command("undo", "", "commands.about_undo", history.undo),
    Command("fork", "[name]", "commands.about_fork", history.fork),
    Command("rename", "TITLE", "commands.about_rename", history.rename),
    Command("export", "[file]", "commands.about_export", history.export),
    Command("copy", "[N]", "commands.about_copy", history.copy, at_once=True),
    Command("remember", "TEXT", "memory.about_remember", memory.remember),
    Command(
        "memory", "[edit|forget N]", "memory.about", memory.show_or_change, words("edit", "forget")
    ),
    Command("model", "[name]", "commands.about_model", model.switch, model.installed),
    Command("pull", "NAME", "commands.about_pull", model.pull),
    Command("system", "[text|default]", "commands.about_system", model.system),
    Command("persona", "[name]", "commands.about_persona", model.persona, model.personas),
    Command("think", "[level]", "commands.about_think", model.think, words(*model.THINK_WORDS)),
    Command("set", "[option value]", "commands.about_set", model.set_option, words(*OPTIONS)),
    Command("context", "[size]", "commands.about_context", model.context),
    Command("compact", "", "commands.about_compact", model.compact_now),
    Command("folders", "[drop [path]]", "folders.about", folders.folders, words("drop")),
    Command("parts", "TASK @file", "parts.about", parts.explain),
    Command("tools", "[on|off name]", "commands.about_tools", tools.tools, tools.switches),
    Command("tasks", "[stop N]", "commands.about_tasks", tools.tasks, words("stop"), at_once=True),
    Command("auto", "[on|off]", "sandbox.about_auto", permissions.auto, words("on", "off")),
    Command(
        "permissions",
        "[remove N]",
        "sandbox.about_permissions",
        permissions.permissions,
        words("remove"),
    ),
    Command("diff", "[file]", "sandbox.about_diff", diff.show_diff, revert.choices),
    Command("revert", "[file]", "commands.about_revert", revert.revert_changes, revert.choices),
    Command("feishu", "[on|off]", "commands.about_feishu", tools.feishu, words("on", "off")),
    Command("exit", "", "commands.about_exit", leave, at_once=True),
)
COMMANDS = {command.name: command for command in TABLE}
OTHER_NAMES = {"": "help", "?": "help", "bye": "exit", "quit": "exit", "clear": "new"}
_TAKEN = {*COMMANDS, *OTHER_NAMES}


async def own_commands(chat: Chat) -> dict[str, str]:
    """The user's, each with the start of its text."""
    return await run_in_thread(lambda: templates.summaries(chat.services.folders.commands, _TAKEN))


async def expand_own(chat: Chat, draft: Draft) -> Draft | None:
    """The message that one of the user's commands stands for."""
    folder = chat.services.folders.commands
    return await run_in_thread(lambda: templates.expand(draft, folder, _TAKEN))


def runs_at_once(written: str, argument: str) -> bool:
    command = _find(written, argument)
    return command is not None and command.at_once


async def run_command(chat: Chat, written: str, argument: str) -> bool:
    """False if this is a message after all, such as `/tmp is full`."""
    command = _find(written, argument)
    known = [] if command else [*COMMANDS, *await own_commands(chat)]
    close = get_close_matches(written.lower(), known, n=1)
    if not command and (Path("/", written).exists() or (argument and not close)):
        return False
    if not command or command.name != "exit":
        chat.screen.echo(f"/{written} {argument}")
    if not command:
        key = "commands.mistyped" if close else "commands.unknown"
        raise Problem(key, name=written, nearest=close and close[0])
    if argument and not command.usage:
        raise Problem("commands.takes_nothing", name=command.name)
    await command.run(chat, argument)
    return True


def _find(written: str, argument: str) -> Command | None:
    name = written.lower()
    return COMMANDS.get(name if argument else OTHER_NAMES.get(name, name))
