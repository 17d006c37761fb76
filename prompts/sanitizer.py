"""Fixes known typos in a message, and leaves correct text alone. docs/typos.md has the rules."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prompts.verbatim import HIDDEN, LETTERS, only_prose

# Where a typo can start: a whole word, or any one character of a script without spaces.
_UNIT = re.compile(rf"[{LETTERS}]+(?:['’][{LETTERS}]+)*|[^\s{HIDDEN}]")
_INSIDE_WORD = re.compile(rf"(?<=[{LETTERS}])['’]?[{LETTERS}]")

_CONTEXT = 24  # characters on each side that can show a word to be the subject of the sentence
_VERSUS = r"\s*(?:or|vs\.?|versus|not|->|→|[和与與跟或、]|还是|還是|不是|[改写寫换換][成为為])\s*"
_VERSUS_AFTER = re.compile(rf"(?:{_VERSUS}| (?:and|to|with) )(.*)")
_VERSUS_BEFORE = re.compile(rf"(.*?){_VERSUS}\Z")
_NAMED_BEFORE = re.compile(r"(?:spell|spelling of|the word|什[么麼]是|[单單][词詞])\s*\Z")
_NAMED_AFTER = re.compile(
    r"\s*(?:spel[lt]|(?:is )?a (?:typo|word)|是?什[么麼]意思|的意思|(?:[这這][个個]|一)[词詞]"
    r"|怎[么麼][拼读讀]|拼[写寫错錯对對]|是[错錯][别別]?字)"
)
_GIVEN_NAME = re.compile(r"\w,? [A-Z][a-z]+ \Z")


@dataclass(frozen=True, slots=True)
class Fixed:
    text: str
    fixes: tuple[tuple[str, str], ...] = ()  # distinct (wrong, right), in order


class Sanitizer:
    def __init__(self, fixes: Mapping[str, str] = {}, keep: Iterable[str] = ()) -> None:
        """`fixes` and the guard words in `keep` add to the built-in ones."""
        built_in = tomllib.loads(Path(__file__).with_name("typos.toml").read_text("utf-8"))
        self._guards = {word.strip().lower() for word in keep}
        for words in built_in["keep"].values():
            self._guards.update(word.strip() for word in words.split(","))
        self._fixes: dict[str, tuple[str, str]] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of typos, by their first unit
        for wrong, right in (built_in["fixes"] | dict(fixes)).items():
            key = wrong.strip().lower()
            if (first := _UNIT.match(key)) and key not in self._guards:
                self._fixes[key] = wrong.strip(), right
                self._lengths[first[0]].add(len(key))
        # A fix that only adds to its typo must not be applied to its own result.
        self._guards.update(
            right.lower() for key, (_, right) in self._fixes.items() if key in right.lower()
        )
        self._guard_lengths = sorted(set(map(len, self._guards)))

    def fix(self, text: str, protected: Sequence[tuple[int, int]] = ()) -> Fixed:
        """`protected` are (start, end) spans to leave alone, such as pasted blocks."""
        pieces: list[str] = []
        fixes, done = [], 0
        for start, end in self._matches(only_prose(text, protected)):
            typed = text[start:end]
            right = _in_case_of(typed, *self._fixes[typed.lower()])
            if start < done or right == typed or self._guarded(text, start, end):
                continue
            if not _is_meant(text, start, end, right):
                pieces += text[done:start], right
                fixes.append((typed, right))
                done = end
        return Fixed("".join(pieces) + text[done:], tuple(dict.fromkeys(fixes)))

    def _matches(self, prose: str) -> Iterator[tuple[int, int]]:
        """From left to right, and the longest first."""
        for unit in _UNIT.finditer(prose):
            if lengths := self._lengths.get(unit[0].lower()):
                start = unit.start()
                for length in sorted(lengths, reverse=True):
                    end = start + length
                    found = end <= len(prose) and prose[start:end].lower() in self._fixes
                    if found and not _INSIDE_WORD.match(prose, end):
                        yield start, end

    def _guarded(self, text: str, start: int, end: int) -> bool:
        """Whether a guard word overlaps the match and reaches out of it."""
        return any(
            text[at : at + length].lower() in self._guards
            for length in self._guard_lengths
            for at in range(max(0, start - length + 1), min(end, len(text) - length + 1))
            if at < start or at + length > end
        )


def _in_case_of(typed: str, wrong: str, right: str) -> str:
    if typed in (wrong, wrong.lower()):
        return right
    if typed.isupper():
        return right.upper()
    if typed == typed.capitalize():
        return right[:1].upper() + right[1:]
    return typed  # mixed case is an identifier


def _is_meant(text: str, start: int, end: int, right: str) -> bool:
    """Whether the word is asked about, set against its right form, or ends a person's name."""
    before = text[max(0, start - _CONTEXT) : start]
    if text[start:end].istitle() and _GIVEN_NAME.search(before):
        return True
    before, after, right = before.lower(), text[end : end + _CONTEXT].lower(), right.lower()
    following = _VERSUS_AFTER.match(after)
    preceding = right in before and _VERSUS_BEFORE.match(before)
    return bool(
        (following and following[1].startswith(right))
        or (preceding and preceding[1].endswith(right))
        or _NAMED_BEFORE.search(before)
        or _NAMED_AFTER.match(after)
    )
