"""The prompt: what is typed, pasted and queued. It is up before the rest has loaded."""

import asyncio
import os
import signal
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from prompt_toolkit.application import in_terminal

from chat.keyboard import keyboard
from chat.terminal.asker import Asker
from chat.terminal.composer import Composer
from chat.terminal.display import Display
from chat.terminal.keys import bindings
from chat.terminal.rows import Rows
from chat.terminal.stage import Cursor
from chat.turn.draft import Draft
from chat.visible import one_line
from chat.words import say

QUEUE_ROWS = 3
SECOND_PRESS = 2.0  # seconds


class Host:
    """What the prompt needs of the chat. As it stands, it is the chat that has not yet begun."""

    def accept(self, draft: Draft) -> bool:
        """True if it has been dealt with, and need not be queued."""
        return False

    def save_unsent(self, draft: Draft) -> None:
        """Stores it in the input history, as the program ends."""

    def stop(self) -> bool:
        """False if there was nothing to stop."""
        return False

    def key_pressed(self) -> None:
        pass

    def open_more(self) -> None:
        pass

    def waiting_line(self) -> str:
        return ""

    def status_line(self) -> str:
        return ""


class Prompt:
    def __init__(self, *, only_asks: bool) -> None:
        """With `only_asks`, it takes no messages, and shows only while a question is open."""
        self.host = Host()
        self.queue: deque[Draft] = deque()
        self.is_starting = True
        self.display = Display(self._footing)
        self.composer = Composer(keyboard(), bindings(self))
        self.asker = Asker(self.composer, self.display)
        self._only_asks = only_asks
        self._arrived = asyncio.Event()
        self._is_leaving = False
        self._laid_out: tuple[Rows, list[str], Cursor] | None = None  # kept until the next key
        self._offer: tuple[str, str, bool] | None = None
        self._hint, self._interrupted_at = "", 0.0

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        """Enters once the prompt is up. However it is left, the terminal is restored."""
        app, is_up = self.composer.app, asyncio.Event()

        def on_render(_: object) -> None:
            self._laid_out = None
            self.display.refresh()
            is_up.set()

        def on_end(task: asyncio.Task[None]) -> None:
            is_up.set()
            if not task.cancelled():
                task.exception()  # EOFError, once the terminal has closed
            self.leave()

        app.after_render += on_render
        app.key_processor.before_key_press += self._on_key
        self.display.take()
        running = asyncio.create_task(
            app.run_async(set_exception_handler=False, handle_sigint=False)
        )
        running.add_done_callback(on_end)
        try:
            await is_up.wait()
            await asyncio.sleep(0)  # the first frame
            asyncio.get_running_loop().call_later(0.02, setattr, self, "is_starting", False)
            yield
        finally:
            self.display.release(last_words=self._save_unsent())
            running.cancel()
            await asyncio.wait([running])

    async def read(self) -> Draft:
        while not (self.queue or self._is_leaving):
            self._arrived.clear()
            self.display.refresh()
            await self._arrived.wait()
        if self._is_leaving:
            raise EOFError
        return self.queue.popleft()

    def give_back(self, draft: Draft | None) -> None:
        """A command queued behind a returned message was meant to follow it, so it is dropped."""
        messages, waiting, dropped = [draft] if draft else [], deque[Draft](), []
        for each in self.queue:
            if not each.command:
                messages.append(each)
            elif messages:
                dropped.append(each.text)
            else:
                waiting.append(each)
        self.queue = waiting
        if messages:
            self.composer.put_before(messages)
        if dropped and self.display.flow:
            self.display.flow.note(say("screen.not_run", commands=" · ".join(dropped)), "warning")

    def offer(self, text: str, command: str, *, then_send: bool) -> None:
        self._offer = text, command, then_send
        self.display.refresh()

    # What the keys do

    def submit(self) -> None:
        buffer = self.composer.buffer
        if self.asker.current:
            self.asker.submit()
        elif buffer.text.strip() and not self._only_asks:
            draft = self.composer.take()
            self._offer = None
            if not self.host.accept(draft):
                self.queue.append(draft)
                self._arrived.set()

    def escape(self) -> None:
        if self.composer.buffer.complete_state:
            self.composer.buffer.cancel_completion()
        elif not self.asker.dismiss():
            self.host.stop()

    def interrupt(self) -> None:
        if self.asker.dismiss() or self.host.stop():
            return
        if self.queue:  # entered this very moment
            self.take_back_queued()
        elif self.composer.buffer.text:
            self.composer.take()
        elif time.monotonic() - self._interrupted_at < SECOND_PRESS:
            self.leave()
        else:
            self._hint, self._interrupted_at = say("screen.again_to_leave"), time.monotonic()

    def leave(self) -> None:
        self._is_leaving = True
        self._arrived.set()
        self.host.stop()

    def take_back_queued(self) -> None:
        self.composer.put_before([self.queue.pop()])

    def accept_offer(self) -> None:
        if self._offer:
            (_, command, then_send), self._offer = self._offer, None
            self.queue.append(Draft(command))
            self._arrived.set()
            if then_send:
                self.submit()

    def paste(self, pasted: str) -> None:
        from chat.attachments import dragged, mention

        buffer = self.composer.buffer
        # After a command or an `@`, a path is an argument and not a file to attach.
        is_argument = buffer.text.startswith("/") or buffer.text.endswith(("@", '@"'))
        if not (is_argument or self.asker.current) and (files := dragged(pasted)):
            space = " " if buffer.document.char_before_cursor.strip() else ""
            buffer.insert_text(space + "".join(f"{mention(file)} " for file in files))
        else:
            self.composer.pastes.insert(pasted)

    def open_editor(self) -> None:
        composer = self.composer

        async def edit() -> None:
            with self.display.lent(), composer.lent():
                composer.write(composer.pastes.draft(), whole=True)
                await composer.buffer.open_in_editor()
                composer.write(composer.pastes.draft())

        composer.app.create_background_task(edit())

    def suspend(self) -> None:
        async def stop_until_continued() -> None:
            with self.display.lent():
                async with in_terminal():
                    os.kill(0, signal.SIGTSTP)
            self.display.refresh()

        self.composer.app.create_background_task(stop_until_continued())

    def _save_unsent(self) -> list[str]:
        """Stores all that was typed and not sent, and returns it as rows to leave on screen."""
        typed = *self.queue, *self.composer.set_aside, self.composer.pastes.draft()
        drafts = [draft for draft in typed if draft.text.strip()]
        for draft in drafts:
            self.host.save_unsent(draft)
        texts = (say("screen.not_sent", text=self.composer.pastes.shown(draft)) for draft in drafts)
        return [row for text in texts for row in self.display.rows.note(text, "info")]

    def _on_key(self, _: object) -> None:
        self._hint = ""
        self.asker.key_pressed()
        self.host.key_pressed()

    def _footing(self, rows: Rows, height: int) -> tuple[list[str], Cursor | None]:
        if self._laid_out is None or self._laid_out[0] is not rows:
            self._laid_out = rows, *self.composer.rows(rows, max(height // 3, 1))
        _, text, (row, column) = self._laid_out
        above, below = self.asker.rows(rows, height - len(text) - 4)
        if not above and (wait := self.host.waiting_line()):
            above = [rows.quiet(f"· {one_line(wait)}")]
        if self._only_asks and not self.asker.current:
            return above + below or [""], None
        for draft in list(self.queue)[-QUEUE_ROWS:]:
            above.append(rows.quiet(say("screen.queued", text=one_line(draft.text[:200]))))
        if self._offer:
            above += rows.note(say("screen.offer_key", text=self._offer[0]), "warning")
        below = below or [rows.quiet(self._hint or self.host.status_line())]
        return above + text + below, (len(above) + row, column)
