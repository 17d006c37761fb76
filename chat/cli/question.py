"""The question of a one-shot run: the arguments, and whatever is piped in."""

import sys

from chat.input.draft import MAX_CHARACTERS, Draft
from chat.text.catalogue import Problem, tr
from chat.text.stdio import print_stderr

MAX_BYTES = 4 * MAX_CHARACTERS  # no encoding takes more for a character


def read_question(words: str) -> Draft | None:
    piped = ""
    if not sys.stdin.isatty() and (data := sys.stdin.buffer.read(MAX_BYTES + 1)):
        from tools.documents.reader import format_of, read_document
        from tools.files.text_files import Unreadable

        if len(data) > MAX_BYTES:
            raise Problem("turn.message_too_long", most=MAX_CHARACTERS)
        if format_of(data, "stdin") != "text":
            return Draft(words, piped_file=data)
        try:
            document = read_document(data, "stdin")
        except Unreadable:
            raise Problem("cli.stdin_not_text") from None
        for warning in document.warnings("stdin"):
            print_stderr(tr(warning))
        piped = document.text.strip("\n")
    if not piped.strip():
        return Draft(words) if words.strip() else None
    if not words.strip():
        return Draft(piped, pasted=((0, len(piped)),))
    return Draft(words, piped=piped)
