"""The terms of a passage or a question: English stems, and Chinese characters and their pairs."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from tools.util import words

_CHINESE = re.compile("[\u3400-\u9fff]+")


def word_terms(text: str) -> list[str]:
    """Normalised, as PDFs hold ligatures and radicals, and Chinese text full-width digits."""
    return words.terms(_CHINESE.sub(_simplified, unicodedata.normalize("NFKC", text)))


def terms(text: str) -> list[str]:
    """Single characters find a word of one character, and a name that is spelt another way."""
    found: list[str] = []
    last = ""
    for term in word_terms(text):
        if len(term) == 2 and is_character(term[0]):
            found += (term, term[1]) if term[0] == last else (term[0], term, term[1])
        else:
            found.append(term)
        last = term[-1:]
    return found


def is_character(term: str) -> bool:
    return len(term) == 1 and "\u3400" <= term <= "\u9fff"


def _simplified(run: re.Match[str]) -> str:
    """Taiwan writes 著 for both 著 and 着, so the two must be one."""
    return _converter()(run[0]).replace("著", "着")


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
