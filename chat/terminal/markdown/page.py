"""Lays a reply out block by block.

A page is cheap to copy, so the live tail is drawn by forking it, writing the unfinished text to
the fork, and closing that.
"""

import re
from dataclasses import dataclass, field

from chat.terminal.markdown.blocks import QUOTE, Box, Line, Reader
from chat.terminal.markdown.code import Code, label
from chat.terminal.markdown.highlight import Highlighter, highlighter_for
from chat.terminal.markdown.margin import View, margin_of
from chat.terminal.markdown.prose import Prose
from chat.terminal.markdown.styled import BOLD, CYAN, FAINT, ITALIC, NOTHING, UNDERLINE, styled
from chat.terminal.markdown.table import Table, alignments, start_table

_LONGEST_ROW = 8000  # of a table; a longer line is a paragraph
_LONGEST_OPENING = 400  # of any other line that has to be seen whole

_HEADINGS = {1: BOLD | CYAN | UNDERLINE, 2: BOLD | CYAN, 3: BOLD}
_NEEDS_ITS_END = re.compile(r"(?:[-+*•>\s0-9.)_=#]|\[.\])*+(?:$|```|~~~|\$\$|\\\[)|.*\|")
_STARTS_ROW = re.compile(r"[-+*•>\s0-9.)]*\|")
_HALF_A_MARKER = re.compile(r"[\s>]*(?:[-+*_=]{1,3}|#{1,6} ?|[`~]{1,2})?")
_HALF_A_FENCE = re.compile(r"[\s>]*[`~]{1,2}")
_HALF_A_DIVIDER = re.compile(r"[-:|\s>]*")
_SENTENCE_END = re.compile(r"[.。!！] *$")
_CLOSING_HASHES = re.compile(r" #+ *$")


