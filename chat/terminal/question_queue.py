"""Asks one question at a time, and never takes typed-ahead keys for an answer."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any

from chat.input.draft import Draft
from chat.input.keyboard import TYPING_PAUSE
from chat.terminal.composer import Composer
from chat.terminal.display import Display

if TYPE_CHECKING:
    from chat.terminal.questions import Answer, Question


class QuestionQueue:
    def __init__(self, composer: Composer, display: Display) -> None:
        self.active: Question[Any] | None = None  # `shown`, once it has the keyboard
        self._composer, self._display = composer, display
        self.shown: Question[Any] | None = None
        self.was_misread = False  # something was entered that is no answer
        self._last_key_at = 0.0
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, question: Question[Answer]) -> Answer | None:
        async with self._one_at_a_time:
            self.shown = question
            self._display.refresh()
            try:
                if question.needs_pause:
                    await self._typing_pause()
                return await self._read_answer(question)
            finally:
                self.shown = None
                self._display.refresh()

    def key_pressed(self) -> None:
        self._last_key_at = time.monotonic()

    def submit(self) -> None:
        typed = self._composer.pastes.draft()
        if self.active and not self.active.submit(typed.text) and typed.text.strip():
            self._composer.set_aside.append(typed)  # most likely, still part of a message
            self.was_misread = True
        self._composer.write(Draft(""))

    def dismiss(self) -> bool:
        if self.active and self.active.dismissable:
            self.active.settle(None)
            return True
        return False

    def move(self, step: int) -> None:
        if self.active:
            self.active.move(step)

    async def _typing_pause(self) -> None:
        """Until it ends, keys still go to the draft."""
        self.key_pressed()
        while (left := self._last_key_at + TYPING_PAUSE - time.monotonic()) > 0:
            await asyncio.sleep(left)
            if self._display.is_covered or self._composer.app.layout.is_searching:
                self.key_pressed()

    async def _read_answer(self, question: Question[Answer]) -> Answer | None:
        composer = self._composer
        draft, caret = composer.pastes.draft(), composer.buffer.cursor_position
        self.active, composer.mark, composer.completes = question, "›", False
        composer.set_aside.append(draft)
        composer.write(Draft(""))
        try:
            with composer.borrowed():
                answer = await question.answer
                composer.write(Draft(""))
                return answer
        finally:
            self.active, composer.mark, composer.completes = None, "❯", True
            self.was_misread = False
            if composer.pastes.draft() == draft:
                composer.buffer.cursor_position = caret
