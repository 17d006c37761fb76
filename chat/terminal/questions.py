"""Questions that borrow the prompt: an approval, a yes or no, a choice from a list."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.console import RenderableType

from chat.repl.screen import Choice, Finder
from chat.terminal.theme import ACCENT, STRONG
from chat.terminal.widgets import Items, clipped, indented, marked, menu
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
        return [indented(Items(self._hint))]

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

    def __init__(
        self, title: str, find: Finder, redraw: Callable[[], None], *, needs_pause: bool = False
    ) -> None:
        above = marked("?", ACCENT, title, STRONG)
        super().__init__(above, tr("screen.picker_keys"), str, needs_pause=needs_pause)
        self._find, self._redraw, self._typed, self._index = find, redraw, "", 0
        self._choices: Sequence[Choice] = ()
        self._is_entered = False  # the prompt is then emptied, perhaps before the search ends
        self._searching = asyncio.create_task(self._search())

    def below(self, typed: str, width: int, room: int) -> list[RenderableType]:
        self._narrow(typed)
        count = max(min(PICKER_ROWS, room - 2), 1)
        first = max(self._index - count + 1, 0)
        entries = [(choice.label, choice.detail) for choice in self._choices[first : first + count]]
        no_match = clipped(f"  {tr('screen.no_match')}")
        more = len(self._choices) - first - count
        listed = menu(entries, self._index - first, width, more) if entries else no_match
        if not (entries or self._searching.done()):
            listed = clipped("  …")
        return [listed, clipped(f"  {self._hint}")]

    def submit(self, typed: str) -> bool:
        self._narrow(typed)
        self._is_entered = True
        self._searching.add_done_callback(lambda _: self.settle(self._chosen()))
        return True

    def move(self, step: int) -> None:
        self._index = (self._index + step) % max(len(self._choices), 1)

    def _chosen(self) -> str | None:
        return self._choices[self._index].value if self._choices else None

    def _narrow(self, typed: str) -> None:
        if typed.strip() != self._typed and not self._is_entered:
            self._typed, self._index = typed.strip(), 0
            if self._searching.done():
                self._searching = asyncio.create_task(self._search())

    async def _search(self) -> None:
        """In a thread, as a large store takes most of a second to search."""
        searched = None
        while searched != self._typed:
            searched = self._typed
            self._choices = await asyncio.to_thread(self._find, searched)
            self._index = min(self._index, max(len(self._choices) - 1, 0))
        self._redraw()
