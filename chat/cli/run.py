"""Running a chat or one question, on the front end that suits the terminal.

The prompt goes up first, and takes keys while a thread loads the rest. So this module imports the
rest late.
"""

from __future__ import annotations

import argparse
import asyncio
import gc
from contextlib import AsyncExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from chat.cli.signals import Signals
from chat.keyboard import can_ask, is_dumb
from chat.turn.draft import Draft

if TYPE_CHECKING:
    from chat.client import Client
    from chat.folders import Folders
    from chat.settings import Settings

STATUSES = {"complete": 0, "failed": 1, "cut_off": 1, "cancelled": 130}
SOON_NEEDED = ("chat.backends.link", "chat.commands.table")


async def run(flags: argparse.Namespace, draft: Draft | None) -> int:
    signals = Signals()
    try:
        # The terminal is restored first, as closing the client can take a while.
        async with AsyncExitStack() as closing, AsyncExitStack() as drawing:
            prompt = None
            if can_ask() and not (is_dumb() or flags.plain or flags.json):
                from chat.terminal.prompt import Prompt

                prompt = Prompt(only_asks=draft is not None)
                await drawing.enter_async_context(prompt.shown())
            folders, settings = await asyncio.to_thread(_load, flags, draws=prompt is not None)
            from chat.cli import front_ends
            from chat.cli.start import open_client

            client = open_client(flags, folders, settings, one_shot=draft is not None)
            closing.push_async_callback(_close, client)
            front_end = (
                front_ends.drawn(client, prompt)
                if prompt
                else front_ends.plain(client, as_json=flags.json)
            )
            controller = drawing.enter_context(front_end)
            # In an editor, Ctrl+C is meant for the editor.
            signals.stop_reply = lambda: (
                bool(prompt and prompt.display.is_covered) or controller.stop()
            )
            front_ends.mirror(client, asked=flags.feishu)
            gc.freeze()
            gc.enable()
            if draft:
                end = await controller.answer_once(draft)
                return STATUSES[end.outcome if end else "failed"]
            await controller.chat()
    except asyncio.CancelledError:
        pass
    return signals.status


def _load(flags: argparse.Namespace, *, draws: bool) -> tuple[Folders, Settings]:
    from chat.environment import settings_in_force
    from chat.folders import Folders

    folders = Folders.find()
    settings = settings_in_force(folders, flags)
    for name in ("chat.cli.start", "chat.cli.front_ends", *SOON_NEEDED):
        import_module(name)
    if draws:
        import_module("chat.terminal.dialogue")
        import_module("chat.terminal.markdown.stream").preload()
    return folders, settings


async def _close(client: Client) -> None:
    import shlex

    from chat.streams import note
    from chat.words import say

    session = client.conversation.session
    if session.stored and client.mode.save and not client.mode.one_shot:
        note(say("cli.how_to_resume", id=shlex.quote(session.id)))
    await client.close()
