"""What a long file has to do with a message, in a few lines."""

import heapq
import re
from collections import Counter

from tools.util.text import brief

MAX_WORDS = 24
SHOWN_LINES, SHOWN_COUNTS = 4, 5
COMMON_WORDS = re.compile(
    r"the|and|for|are|was|has|how|who|you|can|does|have|many|what|this|that|with|from|lines?|files?"
)


def skim(text: str, name: str, message: str) -> tuple[str, str]:
    """Its first line and those that best match `message`, and a sentence of exact counts."""
    lines = text.removesuffix("\n").split("\n")
    words = _words(message.lower().replace(name.lower(), " "))
    # Looking ahead finds Chinese pairs that overlap.
    pattern = re.compile("(?=({}))".format("|".join(map(_whole, words)) or "(?!)"))
    found = [set(pattern.findall(line.lower())) for line in lines]
    counts = Counter(word for each in found for word in each)
    scores = ((sum(1 / counts[word] for word in each), -n) for n, each in enumerate(found) if each)
    best = {0, *(-n for _, n in heapq.nlargest(SHOWN_LINES, scores))}
    shown = "\n".join(f"{n + 1}: {brief(lines[n], 160)}" for n in sorted(best))
    facts = [f'{counts[word]} lines contain "{word}".' for word in words if counts[word]]
    return shown, " ".join([f"{name} has {len(lines)} lines in all.", *facts[:SHOWN_COUNTS]])


def _words(message: str) -> list[str]:
    """English words and numbers, and each pair of Chinese characters."""
    found = re.findall(r"[a-z0-9]{3,}", message) + re.findall(r"(?=([\u4e00-\u9fff]{2}))", message)
    return [word for word in dict.fromkeys(found) if not COMMON_WORDS.fullmatch(word)][:MAX_WORDS]


def _whole(word: str) -> str:
    return rf"(?<![a-z0-9]){word}(?![a-z0-9])" if word.isascii() else word
