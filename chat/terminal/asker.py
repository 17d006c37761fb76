"""Putting questions to the user, without ever taking typed-ahead keys for an answer."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any

from chat.keyboard import TYPING_PAUSE
from chat.terminal.composer import Composer
from chat.terminal.display import Display
from chat.terminal.rows import Rows
from chat.turn.draft import Draft
from chat.words import say

if TYPE_CHECKING:
    from chat.terminal.questions import Answer, Question


class Asker:
    def __init__(self, composer: Composer, display: Display) -> None:
        self.current: Question[Any] | None = None  # the question that has the keyboard
        self._composer, self._display = composer, display
        self._shown: Question[Any] | None = None
        self._body: tuple[Rows, list[str]] | None = None
        self._is_above = False
        self._was_misread = False
        self._last_key_at = 0.0
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, question: Question[Answer]) -> Answer | None:
        async with self._one_at_a_time:
            self._shown, self._body, self._is_above = question, None, False
            self._display.refresh()
            try:
                if question.needs_pause:
                    await self._typing_pause()
                return await self._lend_prompt(question)
            finally:
                self._shown = None
                self._display.refresh()

    def key_pressed(self) -> None:
        self._last_key_at = time.monotonic()

    def submit(self) -> None:
        typed = self._composer.pastes.draft()
        if self.current and not self.current.submit(typed.text) and typed.text.strip():
            self._composer.set_aside.append(typed)  # most likely, still part of a message
            self._was_misread = True
        self._composer.write(Draft(""))

    def dismiss(self) -> bool:
        if self.current and self.current.dismissable:
            self.current.settle(None)
            return True
        return False

    def rows(self, rows: Rows, room: int) -> tuple[list[str], list[str]]:
        """The rows of the question above the prompt, and those below it."""
        if not (question := self._shown):
            return [], []
        if self._body is None or self._body[0] != rows:
            body = question.body(rows)
            flow = self._display.flow
            # Too tall to stay live, it goes to scrollback, where all of it can be read.
            if flow and question.needs_pause and not self._is_above and len(body) > room - 4:
                flow.interject(body)
                self._is_above = True
            if self._is_above:
                body = rows.note(say("screen.see_above", count=len(body)), "warning")
            self._body = rows, body
        if not self.current:
            return list(self._body[1]), [rows.quiet(f"  {say('screen.after_pause')}")]
        typed = self._composer.buffer.text
        below = question.below(rows, typed, room - len(self._body[1]) + 2)
        stray = rows.note(say("screen.no_answer"), "warning") if self._was_misread else []
        return self._body[1] + stray, below

    async def _typing_pause(self) -> None:
        """Until it ends, keys still go to the draft."""
        self.key_pressed()
        while (left := self._last_key_at + TYPING_PAUSE - time.monotonic()) > 0:
            await asyncio.sleep(left)
            if self._display.is_covered or self._composer.app.layout.is_searching:
                self.key_pressed()

    async def _lend_prompt(self, question: Question[Answer]) -> Answer | None:
        composer = self._composer
        draft, caret = composer.pastes.draft(), composer.buffer.cursor_position
        self.current, composer.mark, composer.completes = question, "›", False
        composer.set_aside.append(draft)
        composer.write(Draft(""))
        try:
            with composer.lent():
                answer = await question.answer
                composer.write(Draft(""))
                return answer
        finally:
            self.current, composer.mark, composer.completes = None, "❯", True
            self._was_misread = False
            if composer.pastes.draft() == draft:
                composer.buffer.cursor_position = caret
