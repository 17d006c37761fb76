"""First-run questions and download progress, inside the chat."""

from collections.abc import Sequence

from chat.answers import read_yes_or_no
from chat.screen import Choice, among
from chat.terminal.questions import Picker, Question
from chat.terminal.screen import InlineScreen
from chat.terminal.theme import ACCENT, STRONG
from chat.words import say


class ScreenDialogue:
    def __init__(self, screen: InlineScreen, *, allow_downloads: bool) -> None:
        self._screen, self._asker = screen, screen.prompt.asker
        self._allow_downloads = allow_downloads

    def tell(self, text: str) -> None:
        self._screen.progress = ""
        self._screen.tell(text)

    async def confirm(self, question: str, *, download: bool) -> bool:
        if download and self._allow_downloads:
            return True
        asked = Question(
            lambda rows: rows.marked("?", ACCENT, question, STRONG),
            say("screen.yes_or_no"),
            read_yes_or_no,
        )
        return bool(await self._asker.ask(asked))

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        if self._allow_downloads:
            return 0
        choices = [Choice(str(index), option) for index, option in enumerate(options)]
        chosen = await self._asker.ask(Picker(question, among(choices), needs_pause=True))
        return None if chosen is None else int(chosen)

    def progress(self, label: str, done: int, total: int) -> None:
        from chat.firstrun.dialogue import progress_line

        self._screen.progress = progress_line(label, done, total, self._screen.flow.rows.width - 2)
        self._screen.refresh()
