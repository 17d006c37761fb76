"""A message as the user wrote it."""

from typing import NamedTuple

MOST_CHARACTERS = 16_000_000  # several times the largest window of any model

Span = tuple[int, int]


class Draft(NamedTuple):
    text: str
    pasted: tuple[Span, ...] = ()
    piped: str = ""

    @classmethod
    def from_stored(cls, text: str) -> "Draft":
        """Where it is not known which parts were pasted, text of several lines counts as that."""
        return cls(text, ((0, len(text)),) if "\n" in text else ())
