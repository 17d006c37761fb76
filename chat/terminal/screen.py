"""The drawn chat: the flow of the conversation, with a prompt below that always takes keys."""

import asyncio
import os
import signal
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from prompt_toolkit.application import in_terminal

from chat.client import Client
from chat.events import Event, TurnStarted
from chat.keyboard import keyboard
from chat.screen import Finder, Level
from chat.terminal.asker import Asker
from chat.terminal.blocks import Kind
from chat.terminal.completion import ChatCompleter
from chat.terminal.composer import Composer, Recall
from chat.terminal.display import Display
from chat.terminal.keys import bindings
from chat.terminal.pastes import Pastes
from chat.terminal.questions import Picker
from chat.terminal.rows import Rows, duration
from chat.terminal.stage import Cursor
from chat.terminal.status import status_line
from chat.turn.draft import Draft
from chat.visible import one_line
from chat.words import say
from sessions.messages import Message

if TYPE_CHECKING:
    from chat.clipboard import Copied
    from chat.controller import Controller

INPUTS_RECALLED = 1000
QUEUE_ROWS = 3
SECOND_PRESS = 2.0  # seconds


class InlineScreen:
    controller: "Controller"

    def __init__(self, client: Client) -> None:
        self.queue: deque[Draft] = deque()
        self.is_starting = True
        self._client = client
        self._pastes = Pastes()
        self.display = Display(
            self._footing,
            lambda: client.conversation.model,
            hide_reasoning=client.settings.reasoning == "hide",
        )
        self.composer = Composer(
            keyboard(),
            bindings(self),
            ChatCompleter(client),
            Recall(lambda: map(self._recalled, client.store.inputs(INPUTS_RECALLED))),
        )
        self.asker = Asker(self.composer, self.display, client.approvals)
        self._arrived = asyncio.Event()
        self._is_leaving = False
        self._prompt: tuple[Rows, list[str], Cursor] | None = None  # kept until the next key
        self._offer: tuple[str, str] | None = None
        self._hint, self._interrupted_at = "", 0.0
        client.listeners += self._handle, self.asker.handle

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        """Enters once the prompt is up. However it is left, the terminal is restored."""
        app, is_up = self.composer.app, asyncio.Event()

        def on_render(_: object) -> None:
            self._prompt = None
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
            threading.Thread(target=_preload, daemon=True).start()
            asyncio.get_running_loop().call_later(0.02, setattr, self, "is_starting", False)
            yield
        finally:
            self.display.release(for_good=True)
            running.cancel()
            await asyncio.wait([running])

    # What the controller and the commands use

    async def read(self) -> Draft:
        while not (self.queue or self._is_leaving):
            self._arrived.clear()
            self.display.refresh()
            await self._arrived.wait()
        if self._is_leaving:
            raise EOFError
        return self.queue.popleft()

    def tell(self, text: str, level: Level = "info") -> None:
        self.display.flow.note(text, level)
        self.display.refresh()

    def echo(self, command: str) -> None:
        self._add("question", lambda rows: rows.question(TurnStarted("", "", command)))

    def table(self, rows: Sequence[tuple[str, str]]) -> None:
        self._add("note", lambda painter: painter.table(rows))

    def recap(self, turns: Sequence[list[Message]]) -> None:
        self.display.flow.recap(turns)
        self.display.refresh()

    def give_back(self, draft: Draft | None) -> None:
        texts = [self._pastes.collapse(each) for each in (draft, *self.queue) if each]
        self.queue.clear()
        if texts:
            self.composer.replace("\n".join(filter(None, (*texts, self.composer.buffer.text))))

    def offer(self, text: str, command: str) -> None:
        self._offer = text, command
        self.display.refresh()

    async def pick(self, title: str, find: Finder) -> str | None:
        return await self.asker.ask(Picker(title, find))

    async def copy(self, text: str) -> "Copied":
        from chat.clipboard import copy

        return await copy(text, self.display.device.write)

    def sign_off(self, copied: str) -> None:
        self.display.flow.sign_off(copied)
        self.display.refresh()

    def refresh(self) -> None:
        self.display.refresh()

    # What the keys do

    def submit(self) -> None:
        buffer = self.composer.buffer
        if self.asker.current:
            self.asker.submit()
        elif buffer.text.strip() and not self._client.mode.one_shot:
            draft = self._pastes.expand(buffer.text)
            buffer.reset(append_to_history=True)
            self._offer = None
            if not self.controller.accept(draft):
                self.queue.append(draft)
                self._arrived.set()

    def escape(self) -> None:
        if self.composer.buffer.complete_state:
            self.composer.buffer.cancel_completion()
        elif not self.asker.dismiss():
            self.controller.stop()

    def interrupt(self) -> None:
        if self.asker.dismiss() or self.controller.stop():
            return
        if self.composer.buffer.text:
            self.composer.buffer.reset(append_to_history=True)  # Up brings it back
        elif time.monotonic() - self._interrupted_at < SECOND_PRESS:
            self.leave()
        else:
            self._hint, self._interrupted_at = say("screen.again_to_leave"), time.monotonic()

    def leave(self) -> None:
        self._is_leaving = True
        self._arrived.set()
        self.controller.stop()

    def accept_offer(self) -> None:
        if self._offer:
            self.queue.append(Draft(self._offer[1]))
            self._arrived.set()
            self.submit()
            self._offer = None

    def open_live_or_viewer(self) -> None:
        session = self._client.conversation.session
        if not self.display.flow.toggle_live() and (messages := session.last_turns(2**31)):
            self.display.open_viewer(messages)

    def paste(self, pasted: str) -> None:
        from chat.attachments import dragged, mention

        buffer = self.composer.buffer
        # After a command or an `@`, a path is an argument and not a file to attach.
        is_argument = buffer.text.startswith("/") or buffer.text.endswith(("@", '@"'))
        if not (is_argument or self.asker.current) and (files := dragged(pasted)):
            space = " " if buffer.document.char_before_cursor.strip() else ""
            buffer.insert_text(space + "".join(f"{mention(file)} " for file in files))
        else:
            buffer.insert_text(self._pastes.take(pasted))

    def placeholder_before_caret(self) -> str:
        return self._pastes.placeholder_before(self.composer.buffer.document.text_before_cursor)

    def open_editor(self) -> None:
        async def edit() -> None:
            draft = self._pastes.expand(self.composer.buffer.text)
            with self.display.lent():
                self.composer.replace(draft.text)
                await self.composer.buffer.open_in_editor()
            self.composer.replace(self._pastes.restore(self.composer.buffer.text))
            self.composer.app.invalidate()

        self.composer.app.create_background_task(edit())

    def suspend(self) -> None:
        async def stop_until_continued() -> None:
            with self.display.lent():
                async with in_terminal():
                    os.kill(0, signal.SIGTSTP)
            self.display.refresh()

        self.composer.app.create_background_task(stop_until_continued())

    def _on_key(self, _: object) -> None:
        self._hint = ""
        self.asker.key_pressed()
        self.controller.user_is_typing()

    def _handle(self, event: Event) -> None:
        self.asker.progress_line = ""
        self.display.flow.handle(event, echo=not self._client.mode.one_shot)
        self.display.refresh()

    def _add(self, kind: Kind, lines: Callable[[Rows], list[str]]) -> None:
        self.display.flow.add(kind, lines)
        self.display.refresh()

    def _recalled(self, text: str) -> str:
        if Draft.from_stored(text).pasted:
            self._pastes.protect(text)
        return text

    def _footing(self, rows: Rows, height: int) -> tuple[list[str], Cursor | None]:
        if self._prompt is None or self._prompt[0] is not rows:
            self._prompt = rows, *self.composer.rows(rows, max(height // 3, 1))
        _, prompt, (row, column) = self._prompt
        above, below = self.asker.rows(rows, height - len(prompt) - 4)
        if not self.controller.is_busy:
            self.asker.progress_line = ""
        wait = self.asker.progress_line or self.display.flow.waiting()
        if activity := self.controller.activity:
            wait = f"{activity[0]} · {duration(time.monotonic() - activity[1])}"
            self.display.wake_in(1)
        if wait and not above:
            above = [rows.quiet(f"· {one_line(wait)}")]
        if self._client.mode.one_shot and not self.asker.current:
            return above + below or [""], None
        for draft in list(self.queue)[-QUEUE_ROWS:]:
            above.append(rows.quiet(say("screen.queued", text=one_line(draft.text[:200]))))
        if self._offer:
            above += rows.note(say("screen.offer_key", text=self._offer[0]), "warning")
        below = below or [rows.quiet(self._hint or status_line(self._client, self.controller))]
        return above + prompt + below, (len(above) + row, column)


def _preload() -> None:
    from chat.terminal.markdown.stream import preload

    preload()
