"""Commands on sessions and their turns. They move a pointer and destroy nothing."""

import asyncio
import re
from collections.abc import Sequence
from datetime import datetime
from os.path import expanduser
from pathlib import Path

from chat.core.context.compaction import split_turns
from chat.core.events import TurnEnded
from chat.core.history import replay_turn
from chat.core.retry import retry_last_turn, rewind_last_turn
from chat.input.message import to_draft
from chat.repl.chat import Chat
from chat.repl.screen import Choice
from chat.text.catalogue import Problem, tr
from sessions.messages import Message
from sessions.store import SessionInfo

SESSIONS_OFFERED = 50


async def new(chat: Chat, name: str) -> None:
    _check_not_open(chat, name)
    store, folder = chat.services.storage.store, str(chat.services.folder)
    await chat.switch_to(await chat.conversation.writer.call(store.new, folder, name=name or None))


async def choices(chat: Chat) -> Sequence[Choice]:
    recent = await asyncio.to_thread(chat.services.storage.archive.recent, SESSIONS_OFFERED)
    return [Choice(info.id, info.id, info.title) for info in recent]


async def switch(chat: Chat, wanted: str) -> None:
    store = chat.services.storage.archive

    def choice(info: SessionInfo, found: str = "") -> Choice:
        day = f"{datetime.fromtimestamp(info.updated):%Y-%m-%d}"
        return Choice(info.id, f"{info.id}  {info.title[:30]}", found or f"{day} · {info.model}")

    def find(text: str) -> list[Choice]:
        recent = store.recent(SESSIONS_OFFERED)
        named = [
            choice(info) for info in recent if text.lower() in f"{info.id} {info.title}".lower()
        ]
        hits = store.search(text, SESSIONS_OFFERED) if text else []
        found = [choice(hit.session, hit.before[-8:] + hit.match + hit.after) for hit in hits]
        return list({each.value: each for each in (*named, *found)}.values())

    chosen = wanted or await chat.screen.pick(tr("commands.pick_session"), find)
    if chosen and chosen != chat.session.id:
        find_session = chat.services.storage.stored_session
        await chat.switch_to(await chat.conversation.writer.call(find_session, chosen))


async def retry(chat: Chat, argument: str) -> None:
    if argument.lower() not in ("", "raw"):
        raise Problem("settings.one_of", value=argument, choices="raw")

    async def send(question: Message, was_answered: bool) -> TurnEnded:
        return await chat.send(question, may_return=not was_answered)

    if not await retry_last_turn(chat.conversation, send, raw=bool(argument)):
        chat.screen.notify(tr("commands.earlier_answer_stays"))


async def edit(chat: Chat, argument: str) -> None:
    chat.screen.restore_draft(to_draft((await rewind_last_turn(chat.conversation))[0]))


async def undo(chat: Chat, argument: str) -> None:
    asked = (await rewind_last_turn(chat.conversation))[0]
    chat.screen.notify(tr("commands.undone", text=" ".join(asked.content[:60].split())))


async def fork(chat: Chat, name: str) -> None:
    _check_not_open(chat, name)
    session = chat.session
    await chat.switch_to(
        await chat.conversation.writer.call(session.fork, name or None), quietly=True
    )
    chat.screen.notify(tr("commands.forked", id=chat.session.id, old=session.id))


async def rename(chat: Chat, title: str) -> None:
    session = chat.session
    await chat.conversation.writer.call(session.rename, title)
    chat.screen.notify(tr("commands.renamed", title=session.title))


async def export(chat: Chat, name: str) -> None:
    from chat.repl.export import save

    session = chat.session
    default = re.sub(r"[^\w.-]", "-", f"ollark-{session.id}.md")
    path = Path(expanduser(name.strip("\"'") or default)).absolute()  # noqa: PTH111 (never raises)
    await chat.conversation.writer.call(lambda: save(session.transcript(), path))
    chat.screen.notify(tr("commands.exported", path=path))


async def copy(chat: Chat, number: str) -> None:
    from chat.text.code_blocks import code_blocks

    turns = split_turns(await chat.last_turns(2))
    text = next(filter(None, (replay_turn(turn)[1].answer for turn in reversed(turns))), "")
    if not text:
        raise Problem("commands.no_answer")
    if number:
        blocks = {str(place): block for place, block in enumerate(code_blocks(text), 1)}
        if number not in blocks:
            raise Problem("commands.no_such_block", number=number, count=len(blocks))
        text = blocks[number]
    chat.screen.notify(await chat.copy(text))


def _check_not_open(chat: Chat, name: str) -> None:
    if name.lower() == chat.session.id.lower():
        raise Problem("commands.already_here", id=name)
