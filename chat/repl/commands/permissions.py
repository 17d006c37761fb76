"""Commands on what runs unasked: `/auto` and `/permissions`."""

from chat.config.options import read_switch
from chat.firstrun.sandbox import install_bubblewrap
from chat.repl.chat import Chat
from chat.repl.services import Services
from chat.text.catalogue import Problem, tr
from tools.plans import Grant

RULE_NAMES = {
    "command": "sandbox.rule_command",
    "prefix": "sandbox.rule_prefix",
    "host": "sandbox.rule_host",
    "tool": "sandbox.rule_tool",
    "write": "tools.always_write",
}


async def auto(chat: Chat, argument: str) -> None:
    permissions = chat.services.workspace.permissions
    if read_switch(argument) if argument else not permissions.auto:
        await start_auto(chat.services)
    else:
        permissions.stop_auto()
    chat.screen.notify(tr("sandbox.auto_on" if permissions.auto else "sandbox.auto_off"))


async def start_auto(services: Services) -> None:
    if services.approver.approves_all:
        raise Problem("sandbox.auto_with_yes")
    permissions = services.workspace.permissions
    problem = await permissions.start_auto()
    is_missing = problem and problem.key == "sandbox.not_installed"
    if is_missing and await install_bubblewrap(services.folders, services.connection.dialogue):
        problem = await permissions.start_auto()
    if problem:
        raise Problem("sandbox.auto_refused", cause=problem)


async def permissions(chat: Chat, argument: str) -> None:
    permissions = chat.services.workspace.permissions
    if words := argument.lower().split():
        rules = {str(number): rule for number, (rule, _) in enumerate(await permissions.rules(), 1)}
        chosen = list(rules) if words[1:] == ["all"] else words[1:]
        if words[0] != "remove" or not words[1:] or not rules.keys() >= set(chosen):
            raise Problem("sandbox.unknown_rule")
        for number in chosen:
            await permissions.remove(rules[number])
    rows = [
        (
            f"{number}  {tr('sandbox.rule_saved' if is_saved else 'sandbox.rule_passing')}",
            _name(rule),
        )
        for number, (rule, is_saved) in enumerate(await permissions.rules(), 1)
    ]
    if rows:
        chat.screen.table(rows)
    chat.screen.notify(tr("sandbox.how_to_remove" if rows else "sandbox.no_rules"))


def _name(rule: Grant) -> str:
    kind, value = rule
    if rule == ("tool", "built-in/web_search"):
        return tr("web.always")
    return tr(RULE_NAMES.get(kind, "tools.always_read"), value=value, folder=value)
