"""What a message needs before any step: its kind, and perhaps the tool to begin with."""

from chat.backends.base import tool_names
from chat.core.memory import REMEMBER
from chat.core.turn.guided.rules import StepRules
from chat.core.turn.guided.task import Task
from prompts import guided
from prompts.guided import GENERAL, LOOK_UP, MODIFY
from tools.builtin.web_search import NAME as WEB_SEARCH
from tools.results import BUILT_IN
from tools.util.text import brief


async def classify(task: Task) -> str | None:
    """None if the model gives no kind."""
    intent = task.intent
    if intent.only_asks and intent.has_material:
        return GENERAL  # what it asks about is at hand
    if task.conversation.offers_remember and not task.is_local:
        return GENERAL  # or "save" would be taken for a change to some file
    if task.is_local and (intent.only_asks or intent.only_runs):
        return LOOK_UP
    kinds = [GENERAL] * (not task.is_local) + [LOOK_UP] + [MODIFY] * (not intent.only_asks)
    kind = await task.ask(guided.WHICH_KIND, "kind", kinds)
    task.only_looks = kind == LOOK_UP and not intent.names_a_change
    if kind == MODIFY and not intent.may_change:
        return LOOK_UP  # which may still edit, but is never made to
    # "Where is …?" sounds like a search, whatever it is about.
    if kind == LOOK_UP and intent.only_asks and len(task.conversation.history) == 1:
        source = await task.ask(guided.WHICH_SOURCE, "source", ("encyclopedia", "my_files"))
        return GENERAL if source == "encyclopedia" else kind
    return kind


async def pick_first_tool(task: Task, rules: StepRules, kind: str | None) -> None:
    """A message that needs nothing of this computer may still need some other tool."""
    # Asked whether to search the web, one model never does and another always, so the words decide.
    can_search = WEB_SEARCH in tool_names(task.conversation.tools)
    if task.conversation.offers_remember:
        rules.first_tool = REMEMBER
    elif can_search and task.intent.searches_the_web:
        rules.first_tool = WEB_SEARCH
    else:
        await _pick_own_tool(task, rules)
        if can_search and kind == GENERAL and task.intent.needs_news and not task.intent.has_text:
            rules.first_tool = rules.first_tool or WEB_SEARCH


async def _pick_own_tool(task: Task, rules: StepRules) -> None:
    """Among the user's and the MCP servers'."""
    functions = (tool["function"] for tool in task.conversation.tools)
    own = {str(f["name"]): f for f in functions if f["name"] not in (*BUILT_IN, WEB_SEARCH)}
    name = next(iter(own), None)
    if len(own) > 1:
        name = await task.ask(guided.WHICH_TOOL, "tool", [*own, "none"])
    if name is None or name not in own:
        return
    # A model seldom chooses "none" while any tool is related, but it does answer "no".
    tool = f"{name}: {brief(own[name]['description'], 300)}"
    if await task.yes_or_no(guided.DOES_TOOL_FIT, tool=tool) == "no":
        rules.rejected.add(name)
    else:
        rules.first_tool = name
