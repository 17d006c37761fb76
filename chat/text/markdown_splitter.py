"""Splits Markdown into blocks. A line's kind depends on its start and on earlier lines only.

It is more forgiving than CommonMark in the ways that models slip: a list nests at two spaces
whatever its marker, and code that loses its list item's indentation is still code.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from chat.text.escaping import visible

QUOTE = ">"
PIECE = 64  # characters; a shorter line is always read whole
MAX_DEPTH = 12  # further markers are text

Kind = Literal["blank", "text", "heading", "rule", "underline", "fence", "code", "end", "indented"]

_QUOTE = re.compile(r">(?![0-9=]|>[=>])")  # not >5, >= or a Python prompt
# Stars in a row are a line of a crontab.
_ITEM = re.compile(r"([-+•]|\*(?! \*[ /])|[0-9]{1,9}[.)])(?:[ \t]+|$)(\[[ xX]\](?:[ \t]+|$))?")
_RULE = re.compile(r"([-*_])[ \t]*(?:\1[ \t]*){2,}$")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})[ \t]*$")
_HEADING = re.compile(r"(#{1,6})[ \t]+(?=[^ \t])")
_FENCE = re.compile(r"(`{3,}(?!.*`)|~{3,}(?!.*~~))(.*)")
_FENCE_AFTER_TEXT = re.compile(r"([^`]*[:：.。]) ?```([A-Za-z][A-Za-z0-9+#]*)")
_MATHS_ENDS = {"$$": "$$", "\\[": "\\]"}


class Container(NamedTuple):
    """A quote or a list item, which holds blocks."""

    marker: str  # as written
    task: str = ""  # " " or "x" in a task list
    # Columns count from the line's start, or from the mark of the nearest quote.
    needs: int = 0  # the column that a line must reach to be inside
    margin: int = 0  # the column of the item's text


class Line(NamedTuple):
    kind: Kind
    text: str  # less the markers
    containers: tuple[Container, ...]
    kept: int  # how many of the containers were open before this line
    continues: bool = False  # in the same paragraph or indented code as the line before
    level: int = 0  # of a heading
    lead: str = ""  # a sentence before a fence, on the same line
    closes: bool = False  # a line of code that had the closing fence glued to its end


class _Fence(NamedTuple):
    marker: str
    indent: int
    holds_markdown: bool
    margin: int | None = None  # the fence's indentation, unless the first line of code has less
    nested: bool = False


@dataclass(slots=True)
class Splitter:
    containers: tuple[Container, ...] = ()
    fence: _Fence | None = None
    last: Kind = "blank"  # blank lines within indented code do not count
    maths_end: str = ""  # a formula's lines are text, even if one starts with a minus

    def read(self, source: str, *, whole: bool = True) -> Line:
        """Takes a line without its newline, or enough of its start to tell what it is."""
        kept, rest = self._enter(source)
        inside = kept == len(self.containers)
        if self.fence and not inside:  # its quote has ended
            self.fence = None
            return self.read(source, whole=whole)
        if self.fence:
            line = self._fenced(self.fence, rest)
            if whole and (code := self.close_if_glued(line.text)):
                line = line._replace(text=code, closes=True)
        else:
            line = self._unfenced(rest, kept, self.last if inside else "blank")
            if line.kind == "fence":
                self.fence = _open_fence(source, line.text)
            elif line.kind == "text" and "```" in source and len(visible(source)) < PIECE:
                line = self._split_off_fence(line)
        in_same_containers = inside and len(line.containers) == kept
        if not (line.kind == "blank" and self.last == "indented" and in_same_containers):
            self.last = line.kind
        self.containers = line.containers
        return line

    def close_if_glued(self, line: str) -> str:
        """If this whole line of code ends in the closing fence: closes it, and gives the code."""
        fence, line = self.fence, line.rstrip(" \t")
        if not fence or fence.holds_markdown or not (fence.marker[0] == "`" == line[-1:]):
            return ""
        code = line.removesuffix(fence.marker)
        # Code about Markdown has fences too: in pairs, after a space, or in an open string.
        in_string = code.count('"') % 2 or (code.endswith("'") and code.count("'") % 2)
        if fence.marker in code or code[-1:] in "` \t\\" or in_string:
            return ""
        self.fence = None
        return code

    def _split_off_fence(self, line: Line) -> Line:
        if not (found := _FENCE_AFTER_TEXT.fullmatch(line.text)):
            return line
        self.fence = _open_fence(" " * _margin(line.containers) + "```", found[2])
        return line._replace(kind="fence", text=found[2], lead=found[1])

    def _enter(self, rest: str) -> tuple[int, str]:
        """How many open containers the line is in, and the line less its quote marks."""
        for depth, container in enumerate(self.containers):
            indent, body = _split_indent(rest)
            if container.marker == QUOTE:
                if not body.startswith(QUOTE):
                    return depth, rest
                rest = body[1:].removeprefix(" ")
            elif body and indent < container.needs and not self.fence:
                return depth, rest
        return len(self.containers), rest

    def _fenced(self, fence: _Fence, rest: str) -> Line:
        indent, body = _split_indent(rest)
        if body.startswith(fence.marker) and indent < fence.indent + 4:
            if body.lstrip(fence.marker[0]).strip(" \t"):
                # Models show a Markdown file, fences and all, inside a fence of the same length.
                if fence.holds_markdown and _FENCE.match(body):
                    self.fence = fence._replace(nested=True)
            elif fence.nested:
                self.fence = fence._replace(nested=False)
            else:
                self.fence = None
                return Line("end", "", self.containers, len(self.containers))
        if body and fence.margin is None:
            self.fence = fence = fence._replace(margin=min(indent, fence.indent))
        margin = fence.indent if fence.margin is None else fence.margin
        return Line("code", _dedent(rest, margin), self.containers, len(self.containers))

    def _unfenced(self, rest: str, kept: int, last: Kind) -> Line:
        containers = self.containers[:kept]
        margin = _margin(containers)
        column, body = _split_indent(rest)
        indent = max(column - margin, 0)
        if self.maths_end and body and last == "text" and not _FENCE.match(body):
            if self.maths_end in body:
                self.maths_end = ""
            return Line("text", _dedent(rest, margin), containers, kept, continues=True)
        self.maths_end = ""
        if indent >= 4 and body and last != "text":
            # The container that the line is in, or the one that it has just left.
            in_list = any(
                container.marker != QUOTE
                for container in self.containers[max(kept - 1, 0) : kept + 1]
            )
            if last == "indented" or not (_FENCE.match(body) or (in_list and _ITEM.match(body))):
                return Line(
                    "indented", _dedent(rest, margin + 4), containers, kept, last == "indented"
                )
        if last == "text" and _UNDERLINE.match(body):
            return Line("underline", body, containers, kept)
        while len(containers) < MAX_DEPTH and not _RULE.match(body):
            if _QUOTE.match(body):
                containers += (Container(QUOTE),)
                column, body = _split_indent(body[1:].removeprefix(" "))
            elif item := _ITEM.match(body):
                spaces = (item.start(2) if item[2] else item.end()) - item.end(1)
                margin = column + len(item[1]) + (spaces if 0 < spaces < 5 else 1)
                containers += (
                    Container(item[1], (item[2] or "")[1:2].lower(), column + 2, margin),
                )
                column, body = margin, body[item.end() :]
            else:
                break
        return self._leaf(
            body, indent, containers, kept, last == "text" and len(containers) == kept
        )

    def _leaf(
        self, body: str, indent: int, containers: tuple[Container, ...], kept: int, continues: bool
    ) -> Line:
        if not body:
            return Line("blank", "", containers, kept)
        if body[0] in "`~#-*_":
            if fence := _FENCE.match(body):
                return Line("fence", fence[2].strip(), containers, kept)
            if heading := _HEADING.match(body):
                return Line(
                    "heading", body[heading.end() :], containers, kept, level=len(heading[1])
                )
            if _RULE.match(body):
                return Line("rule", body, containers, kept)
        if (end := _MATHS_ENDS.get(body[:2])) and end not in body[2:]:
            self.maths_end = end
        return Line("text", " " * indent * continues + body, containers, kept, continues)


def _margin(containers: tuple[Container, ...]) -> int:
    return containers[-1].margin if containers else 0


def _open_fence(source: str, info: str) -> _Fence:
    markers, fence = re.split("(`{3,}|~{3,})", source, maxsplit=1)[:2]
    if QUOTE in markers:
        markers = markers.rpartition(QUOTE)[2].removeprefix(" ")
    indent = len(markers.expandtabs(4))
    return _Fence(fence, indent, holds_markdown=info.lower() in ("md", "markdown"))


def _split_indent(text: str) -> tuple[int, str]:
    body = text.lstrip(" \t")
    return len(text[: len(text) - len(body)].expandtabs(4)), body


def _dedent(text: str, columns: int) -> str:
    """Takes off up to `columns` of indentation. A tab that reaches past them is content."""
    column = at = 0
    while at < len(text) and text[at] in " \t":
        column += 1 if text[at] == " " else 4 - column % 4
        if column > columns:
            break
        at += 1
    return text[at:]
