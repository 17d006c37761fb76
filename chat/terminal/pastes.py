"""Pasted text: kept apart from what was typed, and shown as a placeholder when long."""

import re

from chat.turn.draft import Draft, Span
from chat.visible import well_formed
from chat.words import say

LONG_LINES, LONG_CHARACTERS = 10, 1000


class Pastes:
    def __init__(self) -> None:
        self._long: dict[str, str] = {}  # by placeholder
        self._short: set[str] = set()

    def take(self, pasted: str) -> str:
        """What to put in the prompt for it."""
        text = well_formed(pasted).replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= LONG_LINES and len(text) <= LONG_CHARACTERS:
            self.protect(text)
            return text
        number = len(self._long) + 1
        placeholder = say("screen.pasted", number=number, count=lines, characters=len(text))
        self._long[placeholder] = text
        return placeholder

    def protect(self, text: str) -> None:
        """Counts `text` as pasted, wherever it later stands in the prompt."""
        self._short.add(text.strip())

    def placeholder_before(self, text: str) -> str:
        """The one that `text` ends with, if any."""
        return next(filter(text.endswith, self._long), "")

    def expand(self, shown: str) -> Draft:
        known = [piece for piece in (*self._long, *self._short) if piece and piece in shown]
        if not known:
            return Draft(shown)
        pattern = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        pieces: list[str] = []
        spans: list[Span] = []
        length = 0
        for index, piece in enumerate(re.split(f"({pattern})", shown)):
            if index % 2:
                piece = self._long.get(piece, piece)
                spans.append((length, length + len(piece)))
            pieces.append(piece)
            length += len(piece)
        return Draft("".join(pieces), tuple(spans))

    def restore(self, text: str) -> str:
        """Puts placeholders back for the long pastes that `text` still holds unchanged."""
        for placeholder, pasted in self._long.items():
            text = text.replace(pasted.rstrip("\n"), placeholder)
        return text

    def collapse(self, draft: Draft) -> str:
        """The inverse of `expand`."""
        pieces: list[str] = []
        position = 0
        for start, end in draft.pasted:
            pieces += draft.text[position:start], self.take(draft.text[start:end])
            position = end
        return "".join(pieces) + draft.text[position:]
