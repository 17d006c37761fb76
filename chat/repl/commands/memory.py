"""`/remember` and `/memory`."""

from chat.core.memory import Memory
from chat.core.recall import Recall
from chat.repl.chat import Chat
from chat.text.catalogue import Problem, tr
from tools.util.text import brief
from tools.util.threads import run_in_thread


async def remember(chat: Chat, text: str) -> None:
    recall = _recall(chat)
    if not text:
        raise Problem("memory.remember_what")
    line = chat.services.workspace.mask(text)
    await run_in_thread(lambda: recall.memory.add(line))
    await recall.read()
    chat.screen.notify(tr("memory.added", line=brief(line)))


async def show_or_change(chat: Chat, argument: str) -> None:
    recall = _recall(chat)
    match argument.lower().split():
        case ["edit"]:
            await _edit(chat, recall.memory)
        case ["forget", number]:
            await run_in_thread(lambda: _forget(recall.memory, number))
        case [_, *_]:
            raise Problem("memory.usage")
    lines = _numbered(await run_in_thread(recall.memory.text))
    if lines:
        mask = chat.services.workspace.mask
        chat.screen.table([(n, mask(line.removeprefix("- "))) for n, line in lines.items()])
    chat.screen.notify(tr("memory.kept_in" if lines else "memory.empty", path=recall.memory.path))
    await recall.read()


async def _edit(chat: Chat, memory: Memory) -> None:
    before = await run_in_thread(memory.text)
    edited = await chat.screen.edit(before)

    def save() -> None:
        # Another chat may have added a line while the editor was open.
        known = set(before.split("\n"))
        added = [line for line in _numbered(memory.text()).values() if line not in known]
        memory.write("\n".join([edited.rstrip(), *added]).lstrip("\n") + "\n")

    if edited.strip() != before.strip():
        await run_in_thread(save)


def _forget(memory: Memory, number: str) -> None:
    text = memory.text()
    if (line := _numbered(text).get(number)) is None:
        raise Problem("memory.no_such_line", number=number)
    memory.write("\n".join(each for each in text.split("\n") if each != line))


def _numbered(text: str) -> dict[str, str]:
    return {str(n): line for n, line in enumerate(filter(str.strip, text.split("\n")), 1)}


def _recall(chat: Chat) -> Recall:
    if not chat.conversation.recall:
        raise Problem("memory.off")
    return chat.conversation.recall
