"""The difference that a write makes, for the user to approve."""

from difflib import unified_diff
from itertools import islice, takewhile
from typing import NamedTuple

_MAX_LINE_PAIRS = 4_000_000  # of lines to compare: difflib is quadratic at worst
_GAP = " ⋯"


class Diff(NamedTuple):
    text: str  # each line starts with "+", "-" or " "
    added: int
    removed: int


def diff(before: str, after: str, context: int) -> Diff:
    old, new = _lines(before), _lines(after)
    start = _common_prefix_length(old, new)
    end = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    start, end = max(start - context, 0), max(end - context, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MAX_LINE_PAIRS:
        lines = ["-" + line for line in old] + ["+" + line for line in new]
    else:
        body = islice(unified_diff(old, new, n=context), 3, None)  # past the first headers
        lines = [_GAP if line.startswith("@@") else line for line in body]
    signs = [line[0] for line in lines]
    text = "\n".join(line.removesuffix("\n") for line in lines)
    return Diff(text, signs.count("+"), signs.count("-"))


def _lines(text: str) -> list[str]:
    """With their ends, so that a last line that gains or loses one shows as changed."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
