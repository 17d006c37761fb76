"""The whole conversation on the alternate screen, where each part opens and folds.

Only what is in view is rendered, so a long chat opens quickly.
"""

from dataclasses import dataclass
from itertools import islice

from rich.style import Style

from chat.core.context.compaction import split_turns
from chat.core.events import TurnEnded, TurnStarted
from chat.core.history import replay_turn
from chat.core.reply import AnswerPart, Part
from chat.core.sources import Source
from chat.terminal.cells import fold
from chat.terminal.console import draw
from chat.terminal.parts import UserMessage, finished_part, sources_row
from chat.terminal.widgets import clipped
from chat.terminal.writer import STYLE_CODE
from chat.text.catalogue import tr
from sessions.messages import Message

SELECTED = Style(reverse=True)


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


class Viewer:
    def __init__(self, messages: list[Message], columns: int, height: int) -> None:
        self._columns, self._page = columns, height - 1
        self._entries: list[Entry] = []
        self._drawn: dict[int, list[str]] = {}  # by the entry's index, as are the next three
        self._toggled: set[int] = set()
        self._selected = -1
        self._top = (0, 0)  # and a row of that entry
        self._all_open = False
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
        turn, last = self._entries[self._top[0]].turn, self._entries[-1].turn
        keys = tr("screen.viewer_keys", turn=turn + 1, turns=last + 1)
        return lines + [""] * (self._page - len(lines)) + draw(clipped(keys), columns)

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
