"""What each key does. prompt-toolkit's Emacs or vi bindings do the rest of the editing."""

import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from prompt_toolkit.application import in_terminal
from prompt_toolkit.filters import Condition, Filter, is_searching, vi_mode, vi_navigation_mode
from prompt_toolkit.key_binding import KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys

from chat.input.draft import Draft
from chat.input.toolkit_patches import read_shift_enter_as_ctrl_j
from chat.terminal.composer import Composer
from chat.terminal.display import Display
from chat.terminal.draft_queue import DraftQueue
from chat.terminal.question_queue import QuestionQueue
from chat.text.catalogue import tr

SECOND_PRESS = 2.0  # seconds
KEYS = {
    "Enter": "commands.key_send",
    "Alt+Enter, Ctrl+J": "commands.key_new_line",
    "Esc": "commands.key_stop",
    "Tab": "commands.key_complete",
    "Ctrl+O": "commands.key_open",
    "Ctrl+R": "commands.key_history",
    "Ctrl+X Ctrl+E": "commands.key_editor",
}


@dataclass(frozen=True, slots=True)
class Callbacks:
    """How the prompt reaches the chat. The defaults serve until the chat has loaded."""

    accept: Callable[[Draft], bool] = lambda draft: False  # True if it need not be queued
    stop: Callable[[], bool] = lambda: False  # False if there was nothing to stop
    key_pressed: Callable[[], None] = lambda: None
    open_more: Callable[[], None] = lambda: None
    save_unsent: Callable[[Draft], None] = lambda draft: None


