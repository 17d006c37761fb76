"""Commands on the model: which one, its prompt, its options and its window."""

from collections.abc import Sequence

from chat.config.options import OPTIONS, THINK_LEVELS, read_option, read_think
from chat.core.context.compaction import compact, split_turns
from chat.firstrun.connection import Listing
from chat.repl.chat import Chat
from chat.repl.screen import Choice, among
from chat.text.catalogue import Problem, tr
from prompts.personas import names

THINK_WORDS = ("on", "off", "low", "medium", "high", "max", "default")


async def installed(chat: Chat) -> Sequence[Choice]:
    return _choices(chat, await chat.services.connection.listings())


async def others(chat: Chat) -> Sequence[Choice]:
    return [choice for choice in await installed(chat) if not choice.detail]


def _choices(chat: Chat, listings: list[Listing]) -> list[Choice]:
    """Only the model in use has a detail."""

    def plain(name: str) -> str:
        return name.lower().replace(":latest", "")

    details = {plain(chat.conversation.model): tr("commands.in_use")}
    found = (name for each in listings if isinstance(each, list) for name in each)
    return [Choice(name, name, details.get(plain(name), "")) for name in found]


async def pick_model(chat: Chat, *, other: bool = False) -> str | None:
    listings = await chat.services.connection.listings()
    problems = [each for each in listings if isinstance(each, Problem)]
    for problem in problems:
        chat.screen.notify(str(problem), "warning" if len(listings) > 1 else "error")
    if len(problems) == len(listings):
        return None
    choices = [choice for choice in _choices(chat, listings) if not (other and choice.detail)]
    if other and not choices:
        raise Problem("commands.no_other_model")
    title = tr("commands.pick_other_model" if other else "commands.pick_model")
    return await chat.screen.pick(title, among(choices))


async def switch(chat: Chat, name: str) -> None:
    if chosen := name or await pick_model(chat):
        await chat.conversation.use_model(chosen)
        chat.remember_model()
        chat.screen.notify(tr("commands.model_is", model=chat.conversation.model))


async def pull(chat: Chat, name: str) -> None:
    if not name:
        raise Problem("commands.pull_what")
    connection = chat.services.connection
    model = await connection.obtain(name, ask=False)
    bare, server = connection.split(model)
    if not (await connection.server(server).backend.describe(bare)).only_embeds:
        chat.screen.offer(tr("commands.offer_model", model=model), f"/model {model}")


async def system(chat: Chat, text: str) -> None:
    conversation = chat.conversation
    if text:
        conversation.set_system(None if text.lower() == "default" else text)
    chat.screen.notify(tr("commands.system_is", text=conversation.session.system))


async def personas(chat: Chat) -> Sequence[Choice]:
    return [Choice(name, name) for name in (*names(chat.services.folders.personas), "default")]


async def persona(chat: Chat, name: str) -> None:
    title = tr("commands.pick_persona")
    if chosen := name or await chat.screen.pick(title, among(await personas(chat))):
        if chosen == "default":
            chat.conversation.set_system(None)
        else:
            chat.services.use_system(chat.agent, None, chosen)
        chat.screen.notify(tr("commands.persona_is", name=chosen))


async def think(chat: Chat, level: str) -> None:
    conversation = chat.conversation
    if level:
        conversation.think = None if level.lower() == "default" else read_think(level)
        conversation.save_settings()
    word = next((w for w, value in THINK_LEVELS.items() if value == conversation.think), "default")
    chat.screen.notify(tr("commands.think_is", level=word))
    if conversation.think and conversation.info and not conversation.info.thinking:
        chat.screen.notify(tr("commands.cannot_think", model=conversation.model), "warning")


async def set_option(chat: Chat, argument: str) -> None:
    conversation = chat.conversation
    name, _, value = argument.removeprefix("parameter ").replace("=", " ", 1).partition(" ")
    name, value = name.lower().replace("-", "_"), value.strip()
    if name == "num_ctx":
        return await context(chat, value)
    if name in OPTIONS and value.lower() == "default":
        conversation.options.pop(name, None)
    elif name and (value or name not in OPTIONS):
        conversation.options[name] = read_option(name, value)
    conversation.save_settings()
    if conversation.options:
        chat.screen.table([(key, str(item)) for key, item in conversation.options.items()])
    else:
        chat.screen.notify(tr("commands.no_options"))
    return None


async def context(chat: Chat, size: str) -> None:
    conversation, meter = chat.conversation, chat.agent.meter
    info = await conversation.prepare()
    window = read_option("num_ctx", size) if size.lower() not in ("", "default") else None
    if window and info.max_window and window > info.max_window:
        raise Problem("commands.window_past_maximum", model=info.name, most=info.max_window)
    with chat.waiting(tr("screen.loading", model=info.name)):
        if size:
            await meter.set_window(window, quietly=True)
        await meter.learn_window(quietly=True)
    conversation.save_settings()
    used, fixed, tools = meter.used(), meter.fixed(), meter.tools(conversation.tools)
    figures = {
        "commands.context_window": meter.window,
        "commands.context_used": used,
        "commands.context_system": fixed - tools,
        "commands.context_tools": tools,
        "commands.context_history": max(used - fixed, 0),
        "commands.context_maximum": info.max_window,
    }
    chat.screen.table([(tr(key), f"{n:,}") for key, n in figures.items() if n is not None])


async def compact_now(chat: Chat, argument: str) -> None:
    conversation, meter = chat.conversation, chat.agent.meter
    if not (turns := split_turns(conversation.session.messages)):
        raise Problem("commands.no_turn")
    with chat.waiting(tr("screen.summarising", model=conversation.model)):
        await conversation.prepare()
        await meter.learn_window(quietly=True)
        await compact(conversation, meter, turns[:-1] or turns)
