"""Questions that borrow the prompt: an approval, a yes or no, a choice from a list."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from rich.console import RenderableType

from chat.repl.screen import Finder
from chat.terminal.theme import ACCENT, QUIET, STRONG
from chat.terminal.widgets import Wrapped, clipped, indented, marked, menu
from chat.text.catalogue import tr

Answer = TypeVar("Answer")
PICKER_ROWS = 8


class Question(Generic[Answer]):
    """Answered by a typed line. Esc answers None."""

    def __init__(
        self,
        body: RenderableType,
        hint: str,
        read: Callable[[str], Answer | None],
        *,
        needs_pause: bool = True,
        dismissable: bool = True,
    ) -> None:
        self.body, self.needs_pause, self.dismissable = body, needs_pause, dismissable
        self.answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self._hint, self._read = hint, read

    def below(self, typed: str, width: int, room: int) -> list[RenderableType]:
        return [indented(Wrapped(self._hint, QUIET))]

    def submit(self, typed: str) -> bool:
        """False if the text was not meant for this question."""
        if (answer := self._read(typed)) is not None:
            self.settle(answer)
        return answer is not None

    def move(self, step: int) -> None:
        pass

    def settle(self, answer: Answer | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class Picker(Question[str]):
    """What is typed narrows the list."""

    def __init__(self, title: str, find: Finder, *, needs_pause: bool = False) -> None:
        super().__init__(
            marked("?", ACCENT, title, STRONG),
            tr("screen.picker_keys"),
            self._chosen,
            needs_pause=needs_pause,
        )
        self._find, self._typed, self._index = find, "", 0
        self._choices = find("")

    def below(self, typed: str, width: int, room: int) -> list[RenderableType]:
        self._narrow(typed)
        count = max(min(PICKER_ROWS, room - 1), 1)
        first = max(self._index - count + 1, 0)
        entries = [(choice.label, choice.detail) for choice in self._choices[first : first + count]]
        no_match = clipped(f"  {tr('screen.no_match')}")
        listed = menu(entries, self._index - first, width) if entries else no_match
        return [listed, clipped(f"  {self._hint}")]

    def submit(self, typed: str) -> bool:
        super().submit(typed)
        return True

    def move(self, step: int) -> None:
        self._index = (self._index + step) % max(len(self._choices), 1)

    def _chosen(self, typed: str) -> str | None:
        self._narrow(typed)
        return self._choices[self._index].value if self._choices else None

    def _narrow(self, typed: str) -> None:
        if typed != self._typed:
            self._typed, self._index, self._choices = typed, 0, self._find(typed.strip())
