"""What stands below the conversation: any question, the queue, the draft and the status line."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rich.console import Group, RenderableType

from chat.terminal.chat_view import ChatView
from chat.terminal.console import draw
from chat.terminal.prompt import Prompt
from chat.terminal.questions import Question
from chat.terminal.widgets import clipped, menu, note
from chat.terminal.writer import Cursor
from chat.text.catalogue import tr

MENU_ROWS = 6


class InputArea:
    def __init__(
        self,
        prompt: Prompt,
        view: ChatView,
        waiting: Callable[[], RenderableType | None],
        status: Callable[[], str],
    ) -> None:
        self._prompt, self._view, self._waiting, self._status = prompt, view, waiting, status
        self._in_scrollback: object = None  # a question that was too tall to stay live

    def draw(self, width: int, height: int) -> tuple[list[str], Cursor | None]:
        prompt, questions = self._prompt, self._prompt.questions
        text, caret = prompt.draw(width, height)
        above: list[str] = []
        below: list[RenderableType] = []
        if question := questions.shown:
            room = height - len(text) - 4
            above = self._question(question, width, room)
            if questions.active:
                below += question.below(prompt.composer.buffer.text, width, room - len(above) + 2)
            else:
                below.append(clipped(f"  {tr('screen.after_pause')}"))
            if questions.was_misread:
                above = above + draw(note(tr("screen.no_answer"), "warning"), width)
        elif waiting := self._waiting():
            above = draw(waiting, width)
        if caret is None:
            return above + draw(Group(*below), width) or [""], None
        if offer := prompt.queue.offer:
            above = above + draw(note(tr("screen.offer_key", text=offer.text), "warning"), width)
        below = below or [clipped(prompt.keys.hint or self._status())]
        lines = above + text + draw(Group(*self._completions(width), *below), width)
        return lines, (len(above) + caret[0], caret[1])

    def _question(self, question: Question[Any], width: int, room: int) -> list[str]:
        lines = _draw_body(question, width)
        if question is not self._in_scrollback and question.needs_pause and len(lines) > room - 4:
            self._view.print_above_calls(question.body)
            self._in_scrollback = question
        if question is self._in_scrollback:
            return draw(note(tr("screen.see_above", count=len(lines)), "warning"), width)
        return lines

    def _completions(self, width: int) -> list[RenderableType]:
        if not (state := self._prompt.composer.buffer.complete_state):
            return []
        first = max((state.complete_index or 0) - MENU_ROWS + 1, 0)
        shown = state.completions[first : first + MENU_ROWS]
        chosen = None if state.complete_index is None else state.complete_index - first
        entries = [(each.display_text, each.display_meta_text) for each in shown]
        return [menu(entries, chosen, width, len(state.completions) - first - MENU_ROWS)]


@lru_cache(1)
def _draw_body(question: Question[Any], width: int) -> list[str]:
    """A long diff is drawn once, and not again at each key."""
    return draw(question.body, width)
