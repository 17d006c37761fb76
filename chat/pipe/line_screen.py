"""A chat in plain lines: for `--plain`, dumb terminals and redirected output."""

import asyncio
import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from chat.core.events import Level
from chat.core.history import replay_turn
from chat.input.draft import Draft
from chat.repl.controller import Controller
from chat.repl.screen import Finder
from chat.text.catalogue import Problem, tr
from chat.text.stdio import print_stderr
from sessions.messages import Message

if TYPE_CHECKING:
    from chat.repl.clipboard import Copied

KEYS = {"Alt+Enter": "commands.key_new_line", "Ctrl+C": "commands.key_stop"}


class LineScreen:
    keys = KEYS

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._draft: Draft | None = None

    async def read(self) -> Draft:
        from chat.pipe.line_prompt import read_line  # a piped answer needs no prompt-toolkit

        controller = self._controller
        vi_keys = controller.chat.services.settings.editing == "vi"
        while True:
            draft, self._draft = self._draft, None
            history = controller.earlier_inputs()
            try:
                entered = await read_line(
                    "❯ ", draft, history, controller.add_to_history, vi_keys=vi_keys
                )
            except InterruptedError:
                print_stderr(tr("screen.how_to_leave"))
                continue
            if entered.text.strip():
                controller.accept(entered)
                return entered

    def notify(self, text: str, level: Level = "info") -> None:
        print_stderr(text)

    def echo(self, command: str) -> None:
        """What was typed is still on the screen."""

    def refresh(self) -> None:
        """There is no status line."""

    def table(self, rows: Sequence[tuple[str, str]]) -> None:
        from chat.terminal import console, widgets  # a piped answer needs no Rich

        text = io.StringIO()
        page = console.console_for(text)
        page.width = console.console_for(sys.stderr).width
        page.print(widgets.name_table(rows, page.width))
        print_stderr(text.getvalue().removesuffix("\n"))

    def show(self, text: str, form: str) -> None:
        print_stderr(text)

    def recap(self, turns: Sequence[list[Message]]) -> None:
        for start, reply in map(replay_turn, turns):
            print_stderr(f"❯ {start.text}\n{reply.answer}\n")

    def restore_draft(self, draft: Draft | None) -> None:
        self._draft = draft

    def offer(self, text: str, command: str, *, then_send: bool = False) -> None:
        print_stderr(tr("screen.offer_command", text=text, command=command))

    async def pick(self, title: str, find: Finder) -> str | None:
        from chat.pipe.line_prompt import read_line  # a piped answer needs no prompt-toolkit

        found = await asyncio.to_thread(find, "")
        choices = {str(number): choice for number, choice in enumerate(found[:20], 1)}
        self.table([(key, f"{choice.label}  {choice.detail}") for key, choice in choices.items()])
        try:
            typed = (await read_line(f"{title} ")).text.strip()
        except (EOFError, InterruptedError):
            return None
        if not typed or typed in choices:
            return choices[typed].value if typed else None
        found = await asyncio.to_thread(find, typed)
        found = [choice for choice in found if choice.value == typed] or found
        if len(found) != 1:
            raise Problem("screen.no_one_match", text=typed)
        return found[0].value

    async def edit(self, text: str) -> str:
        from chat.input.editor import edit_text

        return await edit_text(text)

    async def copy(self, text: str) -> "Copied":
        from chat.repl.clipboard import copy

        return await copy(text, lambda code: print(code, end="", file=sys.stderr, flush=True))

    def end_turn(self, copying: asyncio.Task[str] | None) -> None:
        """Plain output has no footer."""
