"""What a translation or a rewrite must leave alone, and whether its reply has lost anything."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from chat.core.parts.splitting import LINE_START, Outline, Span
from chat.core.prompting.step_schema import object_schema
from chat.text.markdown_splitter import Splitter
from tools.util.text import head, utf8_size

# Of the source's size. XQuAD's Chinese paragraphs have 0.7 to 1.5 of that of the English.
LEAST_SHARE, MOST_SHARE = 0.5, 3
SHORT = 40  # letters; the size of less tells nothing
PREAMBLE_BYTES = 120  # a preamble speaks of translating this early, as a rule
# Given a word or two to translate, a small model adds remarks, unless it is held to this.
HEADING = object_schema(translation={"type": "string"})

_FRONT_MATTER = re.compile(
    r"\ufeff?(---|\+\+\+)[ \t\r]*\n(?:#.*\n){0,9}[\"']?[\w.-]+[\"']?[ \t]*[:=].*\n"
    r"(?:.*\n){0,500}?(?:\1|\.\.\.)[ \t\r]*(?:\n|\Z)"
)
_BLANK_LINES = re.compile(r"(?:[ \t\r]*\n)*")
_LETTER = re.compile(r"[^\W\d_]")
_DENSE_LETTER = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # worth three
_ONE_LINE = re.compile(r"([ \t>]*(#{1,6} +|(?:[-*+]|\d{1,9}[.)]) +(?:\[[ xX]\] )?)?)(.+)")
_UNDERLINED = re.compile(r"(.+)(\n(?:={3,}|-{3,}))")
_WRAPPED = re.compile(r"```(?:markdown|md|text|plaintext)?\n(.+)\n```", re.DOTALL)
_SENTENCE = re.compile(r"(?<!\S)(?:[a-z]{1,20},? ){6}")
_ABOUT_TRANSLATING = re.compile(r"(?i)translat|[译譯]")
# Code, markup and citations, which a translator may rightly leave.
_STAYS = re.compile(r"\A(?: {4}|\t|<|\$\$|\W{0,3}\d{0,3}\W .*\b(?:19|20)\d\d\b)|```|~~~")


def prose_spans(text: str, starts: Sequence[int]) -> list[Span]:
    """All but front matter and fenced code. `starts` are those of the files in `text`."""
    spans = []
    for start, end in pairwise([*starts, len(text)]):
        if matter := _FRONT_MATTER.match(text, start, end):
            start = matter.end()
        for code in [*_fenced(text, start, end), Span(end, end)]:
            blank = _BLANK_LINES.match(text, start, code.start)
            if blank and _LETTER.search(text, start, code.start):
                spans.append(Span(blank.end(), code.start))
            start = code.end
    return spans


def _fenced(text: str, start: int, end: int) -> Iterator[Span]:
    """Only a fence that is closed: a stray one must not hide the rest of the text."""
    splitter, opened = Splitter(), start
    for line in text[start:end].split("\n"):
        kind = splitter.read(line[:LINE_START].rstrip()).kind
        if kind == "fence":
            opened = start
        start += len(line) + 1
        if kind == "end":
            yield Span(opened, min(start, end))


class Frame(NamedTuple):
    """A part as its words, and the marks around them, which no model is trusted to repeat."""

    before: str
    words: str
    after: str = ""
    marker: str = ""  # of a heading or an item

    @classmethod
    def of(cls, source: str) -> "Frame":
        source = source.lstrip("\r\n").rstrip()
        if found := _UNDERLINED.fullmatch(source):
            return cls("", found[1].rstrip(), found[2], "#")
        if "\n" not in source and (found := _ONE_LINE.match(source)):
            return cls(found[1], found[3], "", found[2] or "")
        words = source.lstrip(" \t")
        return cls(source.removesuffix(words), words)

    def around(self, reply: str) -> str:
        if "```" not in self.words and (wrapped := _WRAPPED.fullmatch(reply)):
            reply = wrapped[1]
        found = _ONE_LINE.match(reply)
        if self.marker and found and ("#" in found[1]) == ("#" in self.marker):
            reply = reply[found.end(1) :]  # the model has added marks of its own
        return self.before + reply.lstrip(" \t") + self.after

    def holds(self, reply: str) -> bool:
        """Whether `reply`, with its marks, has all that the part had, and not much more."""
        if "#" in self.marker and reply.count("\n") > self.after.count("\n"):
            return False
        had, has = _Shape.of(self.before + self.words + self.after), _Shape.of(reply)
        if len(has.sizes) == len(had.sizes):  # or a long block could hide the loss of a short one
            sizes = list(zip(had.sizes, has.sizes, strict=True))
        else:
            sizes = [(sum(had.sizes), sum(has.sizes))]
        return (
            (has.headings, has.fences) == (had.headings, had.fences)
            and len(has.sizes) >= len(had.sizes)
            and has.rows >= had.rows
            and all(_is_near(*pair) for pair in sizes)
        )


class _Shape(NamedTuple):
    headings: list[int]  # their levels
    fences: int
    rows: int
    sizes: list[int]  # of its blocks

    @classmethod
    def of(cls, text: str) -> "_Shape":
        text, splitter = text.lstrip(), Splitter()
        lines = [splitter.read(line[:LINE_START].rstrip()) for line in text.split("\n")]
        headings = (line for line in lines if line.kind in ("heading", "underline"))
        return cls(
            [line.level or 1 + line.text.startswith("-") for line in headings],
            sum(line.kind == "fence" for line in lines),
            sum(line.text.startswith("|") for line in lines),
            list(map(_size, _blocks(text))),
        )


def heading_in(reply: str | None) -> str | None:
    """A server may ignore the schema. A small model's `\\u` escapes are made up."""
    if not reply or "\\u" in reply:
        return None
    with suppress(ValueError, TypeError, KeyError):
        reply = str(json.loads(reply)["translation"]).strip()
    return re.sub(r'^["“](.*)["”]$', r"\1", reply)


