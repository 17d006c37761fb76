"""Splits English, code and Chinese into terms, for matching a question to text."""

import re
from functools import lru_cache

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"([{_IDEOGRAPHS}]+)|([A-Z]{{2,}}s?(?![a-z])|\d+|[A-Z]?[^\W\d_A-Z{_IDEOGRAPHS}]+)"
)
_SUFFIX = re.compile(
    r"(?<=...)(ations?|ions?|ated?|ates|ating|ings?|ie[sd]|e[sd]?|(?<!s)s|(?<![aeou])y)$"
)
_DOUBLED = re.compile(r"(?<=..([bdgmnprt]))\1$")  # what is left of "running"
_FILLER = re.compile(
    r"about|all|an[dy]?|a[mst]|are|be|been|but|by|can|could|did|do|does|for|from|ha[sd]|have|how"
    r"|i[fnst]|into|its|many|m[ey]|much|o[fnr]|our|please|should|so|tell|than|that|the[mny]?|their"
    r"|there|these|this|those|to|us|was|we|were|what|when|where|which|who|why|will|with|would|your?"
)
_CHINESE_FILLER = re.compile(
    "什[么麼]|怎[么麼]|哪[个個里裡些]|多少|一下|[请請][问問]|[帮幫]我|[的了吗嗎呢是]"
)


def terms(text: str) -> list[str]:
    """In order, with repeats. Each is lower case, and a substring of the word that it is from."""
    found = []
    for ideographs, word in _TOKEN.findall(text):
        if ideographs:  # no spaces tell the words, and most have two characters
            for run in filter(None, _CHINESE_FILLER.split(ideographs)):
                found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif stem := _stem(word):
            found.append(stem)
    return found


@lru_cache(maxsize=8192)  # most of a text is its commonest words
def _stem(word: str) -> str:
    """Empty for a word that tells nothing."""
    word = word.lower()
    if len(word) < 2 or _FILLER.fullmatch(word):
        return ""
    return _DOUBLED.sub("", _SUFFIX.sub("", word))
