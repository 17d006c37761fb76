"""First-run questions and download progress, inside the chat."""

from collections.abc import Sequence

from chat.input.answers import read_yes_or_no
from chat.repl.screen import Choice, among
from chat.terminal.questions import Picker, Question
from chat.terminal.screen import InlineScreen
from chat.terminal.theme import ACCENT, STRONG
from chat.terminal.widgets import marked, progress
from chat.text.catalogue import tr
from tools.util.text import format_size


class ScreenDialogue:
    def __init__(self, screen: InlineScreen, *, allow_downloads: bool) -> None:
        self._screen, self._questions = screen, screen.prompt.questions
        self._allow_downloads = allow_downloads

    def notify(self, text: str) -> None:
        self._screen.progress = None
        self._screen.notify(text)

    async def confirm(self, question: str, *, download: bool) -> bool:
        if download and self._allow_downloads:
            return True
        asked = Question(
            marked("?", ACCENT, question, STRONG), tr("screen.yes_or_no"), read_yes_or_no
        )
        return bool(await self._questions.ask(asked))

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        if self._allow_downloads:
            return 0
        choices = [Choice(str(index), option) for index, option in enumerate(options)]
        picker = Picker(question, among(choices), self._screen.refresh, needs_pause=True)
        chosen = await self._questions.ask(picker)
        return None if chosen is None else int(chosen)

    def progress(self, label: str, done: int, total: int) -> None:
        width = self._screen.prompt.display.width
        self._screen.progress = progress(f"· {label}", done, total, format_size(total), width)
        self._screen.refresh()