def without_preamble(source: str, reply: str) -> str:
    """A small model often opens a translation with its instruction, translated."""
    first, _, rest = reply.partition("\n\n")
    is_preamble = _ABOUT_TRANSLATING.search(first) and not _ABOUT_TRANSLATING.search(source)
    return rest.lstrip("\n") if is_preamble and adds_blocks(source, reply) else reply


def may_lose_opening(source: str, target: str, start: str) -> bool:
    """Whether a reply that starts so may open with a preamble, or a fence that wraps it all."""
    if "```" not in source and "```".startswith(start[:3]):
        return True
    if not target or _ABOUT_TRANSLATING.search(source):
        return False
    first, gap, _ = head(start, PREAMBLE_BYTES).partition("\n\n")
    is_too_short = not gap and utf8_size(start) < PREAMBLE_BYTES
    return is_too_short or bool(_ABOUT_TRANSLATING.search(first))


def adds_blocks(source: str, reply: str) -> bool:
    """In a translation, such a block is the model's own remark, or the instruction translated."""
    return len(_blocks(reply)) > len(_blocks(source))


def echoes(source: str, reply: str, target: str) -> bool:
    """Whether a sentence's whole block came back untranslated. `target` is "zh", "en" or other."""
    returned = {" ".join(block.split()) for block in _blocks(reply)}
    for block in _blocks(source):
        if (words := " ".join(block.split())) in returned and not _STAYS.search(block):
            dense = len(_DENSE_LETTER.findall(words))
            if target != "en" and not dense and _SENTENCE.search(words):
                return True
            if target != "zh" and 3 * dense > max(SHORT, _size(words) / 2):
                return True
    return False


def _blocks(text: str) -> list[str]:
    return [text[start:end] for start, end in Outline(text).blocks(Span(0, len(text)))]


def has_words(text: str) -> bool:
    return bool(_LETTER.search(text))


def _size(text: str) -> int:
    """About the same in any language."""
    return sum(map(str.isalnum, text)) + 2 * len(_DENSE_LETTER.findall(text))


def _is_near(source: int, reply: int) -> bool:
    least = source * LEAST_SHARE if source > SHORT else min(source, 1)
    return least <= reply <= (source + SHORT // 2) * MOST_SHARE
