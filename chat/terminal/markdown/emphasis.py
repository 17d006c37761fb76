"""Which runs of `*`, `_` and `~` may open or close emphasis.

CommonMark's flanking rule fails a chat twice: it refuses Chinese bold beside punctuation, and it
eats the stars of arithmetic and of globs. These rules look at the same two neighbours.
"""

import re

from chat.terminal.markdown.styled import BOLD, ITALIC, STRUCK

_PART_OF_WORD = re.compile(r"(?<=[A-Za-z])\*\*[A-Za-z]+\*\*")  # **H**yper**T**ext


def look_of(marks: str) -> int:
    return STRUCK if marks[0] == "~" else (ITALIC, BOLD, BOLD | ITALIC)[len(marks) - 1]


def roles(source: str, start: int, end: int) -> tuple[bool, bool]:
    """Whether the run at `start:end` can open, and whether it can close."""
    mark, count = source[start], end - start
    before, after = source[start - 1 : start] or " ", source[end : end + 1] or " "
    opens, closes = not after.isspace(), not before.isspace()
    if count > 3 or (mark == "~" and count != 2):
        return False, False
    if mark == "_":
        return opens and not before.isalnum(), closes and not after.isalnum()
    if mark == "~":
        return opens, closes
    if count == 1:
        # After a Han character too: 长*宽*高 is commoner than italics, which Han fonts lack.
        opens &= not (before.isalnum() or before in ")]}）./\\=^" or after in ",;:/)]}=?+")
        opens &= after != "." or source.startswith("..", end)
        return opens, closes and not _in_word(after) and before not in "([{/\\"
    operand_before = _in_word(before) or before in ")]}"
    if before == "/" == after or (operand_before and after in "0123456789"):
        return False, False
    if operand_before and after.isascii():
        opens = bool(_PART_OF_WORD.match(source, start))
    return opens, closes and before not in "([{"


def is_name(marks: str, inside: str) -> bool:
    """Whether a pair is part of something like `__init__` or `**/build/**`."""
    if marks[0] == "_":
        return inside.isascii() and inside.isidentifier() and (len(marks) > 1 or "_" in inside)
    return inside.startswith("/") and inside.endswith("/")


def _in_word(char: str) -> bool:
    """Chinese has no spaces, so a Han neighbour says nothing about being inside a word."""
    return char.isalnum() and char < "\u0e00"
