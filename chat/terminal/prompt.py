"""The prompt. It is up and taking keys before Rich's console and the chat have loaded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chat.input.keyboard import keyboard
from chat.terminal.cells import clip
from chat.terminal.composer import Composer
from chat.terminal.display import Display
from chat.terminal.draft_queue import DraftQueue
from chat.terminal.keys import KeyHandler
from chat.terminal.question_queue import QuestionQueue
from chat.terminal.theme import QUIET
from chat.terminal.writer import Cursor
from chat.text.catalogue import tr
from chat.text.escaping import one_line

QUEUE_ROWS = 3


class Prompt:
    def __init__(self, *, only_asks: bool) -> None:
        """With `only_asks`, it takes no messages, and shows only while a question is open."""
        self.queue = DraftQueue()
        self.display = Display(self.draw)
        self.composer = Composer(keyboard())
        self.questions = QuestionQueue(self.composer, self.display)
        self.keys = KeyHandler(
            self.display, self.composer, self.questions, self.queue, takes_messages=not only_asks
        )
        self.keys.install()

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        """Enters once the prompt is up. However it is left, the terminal is restored."""
        app, is_up = self.composer.app, asyncio.Event()

        def on_render(_: object) -> None:
            self.display.refresh()
            is_up.set()

        def on_end(task: asyncio.Task[None]) -> None:
            is_up.set()
            if not task.cancelled():
                task.exception()  # EOFError, once the terminal has closed
            self.keys.leave()

        app.after_render += on_render
        self.display.acquire()
        running = asyncio.create_task(
            app.run_async(set_exception_handler=False, handle_sigint=False)
        )
        running.add_done_callback(on_end)
        try:
            await is_up.wait()
            await asyncio.sleep(0)  # the first frame
            asyncio.get_running_loop().call_later(0.02, setattr, self.keys, "is_starting", False)
            yield
        finally:
            self.display.release(last_lines=self._save_unsent())
            running.cancel()
            await asyncio.wait([running])

    def draw(self, width: int, height: int) -> tuple[list[str], Cursor | None]:
        """The queue and the draft, and where the caret is in them."""
        if not (self.keys.takes_messages or self.questions.active):
            return [], None
        queued = [
            QUIET.render(clip(tr("screen.queued", text=one_line(draft.text[:200])), width))
            for draft in self.queue.drafts[-QUEUE_ROWS:]
        ]
        lines, (row, column) = self.composer.draw(width, max(height // 3, 1))
        return queued + lines, (len(queued) + row, column)

    def _save_unsent(self) -> list[str]:
        """Stores all that was typed and not sent, and returns it as lines to leave on screen."""
        from chat.terminal.console import draw
        from chat.terminal.widgets import note

        composer, lines = self.composer, []
        for draft in (*self.queue.drafts, *composer.set_aside, composer.pastes.draft()):
            if draft.text.strip():
                self.keys.chat.save_unsent(draft)
                text = tr("screen.not_sent", text=composer.pastes.shown(draft))
                lines += draw(note(text, "info"), self.display.width)
        return lines
