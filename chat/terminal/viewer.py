"""The whole conversation on the alternate screen, where each part opens and folds.

Only what is in view is rendered, so a long chat opens quickly.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, islice

from chat.core.context.compaction import split_turns
from chat.core.events import TurnEnded, TurnStarted
from chat.core.history import replay_turn
from chat.core.reply import AnswerPart, Part, ToolPart
from chat.core.sources import Source
from chat.terminal.cells import fold
from chat.terminal.console import draw
from chat.terminal.parts import UserMessage, finished_part, sources_row
from chat.terminal.theme import SELECTED
from chat.terminal.widgets import clipped
from chat.terminal.writer import STYLE_CODE
from chat.text.catalogue import tr
from chat.text.escaping import one_line
from sessions.messages import Message

MAX_QUERY = 200


@dataclass(slots=True)
class Entry:
    turn: int
    start: TurnStarted
    part: Part | None = None  # None for the user's message
    end: TurnEnded | None = None
    sources: tuple[Source, ...] = ()  # if so, the entry is their row

    @property
    def folds(self) -> bool:
        return bool(self.sources or (self.part and not isinstance(self.part, AnswerPart)))

    @property
    def text(self) -> str:
        """What a search looks in, so that only the entries that match are rendered."""
        if isinstance(self.part, ToolPart):
            result = self.part.latest.result
            return f"{tr(self.part.latest.summary)}\n{result.output if result else ''}"
        if self.sources:
            return "\n".join(f"{source.path}\n{source.text}" for source in self.sources)
        return self.part.text if self.part else self.start.text


class Viewer:
    def __init__(self, messages: list[Message], columns: int, height: int) -> None:
        self._columns, self._page = columns, height - 1
        self._entries: list[Entry] = []
        self._drawn: dict[int, list[str]] = {}  # by the entry's index, as are the next three
        self._toggled: set[int] = set()
        self._selected = -1
        self._top = (0, 0)  # and a row of that entry
        self._all_open = False
        self.is_typing = False  # the query
        self._query = ""
        self._match: tuple[int, int] | None = None  # its entry and row
        self.update(messages)
        self.press("end")

    def update(self, messages: list[Message]) -> None:
        """Takes in what a reply has added. The reader stays where they are."""
        turns = split_turns(messages)
        first = min(self._entries[-1].turn if self._entries else 0, len(turns) - 1)
        if first < 0:
            return
        self._entries = [entry for entry in self._entries if entry.turn < first]
        for turn, (start, reply) in enumerate(map(replay_turn, turns[first:]), first):
            self._entries += (Entry(turn, start, part) for part in (None, *reply.parts))
            self._entries[-1].end = reply.end
            if reply.end and reply.end.sources:
                self._entries.append(Entry(turn, start, sources=reply.end.sources))
        self._drawn.clear()
        self._top = min(self._top, (len(self._entries) - 1, self._top[1]))

    def draw(self, columns: int, height: int) -> list[str]:
        self._page = height - 1
        if columns != self._columns:
            self._columns = columns
            self._drawn.clear()
            self._scroll(0)
        lines = [self._rows(index)[row] for index, row in self._in_view()]
        if (self._selected, 0) in self._in_view():
            at = self._in_view().index((self._selected, 0))
            lines[at] = SELECTED.render(STYLE_CODE.sub("", lines[at]))
        if self._match in self._in_view():
            at = self._in_view().index(self._match)
            plain = STYLE_CODE.sub("", lines[at])
            lines[at] = self._pattern.sub(lambda found: SELECTED.render(found[0]), plain)
        return lines + [""] * (self._page - len(lines)) + draw(clipped(self._footer()), columns)

    def _footer(self) -> str:
        if self.is_typing:
            return f"/{self._query}▏"
        in_view = self._in_view() or [self._top]
        at = self._match if self._match in in_view else in_view[-1]
        turn, last = self._entries[at[0]].turn, self._entries[-1].turn
        key = "screen.viewer_found" if self._match else "screen.viewer_not_found"
        values = {"turn": turn + 1, "turns": last + 1, "text": self._query}
        return tr(key if self._query else "screen.viewer_keys", **values)

    def type(self, key: str, text: str) -> None:
        """A key of the query, with the text that it stands for."""
        if key in ("c-m", "c-j", "escape", "c-c"):
            self.is_typing = False
            self._query = self._query if key in ("c-m", "c-j") else ""
            self._find(-1)
        elif key == "c-h":  # Backspace
            self._query = self._query[:-1]
        else:
            self._query = (self._query + (text if text == " " else one_line(text)))[:MAX_QUERY]

    @property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self._query), re.IGNORECASE)

    def _find(self, step: int) -> None:
        """The next row that matches, from the last match or the screen's end, and round again."""
        if not (self._query and self._in_view()):
            return
        last_index, last_row = self._in_view()[-1]
        start, start_row = self._match or (last_index, last_row + 1)
        count, self._match = len(self._entries), None
        for offset in range(count + 1):
            index = (start + step * offset) % count
            rows = self._matching_rows(index)[::step]
            if rows := [row for row in rows if offset or (row - start_row) * step > 0]:
                self._match = self._top = index, rows[0]
                self._scroll(-self._page // 3)
                return

    def _matching_rows(self, index: int) -> list[int]:
        """Opens a part that holds a match. One that a line's end divides is given by its start."""
        entry, pattern = self._entries[index], self._pattern
        if not pattern.search(entry.text):
            return []
        if entry.folds and self._all_open == (index in self._toggled):
            self._toggled ^= {index}
            self._drawn.pop(index, None)
        rows = [
            "".join(STYLE_CODE.sub("", row).replace("│", "").split()) for row in self._rows(index)
        ]
        ends = list(accumulate(map(len, rows)))
        found = re.finditer(re.escape("".join(self._query.split())), "".join(rows), re.IGNORECASE)
        return sorted({bisect_right(ends, each.start()) for each in found}) or [0]

    def press(self, key: str) -> None:
        match key:
            case "up" | "k":
                self._scroll(-1)
            case "down" | "j":
                self._scroll(1)
            case "pageup" | "b":
                self._scroll(1 - self._page)
            case "pagedown" | " ":
                self._scroll(self._page - 1)
            case "home" | "g":
                self._top = (0, 0)
            case "end" | "G":
                self._top = (len(self._entries) - 1, 0)
                self._scroll(len(self._rows(self._top[0])))
            case "/":
                self.is_typing, self._query, self._match = True, "", None
            case "n" | "N" if self._query:
                self._find(-1 if key == "n" else 1)
            case "c-i" | "n":  # Tab
                self._select(1)
            case "s-tab" | "p":
                self._select(-1)
            case "c-m" | "o":  # Enter
                if (self._selected, 0) not in self._in_view():
                    self._select(-1)
                self._toggled ^= {self._selected}
                self._drawn.pop(self._selected, None)
            case "a":
                self._all_open, self._top = not self._all_open, (self._top[0], 0)
                self._toggled.clear()
                self._drawn.clear()
                self._scroll(0)

    def _select(self, step: int) -> None:
        """The next or previous part that folds, from the selected one if that is in view."""
        seen = [index for index, row in self._in_view() if row == 0 and self._entries[index].folds]
        if seen and self._selected not in seen:
            self._selected = seen[0 if step > 0 else -1]
            return
        start = self._selected + step if seen else self._top[0] + max(step, 0)
        others = range(start, len(self._entries) if step > 0 else -1, step)
        if (found := next((i for i in others if self._entries[i].folds), None)) is not None:
            self._selected = found
            if found not in seen:
                self._top = (found, 0)
                self._scroll(-self._page // 3)

    def _scroll(self, step: int) -> None:
        self._move(step)
        self._move(len(self._in_view()) - self._page)  # no empty rows below the end

    def _move(self, step: int) -> None:
        index, row = self._top[0], self._top[1] + step
        while row < 0 and index > 0:
            index -= 1
            row += len(self._rows(index))
        while index < len(self._entries) - 1 and row >= len(self._rows(index)):
            row -= len(self._rows(index))
            index += 1
        self._top = (index, max(min(row, len(self._rows(index))), 0))

    def _in_view(self) -> list[tuple[int, int]]:
        """The entry and row of each line on the screen."""
        first, skipped = self._top
        indexes = range(first, len(self._entries))
        places = ((index, row) for index in indexes for row in range(len(self._rows(index))))
        return list(islice(places, skipped, skipped + self._page))

    def _rows(self, index: int) -> list[str]:
        if index not in self._drawn:
            entry, *following = self._entries[index : index + 2]
            is_open = self._all_open != (index in self._toggled)
            shown = (
                finished_part(entry.part, entry.start.model, is_open=is_open, end=entry.end)
                if entry.part
                else sources_row(entry.sources, is_open=is_open)
                if entry.sources
                else UserMessage(entry.start, whole=True)
            )
            rows = [row for line in draw(shown, self._columns) for row in self._fitted(line)]
            is_stacked = entry.folds and following and following[0].folds
            self._drawn[index] = rows if is_stacked else [*rows, ""]
        return self._drawn[index]

    def _fitted(self, line: str) -> list[str]:
        """Folds a long line of code, which the alternate screen would cut off."""
        plain = STYLE_CODE.sub("", line)
        rows = fold(plain, self._columns)
        return [line] if rows == [plain] else rows
