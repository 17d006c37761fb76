"""Cuts a text at headings and paragraphs, and never inside code, a table or a formula."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

from chat.text.markdown_splitter import Splitter

Count = Callable[[str], int]  # the tokens of a text
Kind = Literal["blank", "prose", "heading", "whole", "indented", "row"]

_MOST_CHARACTERS_PER_TOKEN = 8
LINE_START = 1000  # characters that tell what a line is
# For a paragraph that is too long by itself, best first.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"[。！？.!?][”’」\"')）]?\r?\n",
        r"\n",
        r"[。！？][”’」）]?|[.!?][”’\"')]? ",
        r"[；，、]|[;,] ",
        r"\s",
    )
]
_TABLE_RULE = re.compile(r"[\s>|:]*-[\s|:-]*")
_HTML_BLOCK = re.compile(r"<(table|pre)[\s>]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?。！？…][”’」\"]?$")


class Span(NamedTuple):
    start: int
    end: int


class Block(NamedTuple):
    """It runs up to the next, so the blank lines after it are its own."""

    start: int
    kind: Kind


class Outline:
    """The places at which `text` may be cut. Blocks, for a time linear in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._blocks = list(_blocks(text))
        self._starts = [block.start for block in self._blocks] + [len(text)]

    def split(
        self, span: Span, tokens: int, count: Count, *, keeps_whole: bool = True
    ) -> list[Span]:
        """Parts that join to `span`. Only one that ends in code or a table has over `tokens`."""
        parts, start = [], span.start
        while start < span.end:
            most = min(span.end, start + max(tokens, 1) * _MOST_CHARACTERS_PER_TOKEN)
            end = self._reach(start, most, tokens, count)
            if end < span.end:
                end = min(self._cut(start, end, keeps_whole), span.end)
            parts.append(Span(start, end))
            start = end
        return parts

    def blocks(self, span: Span) -> list[Span]:
        """Each heading, paragraph, list item and table by itself."""
        inside = self._starts[self._block_at(span.start) + 1 : self._block_at(span.end - 1) + 1]
        return [Span(*ends) for ends in pairwise([span.start, *inside, span.end])]

    def is_inside_whole(self, offset: int) -> bool:
        block = self._blocks[self._block_at(offset)]
        return block.kind == "whole" and block.start < offset

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def _reach(self, start: int, most: int, tokens: int, count: Count) -> int:
        ends = range(start + 1, most + 1)
        return start + max(bisect_right(ends, tokens, key=lambda e: count(self.text[start:e])), 1)

    def _cut(self, start: int, reach: int, keeps_whole: bool) -> int:
        blocks, last = self._blocks, self._block_at(reach)
        # A heading stays with what it heads.
        after_first = range(self._block_at(start) + 1, last + 1)
        cuts = [blocks[index] for index in after_first if blocks[index - 1].kind != "heading"]
        if cuts:
            middle = (start + reach) // 2
            headings = [cut for cut in cuts if cut.kind == "heading" and cut.start >= middle]
            return (headings or cuts)[-1].start
        if blocks[last].kind == "whole" and keeps_whole:
            return self._starts[last + 1]
        least = (max(start, blocks[last].start) + reach) // 2
        for pattern in _BREAKS:
            if ends := [found.end() for found in pattern.finditer(self.text, least, reach)]:
                return ends[-1]
        return reach

    def _block_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset, hi=len(self._blocks)) - 1


def _blocks(text: str) -> Iterator[Block]:
    lines = text.split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    marked = list(_mark([line[:LINE_START].rstrip() for line in lines]))
    kinds = _settle([kind for kind, _ in marked], lines)
    before: Kind | None = None
    for start, kind, (_, is_new) in zip(starts, kinds, marked, strict=False):
        if before is None and kind != "blank":
            yield Block(0, kind)
        elif kind != "blank" and (kind != before or is_new):
            yield Block(start, kind)
        before = kind if before or kind != "blank" else None
    if before is None:
        yield Block(0, "blank")


def _mark(lines: list[str]) -> Iterator[tuple[Kind, bool]]:
    """Each line's kind, and whether it starts a block even after a line of the same kind."""
    splitter, closing_tag = Splitter(), ""
    for source in lines:
        was_in_maths = bool(splitter.maths_end)
        line = splitter.read(source)
        is_item = len(line.containers) > line.kept
        if line.kind in ("fence", "code", "end"):
            yield "whole", line.kind == "fence" and not closing_tag
        elif closing_tag or (line.kind == "text" and _HTML_BLOCK.match(line.text + "\n")):
            is_new = not closing_tag
            closing_tag = closing_tag or ("</pre" if line.text[1] in "pP" else "</table")
            closing_tag *= closing_tag not in source.lower()
            yield "whole", is_new
        elif line.kind == "blank" or line.kind == "indented":
            yield line.kind, False
        elif line.kind == "heading":
            yield "heading", True
        elif was_in_maths or splitter.maths_end:
            yield "whole", not was_in_maths
        elif "|" in source:
            yield "row", False
        else:
            yield "prose", is_item


def _settle(kinds: list[Kind], lines: list[str]) -> list[Kind]:
    """Tells tables from lines that hold a bar, and indented code from an indented novel."""
    kinds, last_indented = list(kinds), None
    for index, kind in enumerate(kinds):
        if kind == "indented" and last_indented is not None:
            kinds[last_indented:index] = [kind] * (index - last_indented)
        if kind != "blank":
            last_indented = index if kind == "indented" else None
    settled: list[Kind] = []
    for kind, run in groupby(zip(kinds, lines, strict=True), lambda pair: pair[0]):
        texts = [line.strip() for _, line in run]
        if kind == "row":
            is_table = any(_TABLE_RULE.fullmatch(text[:LINE_START]) for text in texts)
            is_table |= all(text.startswith("|") for text in texts)
            kind = "whole" if is_table else "prose"
        elif kind == "indented":
            ends = [text for text, after in zip(texts, [*texts[1:], ""], strict=True) if not after]
            sentences = [bool(_SENTENCE_END.search(text[-2:])) for text in ends if text]
            kind = "prose" if sum(sentences) > len(sentences) / 2 else "whole"
        settled += ["blank" if kind == "prose" and not text else kind for text in texts]
    return settled
