"""Fixes known typos in a message, and leaves correct text alone. docs/typos.md has the rules."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from prompts.verbatim import HIDDEN, LETTERS

# Where a typo can start: a whole word, or any one character of a script without spaces.
_UNIT = re.compile(rf"[{LETTERS}]+(?:['’][{LETTERS}]+)*|[^\s{HIDDEN}]")
_INSIDE_WORD = re.compile(rf"(?<=[{LETTERS}])['’]?[{LETTERS}]")

# Fixing a text that is to be proofread would leave the model nothing to find.
_ABOUT_SPELLING = (
    r"(?ai)(?:typos?\b|\b(?:mis)?spel[lt]|proofread|grammar|correct (?:this|my|the following)"
    r"|[错錯][别別]?字|[别別]字|改[错錯]|[纠糾][错錯]|校[对對]|拼[写寫错錯对對]|[写寫][错錯])"
    r"[^:：?？\n]{0,40}[:：?？\n]"
)


class Fixed(NamedTuple):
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
        self._own = {wrong.strip().lower() for wrong in fixes}
        self._contexts = {
            typo: context
            for context in built_in["contexts"]
            for typo in context["typos"]
            if typo not in self._own
        }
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
        if not protected and not any(self._matches(text)):
            return Fixed(text)
        # Their patterns take 4 ms to compile, and most messages have no typo.
        from prompts.literals import is_literal
        from prompts.prose import only_prose

        prose = only_prose(text, protected)
        if request := re.search(_ABOUT_SPELLING, prose):
            prose = prose[: request.end()]
        matches: list[tuple[int, int, str]] = []
        kept: set[str] = set()  # a word that is a name in one place is that name everywhere
        for start, end in self._matches(prose):
            typed = text[start:end]
            if self._in_context(text, start, end) and not self._guarded(text, start, end):
                right = _in_case_of(typed, *self._fixes[typed.lower()])
                matches.append((start, end, right))
                if is_literal(text, start, end, right, built_in=typed.lower() not in self._own):
                    kept.add(typed)
        for typos, words in self._fields:
            if any(word in text for word in words):
                kept.update(typos)
        pieces: list[str] = []
        fixes, done = [], 0
        for start, end, right in matches:
            typed = text[start:end]
            if start >= done and right != typed and typed not in kept:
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

    def _in_context(self, text: str, start: int, end: int) -> bool:
        """A typo that is also a real word needs a sign that it is the typo."""
        context = self._contexts.get(text[start:end])
        return not context or bool(
            re.search(rf"(?x:{context['before']})\Z", text[max(0, start - 8) : start])
            or re.match(rf"(?x:{context['after']})", text[end : end + 24])
        )

    def _guarded(self, text: str, start: int, end: int) -> bool:
        """Whether a guard word overlaps the match and reaches out of it."""
        return any(
            text[at : at + length].lower() in self._guards and not _INSIDE_WORD.match(text, at)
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
