"""Emphasis, code, links, maths and entities within a block's text, which may still be arriving.

Markup stays open for at most MAX_SPAN characters, which bounds the work of a frame. HTML is text.
A CommonMark parser would not do: it cannot say how much of an unfinished text is certain, and it
swallows characters that models mean literally.
"""

import re
from collections.abc import Callable
from html.entities import html5
from typing import Literal

from chat.terminal.markdown import emphasis
from chat.terminal.markdown.maths import is_formula, to_unicode
from chat.terminal.markdown.styled import CYAN, FAINT, PLAIN, UNDERLINE, Styled, styled
from chat.text.escaping import visible

MAX_SPAN = 1000
CONTEXT = 24  # characters on either side that can change what a mark means

# What follows the source: more of it, nothing, or (in the live tail) likely the closing marks.
Next = Literal["more", "end", "guess"]

_MARK = re.compile(r"\*+|_+|~~+|`+|\$\$?|!?\[|[\\&<]|https?://")
_URL = re.compile(r"https?://(?:[!#-'+-;=?-Z^_a-z~]|\*(?=[\w/])|\([!-'*-~]*?\))*", re.ASCII)
_AUTOLINK = re.compile(r"<([a-z]{2,12}://[^\s<>]+)>")
_AUTOLINK_SO_FAR = re.compile(r"<[a-z]{2,12}://[^\s<>]*\Z")
_LABEL = r"!?\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)"
_TARGET = r"\]\(((?:[^()\n]|\([^()\n]*+\))*+)"
_LINK = re.compile(rf"{_LABEL}{_TARGET}(\)|\Z)")
_LINK_SO_FAR = re.compile(rf"{_LABEL}(?:\[[^\[\]\n]*|\]|{_TARGET}(?:\([^()\n]*)?)?\Z")
_ADDRESS = re.compile(r" *(<[^<>]*>|[^ ]+)( +[\"'].*)? *")
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|([A-Za-z0-9]{2,20};))(?:;|(?<=;))")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_BLOCK_ESCAPE = re.compile(r"\\[#>+-]|[0-9]{1,9}\\[.)]")
_PATH_OR_PATTERN = re.compile(r"\\[^*_`~$|]|:\\|\\\*\.\w")
_MATHS_ENDS = {
    opening: re.compile(rf"(?<!\\){re.escape(closing)}")
    for opening, closing in {"$": "$", "$$": "$$", "\\(": "\\)", "\\[": "\\]"}.items()
}


class _Undecided(Exception):
    """Only text that has yet to come can tell what a mark means."""


def parse(
    source: str, start: int, color: bool, look: int, then: Next, *, in_cell: bool = False
) -> tuple[Styled, int]:
    """Styles `source` from `start`, as far as is certain, and says how far that was."""
    stop = len(source)
    if then == "more" and not source.endswith("\n"):
        stop = max(start, stop - CONTEXT)
    if not _MARK.search(source, start):
        return styled(source[start:stop], look), stop
    scan = _Scan(source, color, then, in_cell)
    stop = scan.run(start, stop)
    looks = [chr(own | look) * len(text) for text, own in zip(scan.texts, scan.looks, strict=True)]
    return Styled("".join(scan.texts), "".join(looks)), stop


class _Scan:
    """Each method for a mark adds what it stands for and returns where to go on."""

    def __init__(self, source: str, color: bool, then: Next, in_cell: bool) -> None:
        self.source, self.color, self.then, self.in_cell = source, color, then, in_cell
        self.texts: list[str] = []
        self.looks: list[int] = []
        self.openers: list[tuple[int, int, str]] = []  # place in the source, in `texts`; marks

    def run(self, at: int, stop: int) -> int:
        source = self.source
        while (mark := _MARK.search(source, at)) and (start := mark.start()) < stop:
            self.add(source[at:start])
            try:
                at = _READERS[source[start]](self, start, mark.end())
            except _Undecided:
                at = stop = start
        stop = max(at, stop)
        self.add(source[at:stop])
        for start, index, marks in self.openers:
            if self.then == "guess" and marks[0] != "_":
                self.emphasise(index, marks)
            elif self.then == "more" and len(source) - start < MAX_SPAN:
                del self.texts[index:], self.looks[index:]
                return start
        return stop

    def add(self, text: str, look: int = PLAIN) -> None:
        self.texts.append(text)
        self.looks.append(look)

    def literal(self, start: int, end: int) -> int:
        self.add(self.source[start:end])
        return end

    def may_go_on(self, start: int, *, over_lines: bool = False) -> bool:
        """Whether markup that opened at `start` could still be closed by text to come."""
        if self.then == "end" or len(self.source) - start >= MAX_SPAN:
            return False
        return over_lines or self.source.find("\n", start) < 0

    def wait(self) -> None:
        if self.then == "more":
            raise _Undecided

    def delimiters(self, start: int, end: int) -> int:
        marks = self.source[start:end]
        opens, closes = emphasis.roles(self.source, start, end)
        if closes and self.openers:
            marks = self.close(start, marks)
        if self.then == "guess" and end == len(self.source) and marks in ("*", "**", "***", "~~"):
            return end  # half of a pair, most likely
        if marks and opens:
            self.openers = [*self.openers[-7:], (start, len(self.texts), marks)]
        self.add(marks)
        return end

    def close(self, at: int, marks: str) -> str:
        """Pairs `marks` with what is open, and returns those left over."""
        for depth in reversed(range(len(self.openers))):
            start, index, opened = self.openers[depth]
            if opened[0] != marks[0] or len(opened) + len(marks) == 3:
                continue
            del self.openers[depth:]
            pair = min(opened, marks)
            if emphasis.is_name(pair, self.source[start + len(opened) : at]):
                break
            self.emphasise(index, pair)
            if pair != opened:
                self.openers.append((start, index, opened[len(pair) :]))
            if not (marks := marks[len(pair) :]):
                break
        return marks

    def emphasise(self, index: int, opening: str) -> None:
        look = emphasis.look_of(opening)
        self.texts[index] = self.texts[index][len(opening) :]
        self.looks[index + 1 :] = [own | look for own in self.looks[index + 1 :]]

    def code(self, start: int, end: int) -> int:
        source, ticks = self.source, self.source[start:end]
        span = re.compile(rf"(.+?)(?<!`){ticks}(?!`)").match(source, end, start + MAX_SPAN)
        if (not span or span.end() == len(source)) and self.may_go_on(start):
            self.wait()
            text, after = span[1] if span else source[end:].rstrip("`"), len(source)
        elif span:
            text, after = span[1], span.end()
        else:
            return self.literal(start, end)
        if not self.color:
            text = source[start:after]
        elif text.startswith(" ") and text.endswith(" ") and text.strip():
            text = text[1:-1]
        self.add(text, CYAN)
        return after

    def link(self, start: int, end: int) -> int:
        source = self.source
        if self.then == "more" and self.may_go_on(start) and _LINK_SO_FAR.match(source, start):
            raise _Undecided
        link = _LINK.match(source, start, start + MAX_SPAN)
        if not (link and (link[3] or (self.then == "guess" and link.end() == len(source)))):
            return self.literal(start, end)
        label, target, before = link[1], _ADDRESS.fullmatch(link[2]), source[start - 1 : start]
        is_call = before.isascii() and (before.isalnum() or before in ("]", ")", "_"))
        if not target or (is_call and "://" not in link[2] and source[start] == "["):
            return self.literal(start, end)  # handlers[name](event)
        address, title = target[1].removeprefix("<").removesuffix(">"), target[2] or ""
        if source[start] == "!":
            self.add("▣ ", FAINT)
        inner = _Scan(label or address, self.color, "end", self.in_cell)
        if label in ("", address):
            inner.add(address)
        else:
            inner.run(0, len(label))
        self.texts += inner.texts
        self.looks += [look if look & FAINT else look | UNDERLINE for look in inner.looks]
        if title or label not in ("", address):
            self.add(f" ({address}{title})", FAINT)
        return link.end()

    def url(self, start: int, end: int) -> int:
        found = _URL.match(self.source, start, start + MAX_SPAN)
        address = found[0] if found else ""
        if start + len(address) > len(self.source) - CONTEXT and self.may_go_on(start):
            self.wait()
        address = address.rstrip(".,;:!?'_~")
        self.add(address, UNDERLINE)
        return start + len(address)

    def angle(self, start: int, end: int) -> int:
        if self.in_cell and (tag := _BREAK.match(self.source, start)):
            self.add("\n")
            return tag.end()
        if _AUTOLINK_SO_FAR.match(self.source, start) and self.may_go_on(start):
            self.wait()
        if link := _AUTOLINK.match(self.source, start, start + MAX_SPAN):
            self.add(link[1], UNDERLINE)
            return link.end()
        return self.literal(start, end)

    def entity(self, start: int, end: int) -> int:
        if not (entity := _ENTITY.match(self.source, start)):
            return self.literal(start, end)
        if entity[3]:
            text = html5.get(entity[3], "")
        else:
            code = int(entity[1]) if entity[1] else int(entity[2], 16)
            text = chr(code) if code <= 0x10FFFF else ""
        self.add(entity[0] if text in ("", "\n", "\t") else visible(text))
        return entity.end()

    def backslash(self, start: int, end: int) -> int:
        """It escapes only what would be markup here, and nothing in a path or a pattern."""
        source, pair = self.source, self.source[start : end + 1]
        if pair in _MATHS_ENDS:
            return self.maths(start, end + 1)
        if len(pair) == 1 or pair[1] not in "\\*_`~$#>+-.)":
            return self.literal(start, end)
        before = source[max(start - CONTEXT, 0) : start]
        if pair[1] in "*_`~$":
            word = re.split(r"\s", before)[-1] + source[start : start + CONTEXT].split()[0]
            escapes = not _PATH_OR_PATTERN.search(word)
        else:
            line_start = start - len(before.rpartition("\n")[2])
            escapes = bool(_BLOCK_ESCAPE.fullmatch(source, line_start, end + 1))
        if not escapes and pair[1] == "*" and self.openers:
            return self.literal(start, end)  # **C:\Users\**
        self.add(pair[1] if escapes else pair)
        return end + 1

    def maths(self, start: int, end: int) -> int:
        source, opening = self.source, self.source[start:end]
        displayed = opening in ("$$", "\\[")
        found = _MATHS_ENDS[opening].search(source, end, start + MAX_SPAN)
        close = found.start() if found else -1
        after = close + len(opening)
        if (close < 0 or after == len(source)) and self.may_go_on(start, over_lines=displayed):
            self.wait()
        tex, around = (
            source[end:close],
            (source[max(start - 2, 0) : start], source[after : after + 1]),
        )
        if close < 0 or ("\n" in tex and not displayed) or not is_formula(opening, tex, *around):
            return self.literal(start, end)
        self.add(to_unicode(tex) or source[start:after])
        return after


_READERS: dict[str, Callable[[_Scan, int, int], int]] = {
    **dict.fromkeys("*_~", _Scan.delimiters),
    **dict.fromkeys("![", _Scan.link),
    "`": _Scan.code,
    "$": _Scan.maths,
    "\\": _Scan.backslash,
    "&": _Scan.entity,
    "<": _Scan.angle,
    "h": _Scan.url,
}
