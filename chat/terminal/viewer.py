"""The whole conversation on the alternate screen, where each part opens and folds.

Only what is in view is rendered, so a long chat opens as quickly as a short one.
"""

from dataclasses import dataclass
from itertools import islice

from rich.style import Style

from chat.context.compaction import split_turns
from chat.events import TurnEnded, TurnStarted
from chat.reply import AnswerPart, Part
from chat.terminal.cells import fold, width
from chat.terminal.console import draw
from chat.terminal.parts import UserMessage, finished_part
from chat.terminal.widgets import clipped
from chat.terminal.writer import STYLE_CODE
from chat.turn.history import recall
from chat.words import say
from sessions.messages import Message

SELECTED = Style(reverse=True)

Place = tuple[int, int]  # a turn, and one of its rows or entries


@dataclass(slots=True)
class Entry:
    start: TurnStarted
    part: Part | None = None  # None for the user's message
    end: TurnEnded | None = None
    rows: list[str] | None = None

    @property
    def folds(self) -> bool:
        return self.part is not None and not isinstance(self.part, AnswerPart)


class Viewer:
    def __init__(self, messages: list[Message], columns: int, height: int) -> None:
        self._turns = split_turns(messages)
        self._entries: dict[int, list[Entry]] = {}
        self._columns, self._height = columns, height
        self._all_open = False
        self._toggled: set[Place] = set()
        self._selected: Place | None = None
        self._top: Place = (0, 0)
        self.to_end()

    def update(self, messages: list[Message]) -> None:
        """Takes in what a reply has added. The reader stays where they are."""
        self._turns = split_turns(messages) or self._turns
        self._entries.clear()
        self._top = min(self._top, (len(self._turns) - 1, self._top[1]))

    def draw(self, columns: int, height: int) -> list[str]:
        self._height = height
        if columns != self._columns:
            self._columns = columns
            self._entries.clear()
            self.scroll(0)
        shown = self._view()
        shown += [""] * (self.page - len(shown))
        keys = say("screen.viewer_keys", turn=self._top[0] + 1, turns=len(self._turns))
        return shown + draw(clipped(keys), columns)

    def press(self, key: str) -> None:
        match key:
            case "up" | "k":
                self.scroll(-1)
            case "down" | "j":
                self.scroll(1)
            case "pageup" | "b":
                self.scroll(1 - self.page)
            case "pagedown" | " ":
                self.scroll(self.page - 1)
            case "home" | "g":
                self._top = (0, 0)
            case "end" | "G":
                self.to_end()
            case "c-i" | "n":  # Tab
                self.select(1)
            case "s-tab" | "p":
                self.select(-1)
            case "c-m" | "o":  # Enter
                self.toggle()
            case "a":
                self.toggle_all()

    @property
    def page(self) -> int:
        return max(self._height - 1, 1)

    def scroll(self, step: int) -> None:
        self._move(step)
        self._move(len(self._view()) - self.page)  # no empty rows below the end

    def to_end(self) -> None:
        last = len(self._turns) - 1
        self._top = (last, len(self._lines(last)))
        self.scroll(0)

    def select(self, step: int) -> None:
        """The next or previous part that folds, from the selected one if that is in view."""
        if self._selected and self._in_view(self._selected):
            turn, index = self._selected
        elif seen := self._foldable_in_view():
            self._selected = seen[0 if step > 0 else -1]
            return
        else:
            turn, index = self._top[0], 0
        while 0 <= turn < len(self._turns):
            entries = self._turn(turn)
            for found in range(index + step, len(entries) if step > 0 else -1, step):
                if entries[found].folds:
                    self._selected = (turn, found)
                    self._reveal()
                    return
            turn += step
            index = len(self._turn(turn)) if step < 0 <= turn else -1

    def toggle(self) -> None:
        if not (self._selected and self._in_view(self._selected)):
            self.select(-1)
        if self._selected:
            self._toggled ^= {self._selected}
            self._turn(self._selected[0])[self._selected[1]].rows = None

    def toggle_all(self) -> None:
        turn, row = self._top
        index = max(i for i in range(len(self._turn(turn))) if self._offset((turn, i)) <= row)
        self._all_open = not self._all_open
        self._toggled.clear()
        self._entries.clear()
        self._top = (turn, self._offset((turn, index)))
        self.scroll(0)

    def _move(self, step: int) -> None:
        turn, row = self._top[0], self._top[1] + step
        while row < 0 and turn > 0:
            turn -= 1
            row += len(self._lines(turn))
        while turn < len(self._turns) - 1 and row >= len(self._lines(turn)):
            row -= len(self._lines(turn))
            turn += 1
        self._top = (turn, max(min(row, len(self._lines(turn))), 0))

    def _view(self) -> list[str]:
        first, row = self._top
        lines = (line for turn in range(first, len(self._turns)) for line in self._lines(turn))
        return list(islice(lines, row, row + self.page))

    def _in_view(self, place: Place) -> bool:
        first, row = self._top
        if not first <= place[0] <= first + self.page:
            return False
        above = sum(len(self._lines(turn)) for turn in range(first, place[0]))
        return 0 <= above + self._offset(place) - row < self.page

    def _foldable_in_view(self) -> list[Place]:
        turns = range(self._top[0], min(self._top[0] + self.page // 3 + 1, len(self._turns)))
        places = (
            (turn, i) for turn in turns for i, each in enumerate(self._turn(turn)) if each.folds
        )
        return list(filter(self._in_view, places))

    def _reveal(self) -> None:
        if self._selected and not self._in_view(self._selected):
            self._top = (self._selected[0], self._offset(self._selected))
            self.scroll(-self.page // 3)

    def _offset(self, place: Place) -> int:
        return sum(len(self._entry_rows((place[0], index))) for index in range(place[1]))

    def _lines(self, turn: int) -> list[str]:
        lines: list[str] = []
        for index in range(len(self._turn(turn))):
            header, *rest = self._entry_rows((turn, index))
            if (turn, index) == self._selected:
                header = SELECTED.render(STYLE_CODE.sub("", header))
            lines += header, *rest
        return lines

    def _entry_rows(self, place: Place) -> list[str]:
        entries = self._turn(place[0])
        entry = entries[place[1]]
        if entry.rows is None:
            opened = self._all_open != (place in self._toggled)
            shown = (
                finished_part(entry.part, entry.start.model, is_open=opened, end=entry.end)
                if entry.part
                else UserMessage(entry.start, whole=True)
            )
            lines = draw(shown, self._columns)
            entry.rows = [row for line in lines for row in self._fitted(line)]
            if not (entry.folds and any(each.folds for each in entries[place[1] + 1 :][:1])):
                entry.rows.append("")
        return entry.rows

    def _fitted(self, line: str) -> list[str]:
        """Folds a long line of code, which the alternate screen would cut off."""
        plain = STYLE_CODE.sub("", line)
        if "\t" not in plain and width(plain) <= self._columns:
            return [line]
        return fold(plain, self._columns)

    def _turn(self, turn: int) -> list[Entry]:
        if turn not in self._entries:
            start, reply = recall(self._turns[turn])
            self._entries[turn] = [Entry(start), *(Entry(start, part) for part in reply.parts)]
            self._entries[turn][-1].end = reply.end
        return self._entries[turn]
