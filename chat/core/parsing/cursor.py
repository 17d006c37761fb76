"""Reading text that is still arriving. Each step is a generator that yields when it needs more."""

import re
from collections.abc import Collection, Generator
from typing import TypeVar

T = TypeVar("T")
Reads = Generator[None, None, T]

_SPACE = re.compile(r"\s*")
_LONGEST_WORD = 200


def word_at(text: str, start: int, words: Collection[str], final: bool) -> str | None:
    """The longest of `words` at `start`, or "". None while more text could change that."""
    rest = text[start : start + _LONGEST_WORD]
    if not final and any(word.startswith(rest) and word != rest for word in words):
        return None
    return max(filter(rest.startswith, words), key=len, default="")


def require(condition: object) -> None:
    if not condition:
        raise ValueError("not a call")


class Cursor:
    def __init__(self) -> None:
        self.ended = False
        self.in_value = False  # inside an argument, where a reasoning tag is only text
        self._read: list[str] = []
        self._read_length = 0
        self._text, self._at = "", 0

    @property
    def position(self) -> int:
        return self._read_length + self._at

    def source(self) -> str:
        """All that was added, read or not."""
        return "".join(self._read) + self._text

    def add(self, text: str) -> None:
        self._read.append(self._text[: self._at])
        self._read_length += self._at
        self._text, self._at = self._text[self._at :] + text, 0

    def peek(self) -> Reads[str]:
        """The next character, or "" at the end of the reply."""
        while self._at == len(self._text) and not self.ended:
            yield
        return self._text[self._at : self._at + 1]

    def character(self) -> Reads[str]:
        require(character := (yield from self.peek()))
        self._at += 1
        return character

    def span(self, characters: re.Pattern[str]) -> Reads[str]:
        """Takes a run of one class of characters."""
        taken = []
        while (yield from self.peek()) and (match := characters.match(self._text, self._at)):
            taken.append(match[0])
            self._at = match.end()
            if self._at < len(self._text):
                break
        return "".join(taken)

    def space(self) -> Reads[str]:
        return self.span(_SPACE)

    def sees(self, *words: str) -> Reads[str]:
        while (word := word_at(self._text, self._at, words, self.ended)) is None:
            yield
        return word

    def take(self, *words: str) -> Reads[str]:
        """Takes the longest of the words that stands here, if any does."""
        word = yield from self.sees(*words)
        self._at += len(word)
        return word

    def expect(self, *words: str) -> Reads[str]:
        yield from self.space()
        require(word := (yield from self.take(*words)))
        return word

    def until(self, end: str) -> Reads[str]:
        """Takes all up to `end`, and that too."""
        taken = []
        while (found := self._text.find(end, self._at)) < 0:
            require(not self.ended)
            certain = max(self._at, len(self._text) - len(end))
            taken.append(self._text[self._at : certain])
            self._at = certain
            yield
        taken.append(self._text[self._at : found])
        self._at = found + len(end)
        return "".join(taken)
