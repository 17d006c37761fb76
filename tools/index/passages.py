"""Cuts a document into passages: at headings and paragraphs, or else at lines and sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tools.documents.document import Document, Place
from tools.util.text import utf8_size

# In UTF-8 bytes, which weigh Chinese and English by about what they say.
MIN_BYTES, MAX_BYTES = 400, 1200
_MAX_HEADING = 200  # characters

_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n(?:[ \t]*\n)+|\n(?=#{1,6} )",
        r"[。！？.!?][”’」\"')）]?\n",
        r"\n",
        r"[。！？][”’」）]?|(?<![A-Z])[.!?][”’\"')]? +(?![a-z])",
        r"[；，、]|[;,] ",
        r"\s+",
        r"(?s).{100}",
    )
]
_HEADING = re.compile(r"#{1,6} .*")
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :|-]*-[ :|-]*(?=\n)")
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_PROSE_NAME = re.compile(r"(?i)\.(?:md|mdx|markdown|txt)\Z")
_TABLE_NAME = re.compile(r"(?i)\.[ct]sv\Z")


class Passage(NamedTuple):
    text: str  # joined, a section's passages give its text exactly
    place: Place | None
    line: int  # in its section, from 1
    heading: str = ""  # the heading and the table's head that it stands under and does not hold

    @property
    def lines(self) -> tuple[int, int]:
        """The first and the last that are not blank."""
        first = self.line + self.text.count("\n", 0, len(self.text) - len(self.text.lstrip()))
        return first, first + self.text.strip().count("\n")


def split_document(document: Document, name: str) -> Iterator[Passage]:
    is_prose = document.is_converted or bool(_PROSE_NAME.search(name))
    for text, place in document.sections:
        line = 1
        columns = text.partition("\n")[0][:_MAX_HEADING] if _TABLE_NAME.search(name) else ""
        for piece, heading in _pack(text, is_prose):
            yield Passage(piece, place, line, heading or columns * (line > 1))
            line += piece.count("\n")


def _pack(text: str, is_prose: bool) -> Iterator[tuple[str, str]]:
    """Joins short paragraphs, but not across a heading. In code, a `#` starts a comment."""
    held, held_under, title, in_fence, has_body = "", "", "", False, False
    for block in _cut(text, _BREAKS[0]):
        heading = _HEADING.match(block) if is_prose and not in_fence else None
        in_fence ^= len(_FENCE.findall(block)) % 2 == 1
        table = _TABLE_HEAD.search(block[:2000]) if block.startswith(("|", "#")) else None
        columns = table[0].partition("\n")[0][:_MAX_HEADING] if table else ""
        title = heading[0][:_MAX_HEADING] if heading else title
        for index, piece in enumerate(_fit(block)):
            size = utf8_size(held)
            is_full = size >= MIN_BYTES or size + utf8_size(piece) > MAX_BYTES
            if size >= MIN_BYTES or (has_body and (is_full or heading)):
                yield held, held_under
                held, has_body = "", False
            if not held:
                above = (title, columns) if index else () if heading else (title,)
                held_under = "\n".join(filter(None, above))
            held += piece
            has_body |= bool(piece[heading.end() if heading and not index else 0 :].strip())
    if held:
        yield held, held_under


def _fit(text: str, level: int = 1) -> Iterator[str]:
    """Pieces of about equal size, none over `MAX_BYTES`, cut at the best kind of break."""
    if (total := utf8_size(text)) <= MAX_BYTES:
        yield text
        return
    target = total / -(-total // MAX_BYTES)
    held, size = "", 0
    for part in _cut(text, _BREAKS[level]):
        for piece in _fit(part, level + 1):
            added = utf8_size(piece)
            if held and (size + added > MAX_BYTES or size + added / 2 > target):
                yield held
                held, size = "", 0
            held, size = held + piece, size + added
    yield held


def _cut(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for found in pattern.finditer(text):
        yield text[start : found.end()]
        start = found.end()
    if start < len(text):
        yield text[start:]