@dataclass(slots=True)
class KeyHandler:
    display: Display
    composer: Composer
    questions: QuestionQueue
    queue: DraftQueue
    takes_messages: bool
    chat: Callbacks = field(default_factory=Callbacks)
    is_starting: bool = True
    hint: str = ""  # replaces the status line until the next key
    _interrupted_at: float = 0.0

    def install(self) -> None:
        read_shift_enter_as_ctrl_j()
        composer, keys, buffer = self.composer, self.composer.bindings, self.composer.buffer
        viewing = Condition(lambda: self.display.viewer is not None)
        asked = Condition(lambda: self.questions.active is not None) & ~viewing
        anywhere = ~viewing & ~is_searching
        writing = anywhere & ~asked
        is_empty = Condition(lambda: not buffer.text)
        placeholder = composer.pastes.placeholder_before_caret

        def bind(*names: str, when: Filter = writing, do: Callable[[], object]) -> None:
            @keys.add(*names, filter=when)
            def handler(event: KeyPressEvent) -> None:
                do()

        bind("enter", when=anywhere, do=self._submit)
        bind("c-j", when=anywhere, do=self._new_line)
        bind("escape", "enter", do=lambda: buffer.insert_text("\n"))
        # With vi keys, Esc first ends the insertion or the command that is under way.
        bind("escape", when=anywhere & (~vi_mode | vi_navigation_mode | is_empty), do=self._escape)
        bind("c-c", when=anywhere, do=self._interrupt)
        bind("c-d", when=writing & is_empty, do=self.leave)
        bind("c-o", when=anywhere, do=lambda: self.chat.open_more())
        bind("c-g", do=self._accept_offer)
        bind("c-l", when=anywhere, do=self.display.clear)
        bind("up", do=buffer.auto_up)
        has_queued = Condition(lambda: bool(self.queue.drafts))
        bind("up", when=writing & is_empty & has_queued, do=self._take_back_queued)
        bind("up", when=asked, do=lambda: self.questions.move(-1))
        bind("down", when=asked, do=lambda: self.questions.move(1))
        bind(
            "tab", when=writing & Condition(composer.awaits_completions), do=composer.complete_later
        )
        bind("tab", when=asked, do=lambda: self.questions.move(1))
        bind(
            "backspace",
            when=writing & Condition(lambda: bool(placeholder())),
            do=lambda: buffer.delete_before_cursor(len(placeholder())),
        )
        if hasattr(signal, "SIGTSTP"):
            keys.add("c-z", filter=anywhere)(self._suspend)
        # The timeout that keeps Esc quick is too short for Ctrl+X Ctrl+E, so each is bound alone.
        keys.add("c-x", filter=writing, eager=True)(lambda event: None)
        keys.add("c-e", filter=writing)(self._editor_or_line_end)
        keys.add(Keys.BracketedPaste, filter=anywhere)(self._paste)
        keys.add(Keys.Any, filter=viewing, eager=True)(self._in_viewer)
        composer.app.key_processor.before_key_press += self._before_key

    def leave(self) -> None:
        self.queue.close()
        self.chat.stop()

    def _before_key(self, _: object) -> None:
        self.hint = ""
        self.questions.key_pressed()
        self.chat.key_pressed()

    def _submit(self) -> None:
        if self.questions.active:
            self.questions.submit()
        elif self.composer.buffer.text.strip() and self.takes_messages:
            draft, self.queue.offer = self.composer.take(), None
            if not self.chat.accept(draft):
                self.queue.put(draft)

    def _new_line(self) -> None:
        if self.is_starting:  # before the prompt was up, the terminal turned Enter into Ctrl+J
            self._submit()
        elif not self.questions.active:
            self.composer.buffer.insert_text("\n")

    def _escape(self) -> None:
        if self.composer.buffer.complete_state:
            self.composer.buffer.cancel_completion()
        elif not (self.questions.dismiss() or self.chat.stop()) and vi_mode():
            self.composer.app.vi_state.input_mode = InputMode.NAVIGATION

    def _interrupt(self) -> None:
        if self.questions.dismiss() or self.chat.stop():
            return
        if self.queue.drafts:  # entered, but the chat has not taken it yet
            self._take_back_queued()
        elif self.composer.buffer.text:
            self.composer.take()
        elif time.monotonic() - self._interrupted_at < SECOND_PRESS:
            self.leave()
        else:
            self.hint, self._interrupted_at = tr("screen.again_to_leave"), time.monotonic()

    def _take_back_queued(self) -> None:
        self.composer.put_before([self.queue.drafts.pop()])

    def _accept_offer(self) -> None:
        if offer := self.queue.offer:
            self.queue.offer = None
            self.queue.put(Draft(offer.command))
            if offer.then_send:
                self._submit()

    def _paste(self, event: KeyPressEvent) -> None:
        from chat.input.attachments import dragged, mention  # too slow for the launch

        buffer = self.composer.buffer
        # After a command or an `@`, a path is an argument and not a file to attach.
        is_argument = buffer.text.startswith("/") or buffer.text.endswith(("@", '@"'))
        if not (is_argument or self.questions.active) and (files := dragged(event.data)):
            space = " " if buffer.document.char_before_cursor.strip() else ""
            buffer.insert_text(space + "".join(f"{mention(file)} " for file in files))
        else:
            self.composer.pastes.insert(event.data)

    def _editor_or_line_end(self, event: KeyPressEvent) -> None:
        if [press.key for press in event.previous_key_sequence] == [Keys.ControlX]:
            event.app.create_background_task(self._open_editor())
        else:
            buffer = event.current_buffer
            buffer.cursor_position += buffer.document.get_end_of_line_position()

    async def _open_editor(self) -> None:
        composer = self.composer
        with self.display.released(), composer.borrowed():
            composer.write(composer.pastes.draft(), whole=True)
            await composer.buffer.open_in_editor()
            composer.write(composer.pastes.draft())

    async def _suspend(self, event: KeyPressEvent) -> None:
        with self.display.released():
            async with in_terminal():
                if sys.platform != "win32":
                    os.kill(0, signal.SIGTSTP)
        self.display.refresh()

    def _in_viewer(self, event: KeyPressEvent) -> None:
        key, viewer = event.key_sequence[0].key, self.display.viewer
        if viewer and viewer.is_typing:
            viewer.type(key, event.data if len(key) == 1 or key == Keys.BracketedPaste else "")
        elif key in ("q", "escape", "c-o", "c-c", "c-d"):
            self.display.close_viewer()
        elif viewer:
            viewer.press(key)