@dataclass(slots=True)
class Page:
    reader: Reader = field(default_factory=Reader)
    block: Prose | Table | Code | None = None
    opening: str = ""  # of a line that cannot yet be told
    in_line: bool = False  # the line's start has gone to the block, and the rest follows it
    undecided: Line | None = None  # the next line may make it a table's header or a heading
    blanks: int = 0  # blank lines since the last block
    spaced: bool = False  # the last block wants a blank row after it
    last_boxes: tuple[Box, ...] | None = None  # those that the last block was in

    def fork(self) -> "Page":
        block = self.block and self.block.fork()
        return Page(
            self.reader.fork(),
            block,
            self.opening,
            self.in_line,
            self.undecided,
            self.blanks,
            self.spaced,
            self.last_boxes,
        )

    def held(self) -> str:
        """What has been written to the page and is in no row yet."""
        undecided = self.undecided.text + "\n" if self.undecided else ""
        return (self.block.held() if self.block else "") + undecided + self.opening

    def write(self, piece: str, view: View) -> list[str]:
        """Takes a line or part of one, and returns the rows that this makes final."""
        ended = piece.endswith("\n")
        if self.in_line and self.block:
            self.in_line = not ended
            return self.block.write(piece, view)
        self.opening += piece
        if not ended and (view.live or self._needs_more()):
            return []
        return self._take_opening(view, "\n" if ended else "", whole=ended)

    def close(self, view: View) -> list[str]:
        if view.live and self._is_half_a_marker():
            self.opening = ""
        newline = "" if self.opening else "\n"
        rows = self._take_opening(view, "", whole=True) if self.opening else []
        if view.live and self.undecided and self.undecided.text.startswith("|"):
            rows += self._start_table(self.undecided, "", view)
        return rows + self._settle(newline, view) + self._end_block(view)

    def _is_half_a_marker(self) -> bool:
        """Such a line would flash up as one thing, and turn into another a frame later."""
        if self.undecided and self.undecided.text.startswith("|"):
            return bool(_HALF_A_DIVIDER.fullmatch(self.opening))
        half = _HALF_A_FENCE if self.reader.fence else _HALF_A_MARKER
        return bool(half.fullmatch(self.opening))

    def _needs_more(self) -> bool:
        size = len(self.opening)
        if not self.reader.fence and (
            isinstance(self.block, Table) or _STARTS_ROW.match(self.opening)
        ):
            return size < _LONGEST_ROW
        return size < _LONGEST_OPENING and bool(_NEEDS_ITS_END.match(self.opening))

    def _take_opening(self, view: View, newline: str, *, whole: bool) -> list[str]:
        line = self.reader.read(self.opening.removesuffix("\n"))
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
                return self.block.write(line.text + newline, view)
            case "indented":
                if not line.continues:
                    rows += self._start_code(line, "", view)
                for text in ["\n"] * self.blanks + [line.text + newline]:
                    rows += self.block.write(text, view) if self.block else []
                self.blanks = 0
            case "fence":
                if line.lead:
                    rows += self._paragraph(line._replace(text=line.lead), "\n", view)
                    line = line._replace(kept=len(line.boxes))
                rows += self._start_code(line, line.text, view)
            case "end":
                rows += self._end_block(view._replace(live=0))
            case "heading":
                text = _CLOSING_HASHES.sub("", line.text) if whole else line.text
                rows += self._heading(line._replace(text=text), newline, view)
            case "rule" | "underline":
                rows += self._begin(line, view, spaced=True) + self._markers(line, view)
                indent = margin_of(line.boxes, line.kept).within(view.width)
                rule = ("═" if line.text[0] == "=" else "┄") * (view.width - len(indent))
                rows.append((indent + styled(rule, FAINT)).paint(view.theme))
            case "blank" if any(box.marker != QUOTE for box in line.boxes[line.kept :]):
                rows += self._begin(line, view) + self._markers(line, view)
            case _:
                if self.reader.last != "indented":
                    rows += self._end_block(view)
                self.blanks += 1
        return rows

    def _text(self, line: Line, newline: str, view: View, *, whole: bool) -> list[str]:
        if whole and "|" in line.text and line.continues and isinstance(self.block, Table):
            return self.block.write(line.text, view)
        if whole and ("|" in line.text or not (line.continues or line.boxes)):
            self.undecided = line
            return [] if line.continues else self._end_block(view)
        return self._paragraph(line, newline, view)

    def _settle(self, newline: str, view: View) -> list[str]:
        line, self.undecided = self.undecided, None
        return self._paragraph(line, newline, view) if line else []

    def _paragraph(self, line: Line, newline: str, view: View) -> list[str]:
        rows = []
        if not (line.continues and isinstance(self.block, Prose)):
            rows = self._begin(line, view)
            self.block = Prose(margin_of(line.boxes, line.kept))
        return rows + self.block.write(line.text + newline, view)

    def _heading(self, line: Line, newline: str, view: View) -> list[str]:
        rows = self._begin(line, view, spaced=True)
        look = _HEADINGS.get(line.level, BOLD | ITALIC)
        coloured = view.theme.color and view.theme.styled
        hashes = NOTHING if coloured else styled("#" * line.level + " ", look)
        self.block, self.spaced = Prose(margin_of(line.boxes, line.kept), look, hashes), False
        return rows + self.block.write(line.text + newline, view)

    def _start_table(self, line: Line, aligns: str, view: View) -> list[str]:
        self.undecided = None
        rows = self._begin(line, view, spaced=True) + self._markers(line, view)
        self.block = start_table(line.text, aligns, margin_of(line.boxes, line.kept))
        return rows

    def _start_code(self, line: Line, info: str, view: View) -> list[str]:
        rows = self._begin(line, view) + self._markers(line, view) + label(info, view)
        # A name that is still arriving would load the wrong lexer: "java" for "javascript".
        coloured = view.theme.styled and not view.live
        self.block = Code(highlighter_for(info) if coloured else Highlighter(None))
        return rows

    def _begin(self, line: Line, view: View, *, spaced: bool = False) -> list[str]:
        """Ends the last block, and leaves a blank row after it if one is due."""
        rows = self._end_block(view)
        if self.last_boxes is not None and (self.blanks or spaced or self.spaced):
            shared = line.boxes[: min(line.kept, len(self.last_boxes))]
            bars = margin_of(shared, len(shared)).within(view.width)
            rows.append(bars[: len(bars.text.rstrip())].paint(view.theme))
        self.blanks, self.spaced, self.last_boxes = 0, spaced, line.boxes
        return rows

    def _markers(self, line: Line, view: View) -> list[str]:
        """A row for the markers of new list items whose first block cannot stand beside them."""
        margin = margin_of(line.boxes, line.kept)
        return Prose(margin).close(view) if margin.first != margin.rest else []

    def _end_block(self, view: View) -> list[str]:
        block, self.block = self.block, None
        return block.close(view) if block else []
