"""Lays a reply out block by block.

To draw the live tail, a layout is forked, given the unfinished text, and closed.
"""

import re
from dataclasses import dataclass, field, replace

from chat.terminal.markdown.code import Code, label
from chat.terminal.markdown.highlight import Highlighter, highlighter_for
from chat.terminal.markdown.margin import Viewport, margin_of
from chat.terminal.markdown.prose import Prose
from chat.terminal.markdown.styled import BOLD, CYAN, FAINT, ITALIC, NOTHING, UNDERLINE, Row, styled
from chat.terminal.markdown.table import MarkdownTable, alignments, start_table
from chat.text.markdown_splitter import QUOTE, Container, Line, Splitter

_MAX_ROW = 8000  # of a table; a longer line is a paragraph
_MAX_OPENING = 400  # of any other line that has to be seen whole

_HEADINGS = {1: BOLD | CYAN | UNDERLINE, 2: BOLD | CYAN, 3: BOLD}
_NEEDS_ITS_END = re.compile(r"(?:[-+*•>\s0-9.)_=#]|\[.\])*+(?:$|```|~~~|\$\$|\\\[)|.*\|")
_STARTS_ROW = re.compile(r"[-+*•>\s0-9.)]*\|")
_HALF_A_MARKER = re.compile(r"[\s>]*(?:[-+*_=]{1,3}|#{1,6} ?|[`~]{1,2})?")
_HALF_A_FENCE = re.compile(r"[\s>]*[`~]{1,2}")
_HALF_A_DIVIDER = re.compile(r"[-:|\s>]*")
_SENTENCE_END = re.compile(r"[.。!！] *$")
_CLOSING_HASHES = re.compile(r" #+ *$")


