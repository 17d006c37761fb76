"""These fail when prompt-toolkit changes the insides that we patch."""

import os
import select

import pytest
from prompt_toolkit.keys import Keys

from chat.input.toolkit_patches import (
    END,
    START,
    PasteReader,
    input_from,
    read_shift_enter_as_ctrl_j,
)


@pytest.fixture
def keyboard():
    """Our input on a pseudo-terminal, and a function that types and returns the keys read."""
    ours, theirs = pytest.importorskip("pty").openpty()
    with os.fdopen(theirs) as terminal:
        keys = input_from(terminal)

        def press(text):
            os.write(ours, text.encode())
            assert select.select([terminal], [], [], 30)[0]
            return [(each.key, each.data) for each in keys.read_keys()]

        with keys.raw_mode():
            yield keys, press
    os.close(ours)


@pytest.mark.parametrize("sequence", ["\x1b[13;2u", "\x1b[27;2;13~"])
def test_shift_enter_is_read_as_ctrl_j(keyboard, sequence):
    read_shift_enter_as_ctrl_j()
    assert keyboard[1](sequence) == [(Keys.ControlJ, sequence)]


def test_a_paste_reaches_the_parser_in_one_piece(keyboard, monkeypatch):
    keys, press = keyboard
    fed, feed = [], keys.vt100_parser.feed
    monkeypatch.setattr(keys.vt100_parser, "feed", lambda text: (fed.append(text), feed(text)))
    assert isinstance(keys.stdin_reader, PasteReader)
    assert press(f"{START}one ") == []
    assert press(f"two{END}") == [(Keys.BracketedPaste, "one two")]
    assert fed[:2] == ["", f"{START}one two{END}"]
