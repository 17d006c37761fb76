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
_VERSUS = (
    r"\s*(?:or|vs\.?|versus|not|instead of|->|→"
    r"|[和与與跟或、]|还是|還是|不是|[改写寫换換][成为為])\s*"
)
_VERSUS_AFTER = re.compile(rf"(?:{_VERSUS}| (?:and|to|with) )(.*)")
_VERSUS_BEFORE = re.compile(rf"(.*?){_VERSUS}\Z")
_NAMED_BEFORE = re.compile(r"(?:the word|spell|misspelling|什[么麼]是|[单單][词詞])\s*\Z")
_NAMED_AFTER = re.compile(
    r"\s*(?:(?:is )?a word|是?什[么麼]意思|的意思|(?:[这這][个個]|一)[词詞]"
    r"|怎[么麼][拼读讀]|[对對][吗嗎]|是什[么麼]|(?:是不是)?[写寫拼][错錯])"
)
# Fixing a text that is to be proofread would leave the model nothing to find.
_ABOUT_SPELLING = re.compile(
    r"(?:typos?\b|\b(?:mis)?spel[lt]|proofread|grammar|correct (?:this|my|the following)"
    r"|[错錯][别別]?字|[别別]字|改[错錯]|[纠糾][错錯]|校[对對]|拼[写寫错錯对對]|[写寫][错錯])"
    r"[^:：?？\n]{0,40}[:：?？\n]",
    re.ASCII | re.IGNORECASE,
)
_MID_SENTENCE = re.compile(r"[A-Za-z],? \Z")
_AFTER_NAME = re.compile(r"(?: and| &)? (?:[A-Z][a-z]|\([0-9]{4})| (?:is|means) ")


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
            self._guards.update(_listed(words))
        self._fields = [(field["typos"], _listed(field["words"])) for field in built_in["fields"]]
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
        prose = only_prose(text, protected)
        if request := _ABOUT_SPELLING.search(prose):
            prose = prose[: request.end()]
        real_words = {
            typo
            for typos, words in self._fields
            if any(word in text for word in words)
            for typo in typos
        }
        pieces: list[str] = []
        fixes, done = [], 0
        for start, end in self._matches(prose):
            typed = text[start:end]
            right = _in_case_of(typed, *self._fixes[typed.lower()])
            if start < done or right == typed or typed in real_words:
                continue
            if not (self._guarded(text, start, end) or _is_meant(text, start, end, right)):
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


def _listed(words: str) -> list[str]:
    return [word.strip() for word in words.split(",")]


def _in_case_of(typed: str, wrong: str, right: str) -> str:
    if typed in (wrong, wrong.lower()):
        return right
    if typed.isupper():
        return right.upper()
    if typed == typed.capitalize():
        return right[:1].upper() + right[1:]
    return typed  # mixed case is an identifier


def _is_meant(text: str, start: int, end: int, right: str) -> bool:
    """Whether the word is asked about, set against its right form, or is a name."""
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    typed = text[start:end]
    if typed.lower() != right.lower() and _is_name(before, typed, after):
        return True
    before, after, right = before.lower(), after.lower(), right.lower()
    following = _VERSUS_AFTER.match(after)
    preceding = right in before and _VERSUS_BEFORE.match(before)
    return bool(
        (following and following[1].startswith(right))
        or (preceding and preceding[1].endswith(right))
        or _NAMED_BEFORE.search(before)
        or _NAMED_AFTER.match(after)
    )


def _is_name(before: str, typed: str, after: str) -> bool:
    """A capital where a sentence needs none, or capitals among lower case."""
    if typed.istitle():
        return bool(_MID_SENTENCE.search(before) or _AFTER_NAME.match(after))
    return typed.isupper() and after[1:3].islower()
