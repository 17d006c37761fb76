"""Sends each part of a text in a request of its own, and joins the replies."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Literal

from chat.backends.base import Overflow, Request, StreamCut, Usage
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import (
    AnswerDelta,
    AnswerWasReasoning,
    Notice,
    PartStarted,
    ReasoningDelta,
    Waiting,
)
from chat.core.parsing.repetition import RepetitionDetector
from chat.core.parsing.reply_parser import Piece, ReplyParser
from chat.core.parts.checkpoints import Checkpoints, Done
from chat.core.parts.splitting import Outline, Span
from sessions.messages import Message
from tools.util.threads import finish_despite_cancel, run_in_thread

UNKNOWN_WINDOW = 4096
TEMPLATE_TOKENS = 50
MAX_HALVINGS = 2

OnReply = Callable[[str], Awaitable[None]]


class PartRunner:
    """Every request is the same system prompt and instruction, then one part, and nothing else."""

    def __init__(
        self,
        conversation: Conversation,
        meter: Meter,
        checkpoints: Checkpoints,
        step: Literal["answering", "summarising"],
        prompt: tuple[str, str],
        *,
        is_watched: bool = False,
    ) -> None:
        """`is_watched`: a reader sees the tokens as they come, and is told if they are discarded.

        A program cannot be told, so it gets each part only once that is whole.
        """
        self.usage = Usage()
        self._conversation, self._meter, self._checkpoints = conversation, meter, checkpoints
        self._step, (self._system, self._instruction) = step, prompt
        self._is_answer, self._is_watched = step == "answering", is_watched
        self._emit, self._count = conversation.emit, meter.estimator.count
        self.is_kept = checkpoints.folder is not None
        self._gap = ""  # between the result so far and the next reply

    @property
    def overhead(self) -> int:
        return self._count(self._system + self._instruction) + TEMPLATE_TOKENS

    @property
    def room(self) -> int:
        """The tokens that a part and its reply share."""
        return (self._meter.window or UNKNOWN_WINDOW) - self.overhead

    async def plan(self, outline: Outline, tokens: int) -> tuple[list[Done], list[Span]]:
        """The parts that an earlier run finished, and those that are left."""
        key = self._conversation.model, self._system, self._instruction, outline.text

        def work() -> tuple[list[Done], list[Span]]:
            done = self._checkpoints.open(*key)
            rest = Span(done[-1].end if done else 0, len(outline.text))
            return done, self._split(outline, rest, tokens)

        return await run_in_thread(work)

    async def run(
        self, outline: Outline, done: list[Done], left: list[Span], on_reply: OnReply
    ) -> None:
        """`on_reply` gets the pieces of the result, in order."""
        text, count, self._gap = outline.text, len(done), ""
        if done:
            self._emit(Notice("parts.resumed", {"count": count, "total": count + len(left)}))
        self._emit(Waiting("reading"))
        for part in done:
            await self._join(text, part, on_reply, is_shown=False)
        waiting = deque((span, 0) for span in left)
        while waiting:
            self._emit(PartStarted(self._step, count, count + len(waiting)))
            span, halvings = waiting.popleft()
            source = text[span.start : span.end]
            reply = await self._ask(source) if source.strip() else ""
            if reply is None:
                halves = self._split(outline, span, self._count(source) * 3 // 5)
                values = {"number": count + 1, "line": outline.line_at(span.start)}
                if halvings == MAX_HALVINGS or len(halves) == 1:
                    raise StreamCut("parts.unfinished", **values)
                self._emit(Notice("parts.again", values, "warning"))
                waiting.extendleft((half, halvings + 1) for half in reversed(halves))
                continue
            part, count = Done(*span, reply), count + 1
            await finish_despite_cancel(self._save(part))
            await self._join(text, part, on_reply, is_shown=self._is_watched)

    def _split(self, outline: Outline, span: Span, tokens: int) -> list[Span]:
        return outline.split(span, tokens, self._count, keeps_whole=self._is_answer)

    async def _join(self, text: str, part: Done, on_reply: OnReply, *, is_shown: bool) -> None:
        if not part.reply:
            return
        piece, source = self._gap + part.reply, text[part.start : part.end]
        newlines = source.count("\n", len(source.rstrip())) if self._is_answer else 2
        # A line that was cut is joined again, unless the model made something else of it.
        keeps_lines = part.reply.count("\n") <= source.count("\n")
        space = " " * part.reply[-1].isascii() if keeps_lines else "\n\n"
        self._gap = "\n" * min(newlines, 2) or space
        if self._is_answer and not is_shown:
            self._emit(AnswerDelta(piece))
        await on_reply(piece)

    async def _save(self, part: Done) -> None:
        try:
            if self.is_kept:
                await run_in_thread(partial(self._checkpoints.add, part))
        except OSError as error:
            self.is_kept = False
            self._emit(Notice("parts.not_kept", {"cause": error.strerror}, "warning"))

    def _request(self, source: str) -> Request:
        conversation = self._conversation
        content = "\n\n".join(filter(None, (self._instruction, source.strip("\n"))))
        request = conversation.request([Message("system", self._system), Message("user", content)])
        # Reasoning would take the reply's room, so it is off unless the user chose it.
        think = (conversation.think or False) if conversation.thinks else request.think
        return replace(request, think=think, format=None)

    async def _ask(self, source: str) -> str | None:
        """None if the reply is empty, or did not come to its end."""
        parser, loops, usage = ReplyParser([]), RepetitionDetector(), None
        draft = _Draft(self._conversation, self._gap, is_watched=self._is_watched)
        try:
            async with aclosing(self._conversation.backend.stream(self._request(source))) as stream:
                async for chunk in stream:
                    if chunk.thinking:
                        parser.ignore_tags()
                        draft.take([ReasoningDelta(chunk.thinking)])
                    draft.take(parser.feed(chunk.content))
                    # A text that repeats itself is rightly answered by one.
                    if loops.feed(chunk.thinking + chunk.content) and draft.size > 4 * len(source):
                        break
                    usage = chunk.usage
        except Overflow:
            usage = None
        if usage:
            draft.take(parser.finish())
            self.usage = Usage(
                reply_tokens=self.usage.reply_tokens + usage.reply_tokens,
                reply_seconds=self.usage.reply_seconds + usage.reply_seconds,
            )
            if draft.text and not usage.hit_limit:
                return draft.text
        draft.discard()
        return None


class _Draft:
    """One reply as it comes, less the blank space around it."""

    def __init__(self, conversation: Conversation, gap: str, *, is_watched: bool) -> None:
        self.text, self.size = "", 0
        self._emit, self._gap, self._is_watched = conversation.emit, gap, is_watched
        self._held = ""

    def take(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            match piece:
                case AnswerDelta(text):
                    self._add(text)
                case ReasoningDelta(text):
                    self.size += len(text)
                    if self._is_watched:
                        self._emit(piece)
                case AnswerWasReasoning():  # as an event, it would take the earlier parts with it
                    self.discard()
                    if self._is_watched:
                        self._emit(Notice("screen.was_reasoning"))

    def discard(self) -> None:
        if self.text and self._is_watched:
            self._emit(Waiting("reading"))  # which ends the text on the screen
        self.text = self._held = ""

    def _add(self, text: str) -> None:
        self.size += len(text)
        text = self._held + text
        body = text.rstrip()
        self._held = text[len(body) :]
        if body and not self.text:
            blank = len(body) - len(body.lstrip())
            body = body[body.rfind("\n", 0, blank) + 1 :]
        if body and self._is_watched:
            self._emit(AnswerDelta(body if self.text else self._gap + body))
        self.text += body
