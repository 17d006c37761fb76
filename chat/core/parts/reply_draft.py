"""The reply to one part as it comes, and how much of it a reader has seen."""

from collections.abc import Callable

from chat.core.events import AnswerDelta, AnswerWasReasoning, Emit, Notice, ReasoningDelta, Waiting
from chat.core.parsing.reply_parser import Piece


class ReplyDraft:
    """Its text is without the blank space around it."""

    def __init__(
        self, emit: Emit | None, gap: str, holds: Callable[[str], bool] = lambda start: False
    ) -> None:
        """`emit` is the reader's, if there is one. Nothing is shown while `holds` is true of it."""
        self.text, self.size, self.is_shown = "", 0, False
        self._emit, self._gap, self._holds = emit, gap, holds
        self._blank = ""

    def take(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            match piece:
                case AnswerDelta(text):
                    self._add(text)
                case ReasoningDelta(text):
                    self.size += len(text)
                    if self._emit:
                        self._emit(piece)
                case AnswerWasReasoning():  # as an event, it would take the earlier parts with it
                    self.discard(Notice("screen.was_reasoning"))

    def discard(self, notice: Notice | None = None) -> None:
        """`notice` is for a reader who has seen the text."""
        if self._emit and self.is_shown:
            self._emit(Waiting("reading"))  # which ends the text on the screen
            if notice:
                self._emit(notice)
        self.text, self._blank, self.is_shown = "", "", False

    def _add(self, text: str) -> None:
        self.size += len(text)
        text = self._blank + text
        body = text.rstrip()
        self._blank = text[len(body) :]
        if body and not self.text:
            blank = len(body) - len(body.lstrip())
            body = body[body.rfind("\n", 0, blank) + 1 :]
        self.text += body
        if body and self._emit and (self.is_shown or not self._holds(self.text)):
            self._emit(AnswerDelta(body if self.is_shown else self._gap + self.text))
            self.is_shown = True
