"""A message or a command, as the user wrote it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

MAX_CHARACTERS = 16_000_000  # several times the largest window of any model
COMMAND = re.compile(r"[/／]([A-Za-z]{1,20}|\?|(?=\s*\Z))(?:\s+(.*))?", re.DOTALL)
# Not "!!", "!?", "!=" or a Markdown image, which start messages.
SHELL_COMMAND = re.compile(r"! *([\w./~$(\"'].*)", re.DOTALL)
PASTE_MARK = "\x1e"  # around each paste, in input history

Span = tuple[int, int]


class Draft(NamedTuple):
    text: str
    pasted: tuple[Span, ...] = ()  # in order, and apart
    piped: str = ""
    piped_file: bytes = b""  # a document or a picture, not yet read
    may_quote: bool = False  # a command line, which can hold the words of others unmarked

    @classmethod
    def of(cls, pieces: Iterable[tuple[str, bool]]) -> "Draft":
        """From runs of text, each with whether it was pasted."""
        texts, spans, length = [], [], 0
        for text, is_pasted in pieces:
            if is_pasted and text:
                spans.append((length, length + len(text)))
            texts.append(text)
            length += len(text)
        return cls("".join(texts), tuple(spans))

    @classmethod
    def joined(cls, drafts: Iterable["Draft"]) -> "Draft":
        lines = [piece for each in drafts if each.text for piece in (("\n", False), *each.pieces())]
        return cls.of(lines[1:])

    @classmethod
    def from_history(cls, entry: str) -> "Draft":
        return cls.of((text, index % 2 == 1) for index, text in enumerate(entry.split(PASTE_MARK)))

    def for_history(self) -> str:
        return PASTE_MARK.join(text.replace(PASTE_MARK, " ") for text, _ in self.pieces())

    def map(self, change: Callable[[str], str]) -> "Draft":
        return Draft.of((change(text), is_pasted) for text, is_pasted in self.pieces())

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Typed and pasted runs in turn, beginning and ending with a typed one."""
        position = 0
        for start, end in self.pasted:
            yield self.text[position:start], False
            yield self.text[start:end], True
            position = end
        yield self.text[position:], False

    def after(self, skipped: int) -> "Draft":
        spans = ((max(start - skipped, 0), end - skipped) for start, end in self.pasted)
        return Draft(self.text[skipped:], tuple(span for span in spans if span[1] > 0))

    @property
    def is_pasted_block(self) -> bool:
        """Pasted lines are a message, whatever they start with."""
        return bool(self.pasted) and self.pasted[0][0] == 0 and "\n" in self.text.strip()

    @property
    def command(self) -> tuple[str, str] | None:
        """Its name and argument."""
        match = None if self.is_pasted_block else COMMAND.fullmatch(self.text)
        return (match[1], (match[2] or "").strip()) if match else None

    @property
    def shell_command(self) -> str | None:
        """What follows a `!` that was typed. Pasted text never runs."""
        is_pasted = self.pasted and self.pasted[0][0] == 0
        match = None if is_pasted else SHELL_COMMAND.fullmatch(self.text)
        return match[1].strip() if match else None