@dataclass(slots=True)
class Layout:
    splitter: Splitter = field(default_factory=Splitter)
    block: Prose | MarkdownTable | Code | None = None
    opening: str = ""  # the start of a line whose kind is not yet known
    in_line: bool = False  # the line's start has gone to the block, and the rest follows it
    undecided: Line | None = None  # the next line may make it a table's header or a heading
    blanks: int = 0  # blank lines since the last block
    spaced: bool = False  # the last block wants a blank row after it
    last_containers: tuple[Container, ...] | None = None  # those that the last block was in

    def fork(self) -> "Layout":
        return replace(
            self, splitter=replace(self.splitter), block=self.block and replace(self.block)
        )

    def held(self) -> str:
        """What has been written to the layout and is in no row yet."""
        undecided = self.undecided.text + "\n" if self.undecided else ""
        return (self.block.held() if self.block else "") + undecided + self.opening

    def write(self, piece: str, view: Viewport) -> list[Row]:
        """Takes a line or part of one, and returns the rows that this makes final."""
        ended = piece.endswith("\n")
        if self.in_line and self.block:
            self.in_line = not ended
            return (ended and self._end_glued(piece, view)) or self.block.write(piece, view)
        self.opening += piece
        if not ended and (view.live or self._needs_more()):
            return []
        return self._take_opening(view, "\n" if ended else "", whole=ended)

    def close(self, view: Viewport) -> list[Row]:
        if view.live and self._is_half_a_marker():
            self.opening = ""
        newline = "" if self.opening else "\n"
        rows = self._take_opening(view, "", whole=True) if self.opening else []
        if self.in_line and not view.live:
            rows += self._end_glued("", view)
        if view.live and self.undecided and self.undecided.text.startswith("|"):
            rows += self._start_table(self.undecided, "", view)
        return rows + self._settle(newline, view) + self._end_block(view)

    def _end_glued(self, last_piece: str, view: Viewport) -> list[Row]:
        """For a long line of code, whose start went to the block before its end was known."""
        if not (self.splitter.fence and isinstance(self.block, Code)):
            return []
        if not (self.block.recent[-80:] + last_piece).rstrip().endswith("`"):
            return []
        if code := self.splitter.close_if_glued(self.block.held() + last_piece.removesuffix("\n")):
            self.block = Code(self.block.highlighter)
            return self.block.write(code + "\n", view) + self._end_block(view._replace(live=0))
        return []

    def _is_half_a_marker(self) -> bool:
        """Such a line would flash up as one thing, and turn into another a frame later."""
        if self.undecided and self.undecided.text.startswith("|"):
            return bool(_HALF_A_DIVIDER.fullmatch(self.opening))
        half = _HALF_A_FENCE if self.splitter.fence else _HALF_A_MARKER
        return bool(half.fullmatch(self.opening))

    def _needs_more(self) -> bool:
        size = len(self.opening)
        if not self.splitter.fence and (
            isinstance(self.block, MarkdownTable) or _STARTS_ROW.match(self.opening)
        ):
            return size < _MAX_ROW
        return size < _MAX_OPENING and bool(_NEEDS_ITS_END.match(self.opening))

    def _take_opening(self, view: Viewport, newline: str, *, whole: bool) -> list[Row]:
        line = self.splitter.read(self.opening.removesuffix("\n"), whole=whole)
        self.opening = ""
        self.in_line = not whole and line.kind in ("text", "heading", "code", "indented")
        if self.undecided and whole:
            # Under a sentence, models mean a rule.
            is_title = not (self.undecided.continues or _SENTENCE_END.search(self.undecided.text))
            if line.kind == "underline" and is_title:
                level = 1 if line.text[0] == "=" else 2
                title, self.undecided = self.undecided._replace(level=level), None
                return self._heading(title, "\n", view)
            if line.continues and "|" in self.undecided.text and (aligns := alignments(line.text)):
                return self._start_table(self.undecided, aligns, view)
        rows = self._settle("\n", view)
        match line.kind:
            case "text":
                return rows + self._text(line, newline, view, whole=whole)
            case "code" if self.block:
                rows = self.block.write(line.text + newline, view)
                if line.closes and (newline or not view.live):
                    rows += self._end_block(view._replace(live=0))
            case "indented":
                if not line.continues:
                    rows += self._start_code(line, "", view)
                for text in ["\n"] * self.blanks + [line.text + newline]:
                    rows += self.block.write(text, view) if self.block else []
                self.blanks = 0
            case "fence":
                if line.lead:
                    rows += self._paragraph(line._replace(text=line.lead), "\n", view)
                    line = line._replace(kept=len(line.containers))
                rows += self._start_code(line, line.text, view)
            case "end":
                rows += self._end_block(view._replace(live=0))
            case "heading":
                text = _CLOSING_HASHES.sub("", line.text) if whole else line.text
                rows += self._heading(line._replace(text=text), newline, view)
            case "rule" | "underline":
                rows += self._begin(line, view, spaced=True) + self._markers(line, view)
                indent = margin_of(line.containers, line.kept).within(view.width)
                rule = ("═" if line.text[0] == "=" else "┄") * (view.width - len(indent))
                rows.append((indent + styled(rule, FAINT)).segments())
            case "blank" if any(
                container.marker != QUOTE for container in line.containers[line.kept :]
            ):
                rows += self._begin(line, view) + self._markers(line, view)
            case _:
                if self.splitter.last != "indented":
                    rows += self._end_block(view)
                self.blanks += 1
        return rows

    def _text(self, line: Line, newline: str, view: Viewport, *, whole: bool) -> list[Row]:
        if whole and "|" in line.text and line.continues and isinstance(self.block, MarkdownTable):
            return self.block.write(line.text, view)
        if whole and ("|" in line.text or not (line.continues or line.containers)):
            self.undecided = line
            return [] if line.continues else self._end_block(view)
        return self._paragraph(line, newline, view)

    def _settle(self, newline: str, view: Viewport) -> list[Row]:
        line, self.undecided = self.undecided, None
        return self._paragraph(line, newline, view) if line else []

    def _paragraph(self, line: Line, newline: str, view: Viewport) -> list[Row]:
        rows: list[Row] = []
        if not (line.continues and isinstance(self.block, Prose)):
            rows = self._begin(line, view)
            self.block = Prose(margin_of(line.containers, line.kept))
        return rows + self.block.write(line.text + newline, view)

    def _heading(self, line: Line, newline: str, view: Viewport) -> list[Row]:
        rows = self._begin(line, view, spaced=True)
        look = _HEADINGS.get(line.level, BOLD | ITALIC)
        hashes = NOTHING if view.color else styled("#" * line.level + " ", look)
        self.block, self.spaced = Prose(margin_of(line.containers, line.kept), look, hashes), False
        return rows + self.block.write(line.text + newline, view)

    def _start_table(self, line: Line, aligns: str, view: Viewport) -> list[Row]:
        self.undecided = None
        rows = self._begin(line, view, spaced=True) + self._markers(line, view)
        self.block = start_table(line.text, aligns, margin_of(line.containers, line.kept))
        return rows

    def _start_code(self, line: Line, info: str, view: Viewport) -> list[Row]:
        rows = self._begin(line, view) + self._markers(line, view) + label(info, view)
        # A name that is still arriving would load the wrong lexer: "java" for "javascript".
        self.block = Code(Highlighter(None) if view.live else highlighter_for(info))
        return rows

    def _begin(self, line: Line, view: Viewport, *, spaced: bool = False) -> list[Row]:
        """Ends the last block, and leaves a blank row after it if one is due."""
        rows = self._end_block(view)
        if self.last_containers is not None and (self.blanks or spaced or self.spaced):
            shared = line.containers[: min(line.kept, len(self.last_containers))]
            bars = margin_of(shared, len(shared)).within(view.width)
            rows.append(bars[: len(bars.text.rstrip())].segments())
        self.blanks, self.spaced, self.last_containers = 0, spaced, line.containers
        return rows

    def _markers(self, line: Line, view: Viewport) -> list[Row]:
        """A row for the markers of new list items whose first block cannot stand beside them."""
        margin = margin_of(line.containers, line.kept)
        return Prose(margin).close(view) if margin.first != margin.rest else []

    def _end_block(self, view: Viewport) -> list[Row]:
        block, self.block = self.block, None
        return block.close(view) if block else []
