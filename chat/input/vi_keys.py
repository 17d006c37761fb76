"""Where prompt-toolkit's vi keys differ from vi's."""

from prompt_toolkit.filters import vi_navigation_mode
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode


def correct_vi_keys(keys: KeyBindings) -> None:
    @keys.add("c", "w", filter=vi_navigation_mode)
    @keys.add("c", "W", filter=vi_navigation_mode)
    def change_word(event: KeyPressEvent) -> None:
        """Unlike `dw`, it leaves the space after the word."""
        buffer, rest = event.current_buffer, event.current_buffer.document.current_line_after_cursor
        blanks = len(rest) - len(rest.lstrip())
        end = buffer.document.find_next_word_ending(True, event.arg, WORD=event.data == "W")
        event.app.clipboard.set_text(buffer.delete(min(blanks or end or len(rest), len(rest))))
        event.app.vi_state.input_mode = InputMode.INSERT
