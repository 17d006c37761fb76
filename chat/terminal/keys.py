"""What each key does. prompt-toolkit's Emacs bindings do the rest of the editing."""

import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

from prompt_toolkit.filters import Condition, Filter, is_searching
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

if TYPE_CHECKING:
    from chat.terminal.prompt import Prompt
    from chat.terminal.viewer import Viewer

# Shift+Enter, as terminals that tell it from Enter send it unasked.
ANSI_SEQUENCES["\x1b[13;2u"] = ANSI_SEQUENCES["\x1b[27;2;13~"] = Keys.ControlJ

VIEWER_KEYS: dict[tuple[str, ...], Callable[["Viewer"], None]] = {
    ("up", "k"): lambda viewer: viewer.scroll(-1),
    ("down", "j"): lambda viewer: viewer.scroll(1),
    ("pageup", "b"): lambda viewer: viewer.scroll(1 - viewer.page),
    ("pagedown", " "): lambda viewer: viewer.scroll(viewer.page - 1),
    ("home", "g"): lambda viewer: viewer.to_start(),
    ("end", "G"): lambda viewer: viewer.to_end(),
    ("tab", "n"): lambda viewer: viewer.select(1),
    ("s-tab", "p"): lambda viewer: viewer.select(-1),
    ("enter", "o"): lambda viewer: viewer.toggle(),
    ("a",): lambda viewer: viewer.toggle_all(),
    ("q", "escape", "c-o", "c-c", "c-d"): lambda viewer: viewer.close(),
}


def bindings(prompt: "Prompt") -> KeyBindings:
    keys = KeyBindings()
    viewing = Condition(lambda: prompt.display.viewer is not None)
    asked = Condition(lambda: prompt.asker.current is not None) & ~viewing
    anywhere = ~viewing & ~is_searching
    writing = anywhere & ~asked

    def bind(*names: str, when: Filter = writing, do: Callable[[], None]) -> None:
        keys.add(*names, filter=when)(lambda event: do())

    bind("enter", when=anywhere, do=prompt.submit)
    bind("escape", when=anywhere, do=prompt.escape)
    bind("c-c", when=anywhere, do=prompt.interrupt)
    bind("c-o", when=anywhere, do=lambda: prompt.host.open_more())
    bind("c-g", do=prompt.accept_offer)
    bind("c-l", when=anywhere, do=prompt.display.clear)
    bind("escape", "enter", do=lambda: prompt.composer.buffer.insert_text("\n"))
    if hasattr(signal, "SIGTSTP"):
        bind("c-z", when=anywhere, do=prompt.suspend)

    @keys.add("c-j", filter=anywhere)
    def new_line(event: KeyPressEvent) -> None:
        # Before the prompt was up, the terminal turned Enter into this key.
        if prompt.is_starting:
            prompt.submit()
        elif not prompt.asker.current:
            event.current_buffer.insert_text("\n")

    @keys.add("c-d", filter=writing & Condition(lambda: not prompt.composer.buffer.text))
    def leave(event: KeyPressEvent) -> None:
        prompt.leave()

    @keys.add("up", filter=writing)
    def up(event: KeyPressEvent) -> None:
        if prompt.queue and not event.current_buffer.text:
            prompt.take_back_queued()
        else:
            event.current_buffer.auto_up()

    @keys.add("up", filter=asked)
    @keys.add("down", filter=asked)
    @keys.add("tab", filter=asked)
    def move(event: KeyPressEvent) -> None:
        if prompt.asker.current:
            prompt.asker.current.move(-1 if event.key_sequence[0].key == Keys.Up else 1)

    @keys.add(
        "backspace",
        filter=writing & Condition(lambda: bool(prompt.composer.pastes.placeholder_before_caret())),
    )
    def drop_paste(event: KeyPressEvent) -> None:
        event.current_buffer.delete_before_cursor(
            len(prompt.composer.pastes.placeholder_before_caret())
        )

    # The short wait that keeps Esc quick is too short for a chord, so its two keys are bound apart.
    @keys.add("c-x", filter=writing, eager=True)
    def chord(event: KeyPressEvent) -> None:
        pass

    @keys.add("c-e", filter=writing)
    def editor_or_line_end(event: KeyPressEvent) -> None:
        if [press.key for press in event.previous_key_sequence] == [Keys.ControlX]:
            prompt.open_editor()
        else:
            buffer = event.current_buffer
            buffer.cursor_position += buffer.document.get_end_of_line_position()

    @keys.add(Keys.BracketedPaste, filter=anywhere)
    def paste(event: KeyPressEvent) -> None:
        prompt.paste(event.data)

    @keys.add(Keys.Any, filter=viewing, eager=True)
    def in_viewer(event: KeyPressEvent) -> None:
        key = event.key_sequence[0].key
        name = {"c-m": "enter", "c-i": "tab"}.get(key, key)
        for names, action in VIEWER_KEYS.items():
            if name in names and prompt.display.viewer:
                action(prompt.display.viewer)

    return keys
