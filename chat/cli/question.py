"""The question of a one-shot run: the arguments, and whatever is piped in."""

import sys

from chat.turn.draft import MOST_CHARACTERS, Draft
from chat.words import Problem

MAX_BYTES = 4 * MOST_CHARACTERS  # no encoding takes more for a character


def read_question(words: str) -> Draft | None:
    piped = ""
    if not sys.stdin.isatty():
        from tools.text_files import Unreadable, decode

        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Problem("turn.message_too_long", most=MOST_CHARACTERS)
        try:
            piped = decode(data, "stdin").strip("\n")
        except Unreadable as error:
            if error.key == "tools.unknown_encoding":
                raise
            raise Problem("cli.stdin_not_text") from None
    if not piped.strip():
        return Draft(words) if words.strip() else None
    if not words.strip():
        return Draft(piped, pasted=((0, len(piped)),))
    return Draft(words, piped=piped)
