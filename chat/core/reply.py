"""One turn's events folded into parts: the state that the terminal and the card both draw."""

from dataclasses import dataclass, field

from chat.core.events import (
    AnswerDelta,
    AnswerWasReasoning,
    Event,
    ReasoningDelta,
    ToolChanged,
    ToolOutput,
    TurnEnded,
    Waiting,
)

LIVE_OUTPUT_CHARACTERS = 8000


@dataclass(slots=True, eq=False)
class TextPart:
    started: float = 0.0
    ended: float | None = None
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class AnswerPart(TextPart):
    __slots__ = ()


class ReasoningPart(TextPart):
    __slots__ = ()


@dataclass(slots=True, eq=False)
class ToolPart:
    latest: ToolChanged
    started: float = 0.0
    live_output: str = ""  # the end of what it has printed so far


Part = AnswerPart | ReasoningPart | ToolPart


@dataclass(slots=True)
class Reply:
    parts: list[Part] = field(default_factory=list)
    end: TurnEnded | None = None

    @property
    def answer(self) -> str:
        texts = (part.text.strip("\n") for part in self.parts if isinstance(part, AnswerPart))
        return "\n\n".join(filter(None, texts))

    def apply(self, event: Event, now: float) -> None:
        """`now` is in seconds, on any steady clock."""
        match event:
            case AnswerDelta() | ReasoningDelta():
                if not self.extend(event):
                    self._end_text(now)
                    self.parts.append(_kind(event)(now, None, [event.text]))
            case AnswerWasReasoning():
                self._end_text(now)
                if self.parts and isinstance(last := self.parts[-1], AnswerPart):
                    self.parts[-1] = ReasoningPart(last.started, now, last.pieces)
            case ToolChanged():
                self._end_text(now)
                if tool := self._running(event.call.id):
                    tool.latest, tool.started = event, now
                else:
                    self.parts.append(ToolPart(event, now))
            case ToolOutput(call_id, text):
                if tool := self._running(call_id):
                    tool.live_output = (tool.live_output + text)[-LIVE_OUTPUT_CHARACTERS:]
            case Waiting():
                self._end_text(now)
            case TurnEnded():
                self._end_text(now)
                self.end = event

    def extend(self, delta: AnswerDelta | ReasoningDelta) -> bool:
        """False if the text does not belong to the last part."""
        last = self.parts[-1] if self.parts else None
        if isinstance(last, _kind(delta)) and last.ended is None:
            last.pieces.append(delta.text)
            return True
        return False

    def _end_text(self, now: float) -> None:
        if self.parts and isinstance(last := self.parts[-1], TextPart) and last.ended is None:
            last.ended = now

    def _running(self, call_id: str) -> ToolPart | None:
        for part in reversed(self.parts):
            if isinstance(part, ToolPart) and part.latest.call.id == call_id:
                return None if part.latest.result else part
        return None


def _kind(delta: AnswerDelta | ReasoningDelta) -> type[AnswerPart | ReasoningPart]:
    return AnswerPart if isinstance(delta, AnswerDelta) else ReasoningPart
