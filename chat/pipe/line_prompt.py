"""The prompt of a plain chat, with history and pastes but no drawing of our own."""

import sys
from collections.abc import Callable, Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.plain_text import PlainTextOutput

from chat.input.draft import Draft
from chat.input.keyboard import is_dumb, keyboard
from chat.input.pastes import Pastes
from chat.input.vi_keys import correct_vi_keys


async def read_line(
    mark: str,
    draft: Draft | None = None,
    history: Iterable[Draft] = (),
    save_unsent: Callable[[Draft], None] = lambda draft: None,
    *,
    vi_keys: bool = False,
) -> Draft:
    """Raises EOFError for Ctrl+D, and InterruptedError for Ctrl+C."""
    output = PlainTextOutput(sys.stderr) if is_dumb() else create_output(always_prefer_tty=True)
    with create_app_session(keyboard(), output):
        keys = KeyBindings()
        session: PromptSession[str] = PromptSession(
            key_bindings=keys, interrupt_exception=InterruptedError, vi_mode=vi_keys
        )
        pastes = Pastes(session.default_buffer)
        keys.add(Keys.BracketedPaste)(lambda event: pastes.insert(event.data))
        keys.add("escape", "enter", filter=not vi_keys)(
            lambda event: event.current_buffer.insert_text("\n")
        )
        correct_vi_keys(keys)
        for each in reversed(list(history)):
            session.history.append_string(pastes.shown(each))
        text = pastes.shown(draft) if draft else ""
        try:
            await session.prompt_async(
                mark, default=text, pre_run=pastes.follow, handle_sigint=False
            )
        except BaseException:
            if session.default_buffer.text.strip():
                save_unsent(pastes.draft())
            raise
        return pastes.draft()
