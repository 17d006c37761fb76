"""One streamed reply of the model, stored as it grows."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from chat.backends.base import BadToolCall, Json, Request, StreamCut, Usage, tool_names
from chat.core.conversation import Conversation
from chat.core.errors import status_after
from chat.core.events import AnswerDelta, AnswerWasReasoning, ReasoningDelta, Waiting
from chat.core.parsing.refusals import is_refusal, may_be_refusal
from chat.core.parsing.repetition import RepetitionDetector
from chat.core.parsing.reply_parser import Piece, ReplyParser
from chat.core.parsing.wrappers import Unwrapper
from sessions.messages import Message, Status, ToolCall
from tools.util.threads import finish_despite_cancel

SAVE_EVERY = 0.8  # seconds


@dataclass(frozen=True, slots=True)
class Step:
    """How one request differs from the conversation's usual one, and how its reply is read."""

    hint: str = ""
    then: tuple[Message, ...] = ()  # sent after the hint, and never stored either
    format: Json | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    is_last: bool = False  # no tools are offered, and all that the model writes is the answer
    extra_names: tuple[str, ...] = ()  # read as calls, besides the offered tools
    admit: Callable[[ToolCall], ToolCall | None] = lambda call: call
    unwrapper: Callable[[], Unwrapper] | None = None
    withholds_refusal: bool = False


class Refused(Exception):
    """The model began to say that it cannot do what its tools can. None of that was shown."""


class Inference:
    def __init__(self, conversation: Conversation, request: Request, step: Step) -> None:
        self.message = Message("assistant", status="streaming", model=request.model)
        self.usage = Usage()
        self.stored = False
        self._conversation, self._request, self._step = conversation, request, step
        self._held = "" if step.withholds_refusal else None  # the start of the answer
        self._unwrapper = step.unwrapper() if step.unwrapper else None
        self._emit, self._loop = conversation.emit, asyncio.get_running_loop()
        self._answer: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []
        self._save_timer: asyncio.TimerHandle | None = None
        self._saving: asyncio.Future[Exception | None] | None = None
        self._first_piece_at = self._answer_began_at = 0.0

    async def run(self) -> None:
        """However this ends, the text that came is shown and stored."""
        step = self._step
        names = [] if step.is_last else [*tool_names(self._conversation.tools), *step.extra_names]
        parser = ReplyParser(names, withhold_unreadable=True)
        status: Status = "failed"
        try:
            await self._read(parser)
            status = "cut_off" if self.usage.hit_limit else "complete"
        except BaseException as error:
            status = status_after(error)
            raise
        finally:
            if self._unwrapper:
                self._take(parser.feed(self._unwrapper.finish()))
            if status == "complete":
                self._take(parser.finish(server_sent_calls=bool(self._calls)))
                calls = filter(None, map(step.admit, self._calls))
                self.message.calls = tuple(calls) if names else ()
            elif not step.format:  # half a step is no answer
                self._take(parser.release())
            if self._held and not is_refusal(self._held):
                self._release()
            self.message.status = status
            self._save()
            if self._saving:
                await finish_despite_cancel(self._saving)
        if parser.unreadable_call:
            raise BadToolCall("turn.unreadable_call")
        if self._held and not self.message.calls:
            raise Refused

    async def _read(self, parser: ReplyParser) -> None:
        self._emit(Waiting("reading"))
        announced_call, loops = False, RepetitionDetector()
        backend = self._conversation.backend
        async with aclosing(backend.stream(self._request)) as stream:
            async for chunk in stream:
                if chunk.thinking:
                    parser.ignore_tags()
                    self._take([ReasoningDelta(chunk.thinking)])
                text = self._unwrapper.feed(chunk.content) if self._unwrapper else chunk.content
                if text:
                    if pieces := parser.feed(text):
                        self._take(pieces)
                    elif parser.holding_call and not (announced_call or self._step.format):
                        announced_call = True
                        self._emit(Waiting("calling"))
                self._calls += chunk.calls
                self.usage = chunk.usage or self.usage
                if self._held and is_refusal(self._held):
                    return
                if loops.feed(chunk.thinking + chunk.content):
                    raise StreamCut("turn.loop")

    def _release(self) -> None:
        text, self._held = self._held, None
        self._take([AnswerDelta(text or "")])

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            match piece:
                case AnswerDelta() if self._held is not None:
                    self._held += piece.text
                    if not (may_be_refusal(self._held) or is_refusal(self._held)):
                        self._release()
                    continue
                case AnswerDelta():
                    if not self._answer:
                        self._answer_began_at = self._loop.time()
                    self._answer.append(piece.text)
                case ReasoningDelta():
                    self._thinking.append(piece.text)
                case AnswerWasReasoning():
                    if self._held:
                        self._release()
                    self._thinking += self._answer
                    self._answer = []
                case ToolCall():
                    self._calls.append(piece)
                    continue
            self._emit(piece)
            if self._save_timer is None:
                self._first_piece_at = self._first_piece_at or self._loop.time()
                self._save_timer = self._loop.call_later(
                    SAVE_EVERY if self.stored else 0, self._save
                )

    def _save(self) -> None:
        if self._save_timer:
            self._save_timer.cancel()
            self._save_timer = None
        message = self.message
        message.content, message.thinking = "".join(self._answer), "".join(self._thinking)
        if message.thinking:
            ended = self._answer_began_at if self._answer else self._loop.time()
            message.details["thought_seconds"] = round(max(ended - self._first_piece_at, 0), 1)
        writer, session = self._conversation.writer, self._conversation.session
        if message.status == "streaming" and self._saving and not self._saving.done():
            self._save_timer = self._loop.call_later(SAVE_EVERY, self._save)  # the store is busy
        elif self.stored:
            self._saving = writer.save_later(session.update, message)
        elif message.content.strip() or message.thinking or message.calls:
            self.stored = True
            self._saving = writer.save_later(session.append, message)
