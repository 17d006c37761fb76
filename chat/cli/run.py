"""Running a chat or one question, on the front end that suits the terminal.

The prompt goes up first, and takes keys while a thread loads the rest. So this module imports the
rest late.
"""

from __future__ import annotations

import argparse
import asyncio
import gc
import sys
from contextlib import AsyncExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from chat.cli.signals import Signals
from chat.input.draft import Draft
from chat.input.keyboard import can_ask, is_dumb
from chat.text.catalogue import Problem
from chat.text.escaping import visible
from chat.text.stdio import print_stderr

if TYPE_CHECKING:
    from chat.config.folders import Folders
    from chat.config.settings import Settings
    from chat.core.events import TurnEnded

STATUSES = {"complete": 0, "failed": 1, "cut_off": 1, "cancelled": 130}


async def run(flags: argparse.Namespace, draft: Draft | None) -> int:
    signals = Signals()
    try:
        # The terminal is restored first, as closing the chat can take a while.
        async with AsyncExitStack() as closing, AsyncExitStack() as drawing:
            prompt = None
            if can_ask() and not (is_dumb() or flags.plain or flags.json):
                from chat.terminal.prompt import Prompt

                prompt = Prompt(only_asks=draft is not None)
                await drawing.enter_async_context(prompt.shown())
            folders, settings = await asyncio.to_thread(_load, flags, draws=prompt is not None)
            from chat import app

            opening = app.open_chat(flags, folders, settings, one_shot=draft is not None)
            controller = await closing.enter_async_context(opening)
            drawing.enter_context(
                app.drawn_front_end(controller, prompt)
                if prompt
                else app.plain_front_end(controller, as_json=flags.json)
            )
            # In an editor, Ctrl+C is meant for the editor.
            signals.stop_reply = lambda: (
                bool(prompt and prompt.display.is_covered) or controller.stop()
            )
            if flags.auto:
                from chat.repl.commands.permissions import start_auto

                await start_auto(controller.chat.services)
            if flags.shell and draft:
                from chat.cli.shell import propose

                gc.enable()
                return await propose(controller.chat, draft, signals)
            app.start_mirror(controller.chat.services, asked=flags.feishu)
            gc.freeze()
            gc.enable()
            if draft:
                end = await controller.answer_once(draft, in_parts=flags.in_parts)
                if end and flags.code:
                    _print_code(end)
                return STATUSES[end.outcome if end else "failed"]
            await controller.run()
    except asyncio.CancelledError:
        pass
    return signals.status


def _print_code(end: TurnEnded) -> None:
    """Half a program, or prose, must not reach whatever runs the output."""
    from chat.text.code_blocks import main_code

    is_whole = end.outcome == "complete"
    if is_whole and (code := main_code(end.answer)):
        print(visible(code) if sys.stdout.isatty() else code)
        return
    if end.answer:
        print_stderr(end.answer)
    if is_whole:
        raise Problem("cli.no_code")


def _load(flags: argparse.Namespace, *, draws: bool) -> tuple[Folders, Settings]:
    from chat.config.environment import settings_in_force
    from chat.config.folders import Folders

    folders = Folders.find()
    settings = settings_in_force(folders, flags)
    import_module("chat.app")
    if draws:
        import_module("chat.terminal.dialogue")
        import_module("chat.terminal.markdown.stream").preload()
    return folders, settings
