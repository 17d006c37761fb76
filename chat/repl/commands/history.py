"""Commands on sessions and their turns. They move a pointer and destroy nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from os.path import expanduser
from pathlib import Path

from chat.core.context.compaction import split_turns
from chat.core.history import replay_turn
from chat.input.message import to_draft
from chat.repl.chat import Client
from chat.repl.controller import Controller
from chat.repl.screen import Choice
from chat.text.catalogue import Problem, tr
from sessions.messages import Message
from sessions.store import SessionInfo

SESSIONS_OFFERED = 50


async def new(chat: Controller, name: str) -> None:
    _check_not_open(chat, name)
    await chat.switch_to(chat.client.store.new(str(chat.client.folder), name=name or None))


async def choices(client: Client) -> Sequence[Choice]:
    return [
        Choice(info.id, info.id, info.title) for info in client.archive.recent(SESSIONS_OFFERED)
    ]


async def switch(chat: Controller, wanted: str) -> None:
    store = chat.client.archive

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
    if chosen and chosen != chat.client.conversation.session.id:
        await chat.switch_to(chat.client.stored_session(chosen))


async def retry(chat: Controller, argument: str) -> None:
    if argument.lower() not in ("", "raw"):
        raise Problem("settings.one_of", value=argument, choices="raw")
    asked, *answered = _take_back_last_turn(chat)
    again = _copy(asked)
    if argument:
        again.content, again.typed = asked.typed or asked.content, None
        again.details.pop("fixes", None)
    end = await chat.send(again, may_return=not answered)
    conversation = chat.client.conversation
    if answered and not (end.answer or end.tools):
        _take_back_last_turn(chat)
        for message in (asked, *answered):
            conversation.add(_copy(message))
        chat.screen.notify(tr("commands.earlier_answer_stays"))


async def edit(chat: Controller, argument: str) -> None:
    chat.screen.restore_draft(to_draft(_take_back_last_turn(chat)[0]))


async def undo(chat: Controller, argument: str) -> None:
    asked = _take_back_last_turn(chat)[0]
    chat.screen.notify(tr("commands.undone", text=" ".join(asked.content[:60].split())))


async def fork(chat: Controller, name: str) -> None:
    _check_not_open(chat, name)
    session = chat.client.conversation.session
    await chat.switch_to(session.fork(name or None), quietly=True)
    chat.screen.notify(
        tr("commands.forked", id=chat.client.conversation.session.id, old=session.id)
    )


async def rename(chat: Controller, title: str) -> None:
    session = chat.client.conversation.session
    session.rename(title)
    chat.screen.notify(tr("commands.renamed", title=session.title))


async def export(chat: Controller, name: str) -> None:
    from chat.repl.export import save

    session = chat.client.conversation.session
    default = re.sub(r"[^\w.-]", "-", f"ollark-{session.id}.md")
    path = Path(expanduser(name.strip("\"'") or default)).absolute()  # noqa: PTH111 (never raises)
    save(session.transcript(), path)
    chat.screen.notify(tr("commands.exported", path=path))


async def copy(chat: Controller, number: str) -> None:
    from chat.text.code_blocks import code_blocks

    turns = split_turns(chat.client.conversation.session.last_turns(2))
    text = next(filter(None, (replay_turn(turn)[1].answer for turn in reversed(turns))), "")
    if not text:
        raise Problem("commands.no_answer")
    if number:
        blocks = {str(place): block for place, block in enumerate(code_blocks(text), 1)}
        if number not in blocks:
            raise Problem("commands.no_such_block", number=number, count=len(blocks))
        text = blocks[number]
    chat.screen.notify(await chat.copy(text))


def _take_back_last_turn(chat: Controller) -> list[Message]:
    conversation = chat.client.conversation
    if not (turn := conversation.session.last_turns(1)):
        raise Problem("commands.no_turn")
    with conversation.saving():
        conversation.session.rewind(turn[0])
    chat.client.workspace.forget_seen()
    return turn


def _copy(message: Message) -> Message:
    return replace(message, details=message.details.copy(), id=None)


def _check_not_open(chat: Controller, name: str) -> None:
    if name.lower() == chat.client.conversation.session.id.lower():
        raise Problem("commands.already_here", id=name)
