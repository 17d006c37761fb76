"""What a long file has to do with a message, in a few lines."""

import heapq
import re
from collections import Counter
from typing import NamedTuple

from tools.util.text import brief

MAX_WORDS = 24
SHOWN_LINES, SHOWN_COUNTS = 4, 5
HEADING = re.compile(r"(?:\w+ ){0,2}(?:class|def|function|func|fn) |#{2,6} |\[[\w. -]+\]\s*$")
COMMON_WORDS = re.compile(
    r"the|and|for|are|was|has|how|who|you|can|does|have|many|what|this|that|with|from|lines?|files?"
)


class Skim(NamedTuple):
    lines: str
    counts: str  # a sentence
    has_matches: bool


def skim(text: str, name: str, message: str) -> Skim:
    """Its first and last lines, and those that best match `message`, under their headings."""
    lines = text.removesuffix("\n").split("\n")
    words = _words(message.lower().replace(name.lower(), " "))
    words = [word for word in words if word != name.lower().partition(".")[0]]
    # Looking ahead finds Chinese pairs that overlap.
    pattern = re.compile("(?=({}))".format("|".join(map(_whole, words)) or "(?!)"))
    found = [set(pattern.findall(line.lower())) for line in lines]
    counts = Counter(word for each in found for word in each)
    scores = ((sum(1 / counts[word] for word in each), -n) for n, each in enumerate(found) if each)
    best = [-n for _, n in heapq.nlargest(SHOWN_LINES, scores)] or range(len(lines))[:SHOWN_LINES]
    numbers = {0, *best, *(_heading(lines, n) for n in best), len(lines) - 1}
    shown = "\n".join(f"{n + 1}: {brief(lines[n], 160)}" for n in sorted(numbers))
    facts = [f'{counts[word]} lines contain "{word}".' for word in words if counts[word]]
    total = f"{name} has {len(lines)} lines in all."
    return Skim(shown, " ".join([total, *facts[:SHOWN_COUNTS]]), bool(facts))


def _heading(lines: list[str], index: int) -> int:
    """The index of the class, function or section that a line is in, or else its own."""
    return next((n for n in range(index, -1, -1) if HEADING.match(lines[n])), index)


def _words(message: str) -> list[str]:
    """English words and numbers, and each pair of Chinese characters."""
    found = re.findall(r"[a-z0-9]{3,}", message) + re.findall(r"(?=([\u4e00-\u9fff]{2}))", message)
    return [word for word in dict.fromkeys(found) if not COMMON_WORDS.fullmatch(word)][:MAX_WORDS]


def _whole(word: str) -> str:
    return rf"(?<![a-z0-9]){word}(?![a-z0-9])" if word.isascii() else word
