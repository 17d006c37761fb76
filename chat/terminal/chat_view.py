"""The conversation on screen: turns events into final lines and live rows."""

import asyncio
import time
from collections.abc import Callable, Sequence

from rich.console import Group, RenderableType

from chat.core.events import (
    AnswerDelta,
    AnswerWasReasoning,
    Event,
    Indexing,
    Level,
    Notice,
    ReasoningDelta,
    TaskEnded,
    TurnEnded,
    TurnStarted,
    Waiting,
)
from chat.core.folding import REASONING_LINGERS
from chat.core.history import replay_turn
from chat.core.prompting.intent import PIPED
from chat.core.reply import AnswerPart, Part, ReasoningPart, Reply, ToolPart
from chat.terminal.blocks import (
    AnswerBlock,
    Block,
    Foldable,
    Frame,
    Kind,
    ReasoningBlock,
    StaticBlock,
    ToolBlock,
)
from chat.terminal.parts import UserMessage, finished_part, footer, sources_row
from chat.terminal.widgets import note
from chat.text.catalogue import tr
from chat.text.waits import WAITS, duration
from sessions.messages import Message

NOTICEABLE_WAIT = 1.0  # seconds


class ChatView:
    def __init__(self, model: Callable[[], str], *, hide_reasoning: bool) -> None:
        self._model, self._hide_reasoning = model, hide_reasoning
        self._blocks: list[Block] = []
        self._last_kind: Kind | None = None
        self._reply = Reply()
        self._parts_shown = 0
        self._answer: AnswerBlock | None = None
        self._in_turn = False
        self._wait, self._wait_began = "", 0.0

    def handle(self, event: Event, *, echo: bool = True) -> None:
        now = time.monotonic()
        if isinstance(event, TurnStarted):
            self._reply, self._parts_shown, self._in_turn = Reply(), 0, True
            if echo or event.fixes or set(event.attachments) - {PIPED}:
                self.add("question", UserMessage(event))
        self._reply.apply(event, now)
        for part in self._reply.parts[self._parts_shown :]:
            self._show(part)
        match event:
            case Notice(level=level):
                self.note(tr(event), level)
            case TaskEnded(summary, ok):
                self.note(tr(summary), "info" if ok else "warning")
            case Waiting(reason):
                self._wait, self._wait_began = reason, now
            case AnswerWasReasoning():
                self._close_answer(lambda: [tr("screen.was_reasoning")])
            case TurnStarted():
                self._wait, self._wait_began = "connecting", now
            case Indexing():
                self._wait, self._wait_began = "reading", now
            case TurnEnded():
                self._in_turn = False
            case _:
                self._wait, self._wait_began = "silent", now

    def continues(self, delta: AnswerDelta | ReasoningDelta) -> bool:
        """Takes the text if it only lengthens a part that is streaming. Returns whether it did."""
        now = time.monotonic()
        is_steady = self._wait == "silent" and now - self._wait_began < NOTICEABLE_WAIT
        if is_steady and self._reply.extend(delta):
            self._wait_began = now
            return True
        return False

    def end_turn(self, copying: asyncio.Task[str] | None) -> None:
        """Closes the answer. Its footer stays live until the copy has succeeded or failed."""
        if not (end := self._reply.end):
            return

        def facts() -> list[str] | None:
            if copying and not copying.done():
                return None
            return footer(end, copying.result() if copying and not copying.cancelled() else "")

        if not self._close_answer(facts) and not end.error:
            self.note(tr("screen.stopped"), "info")
        if end.sources:
            self.add("answer", sources_row(end.sources, is_open=False))
        if end.error:
            self.note(tr(end.error), "error")

    def note(self, text: str, level: Level) -> None:
        self.add("note", note(text, level))

    def add(self, kind: Kind, renderable: RenderableType) -> None:
        self._append(StaticBlock(kind, renderable))

    def print_above_calls(self, renderable: RenderableType) -> None:
        """Prints it now, without waiting for the calls in progress to finish."""
        block = StaticBlock("row", Group(renderable, ""))
        waiting = (i for i, each in enumerate(self._blocks) if isinstance(each, ToolBlock))
        self._blocks.insert(next(waiting, len(self._blocks)), block)

    def recap(self, turns: Sequence[list[Message]]) -> None:
        for start, reply in map(replay_turn, turns):
            self.add("question", UserMessage(start))
            for part in reply.parts:
                end = reply.end if part is reply.parts[-1] else None
                shown = finished_part(part, start.model, is_open=False, end=end)
                self.add("answer" if isinstance(part, AnswerPart) else "row", shown)
            if reply.end and reply.end.sources:
                self.add("answer", sources_row(reply.end.sources, is_open=False))

    def toggle_live(self) -> bool:
        """Opens, or folds again, the reasoning and calls in progress. False if there are none."""
        live = [block for block in self._blocks if isinstance(block, Foldable) and not block.done]
        for block in live:
            block.toggle()
        return bool(live)

    def frame(self, width: int, room: int) -> tuple[list[str], list[str]]:
        frame = Frame(width, room, time.monotonic())
        final, live = self._draw(frame)
        if len(live) > room:
            frame.screen_full = True
            more, live = self._draw(frame)
            final += more
        return final, live[-room:]

    def waiting(self) -> str:
        """What a silent wait is for, and how long it has been."""
        waited = time.monotonic() - self._wait_began
        if not self._in_turn or waited < NOTICEABLE_WAIT:
            return ""
        if any(isinstance(block, ToolBlock) for block in self._blocks):
            return ""
        return f"{tr(WAITS[self._wait], model=self._model())} · {duration(waited)}"

    def next_change(self) -> float | None:
        """Seconds until a timer or a fold changes the screen, if no event does first."""
        now = time.monotonic()
        folds = (
            part.ended + REASONING_LINGERS - now
            for part in self._reply.parts[-3:]
            if isinstance(part, ReasoningPart) and part.ended is not None
        )
        soon = min((wait for wait in folds if wait > 0), default=None)
        if self._in_turn:
            return min(soon or 1, 1 - (now - self._wait_began) % 1)
        return soon or (0.1 if self._blocks and self._answer is None else None)

    def finish(self, width: int) -> list[str]:
        """The remaining final lines, for the program's end."""
        return self._draw(Frame(width, 1, time.monotonic(), screen_full=True))[0]

    def _draw(self, frame: Frame) -> tuple[list[str], list[str]]:
        final: list[str] = []
        live: list[str] = []
        unfinished: list[Block] = []
        for block in self._blocks:
            rows = [] if block.done else block.draw(frame)
            if unfinished:  # its final lines must wait for those of the block above
                live += block.final
            else:
                final += block.final
                block.final.clear()
            live += rows
            if unfinished or not block.done:
                unfinished.append(block)
        self._blocks = unfinished
        return final, live

    def _show(self, part: Part) -> None:
        self._parts_shown += 1
        self._close_answer(list)
        if isinstance(part, ToolPart):
            self._append(ToolBlock(part))
        elif isinstance(part, ReasoningPart):
            self._append(ReasoningBlock(part, hidden=self._hide_reasoning))
        else:
            self._answer = AnswerBlock(part, self._model())
            self._append(self._answer)

    def _append(self, block: Block) -> None:
        if self._last_kind and (block.kind != self._last_kind or block.kind == "question"):
            block.final.insert(0, "")
        self._last_kind = block.kind
        self._blocks.append(block)

    def _close_answer(self, facts: Callable[[], list[str] | None]) -> bool:
        answer, self._answer = self._answer, None
        if answer:
            answer.footer = facts
        return answer is not None
