"""Which parts of a prompt's text were pasted. A long paste stands there as a placeholder."""

import re
from os.path import commonprefix

from prompt_toolkit.buffer import Buffer

from chat.input.draft import Draft, Span
from chat.text.catalogue import tr
from chat.text.escaping import well_formed

LONG_LINES, LONG_CHARACTERS = 10, 1000


class Pastes:
    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self._text = ""
        self._spans: list[Span] = []
        self._long: dict[str, str] = {}  # by placeholder
        self._known: dict[str, list[Span]] = {}  # texts that can come back whole, as from history
        buffer.on_text_changed += lambda buffer: self.follow()

    def insert(self, pasted: str) -> None:
        shown = self._shorten(well_formed(pasted).replace("\r\n", "\n").replace("\r", "\n"))
        self.follow()
        start = self._buffer.cursor_position
        self._buffer.insert_text(shown)
        self._spans.append((start, start + len(shown)))

    def draft(self) -> Draft:
        self.follow()
        shown = Draft(self._text, _merged(self._spans))
        placeholders = re.compile(f"({'|'.join(map(re.escape, self._long)) or '(?!)'})")
        return Draft.of(
            (self._long[piece], True) if index % 2 else (piece, is_pasted)
            for text, is_pasted in shown.pieces()
            for index, piece in enumerate(placeholders.split(text))
        )

    def shown(self, draft: Draft, *, whole: bool = False) -> str:
        """The text to put in the prompt for `draft`."""
        shown = Draft.of(
            (self._shorten(text) if is_pasted and not whole else text, is_pasted)
            for text, is_pasted in draft.pieces()
        )
        self._known[shown.text] = list(shown.pasted)
        if shown.text == self._text:
            self._spans = list(shown.pasted)
        return shown.text

    def placeholder_before_caret(self) -> str:
        return next(filter(self._buffer.document.text_before_cursor.endswith, self._long), "")

    def follow(self) -> None:
        """Moves the spans with an edit. What is typed inside a paste counts as part of it."""
        old, new = self._text, self._buffer.text
        if new == old:
            return
        # An edit ends at the caret, which settles where it was in a run of like characters.
        same_end = _same_start(old[::-1], new[self._buffer.cursor_position :][::-1])
        start = _same_start(old[: len(old) - same_end], new[: len(new) - same_end])
        old_end, new_end = len(old) - same_end, len(new) - same_end
        self._text, shift = new, new_end - old_end
        if new in self._known and max(old_end, new_end) - start > 1:
            self._spans = list(self._known[new])
            return
        moved = (
            (
                first + shift if first >= old_end else min(first, start),
                last if last <= start else max(last + shift, new_end),
            )
            for first, last in self._spans
        )
        self._spans = [(first, last) for first, last in moved if first < last]

    def _shorten(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= LONG_LINES and len(text) <= LONG_CHARACTERS:
            return text
        size = tr("screen.pasted", count=lines, characters=len(text))
        placeholder, number = f"[{size}]", 1
        while self._long.setdefault(placeholder, text) != text:
            number += 1
            placeholder = f"[{size} #{number}]"
        return placeholder


def _same_start(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 (these are no paths)


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1]:
            first, last = merged[-1][0], max(last, merged.pop()[1])
        merged.append((first, last))
    return tuple(merged)
