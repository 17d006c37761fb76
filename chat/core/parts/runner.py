"""Sends each part of a text in a request of its own, and joins the replies."""

from bisect import bisect_left
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Literal

from chat.backends.base import Json, Overflow, Request, StreamCut, Usage
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import AnswerDelta, Notice, PartStarted, ReasoningDelta, Waiting
from chat.core.parsing.repetition import RepetitionDetector
from chat.core.parsing.reply_parser import ReplyParser
from chat.core.parts.checkpoints import Checkpoints, Done
from chat.core.parts.reply_draft import ReplyDraft
from chat.core.parts.shape import (
    HEADING,
    Frame,
    adds_blocks,
    echoes,
    has_words,
    heading_in,
    may_lose_opening,
    without_preamble,
)
from chat.core.parts.splitting import Outline, Span
from sessions.messages import Message
from tools.util.threads import finish_despite_cancel, run_in_thread

UNKNOWN_WINDOW = 4096
TEMPLATE_TOKENS = 50
MAX_HALVINGS = 2
MIN_HALVED = 80  # tokens; the halves of less would be scraps of a sentence
MAX_LEFT_IN_A_ROW = 10  # past it, the model is not up to the task
MAX_NAMED = 20
LAST_TRY = " This part is short. Leave nothing out, and add nothing."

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
        keeps_shape: bool = False,
        target: str = "",
    ) -> None:
        """`is_watched`: a reader sees the tokens as they come, and is told if they are discarded.

        A program cannot be told, so it gets each part only once that is whole.
        `keeps_shape`: a reply must have its part's headings and paragraphs, at about their size.
        `target`: the language of a translation, whose replies must not repeat their source.
        """
        self.usage = Usage()
        self._conversation, self._meter, self._checkpoints = conversation, meter, checkpoints
        self._step, (self._system, self._instruction) = step, prompt
        self._is_answer, self._is_watched = step == "answering", is_watched
        self._emit, self._count = conversation.emit, meter.estimator.count
        self.is_kept = checkpoints.folder is not None
        self._keeps_shape, self._target = keeps_shape, target
        self._gap = ""  # between the result so far and the next reply
        self._position = 0  # in the text, of the end of the result so far

    @property
    def overhead(self) -> int:
        return self._count(self._system + self._instruction) + TEMPLATE_TOKENS

    @property
    def room(self) -> int:
        """The tokens that a part and its reply share."""
        return (self._meter.window or UNKNOWN_WINDOW) - self.overhead

    async def plan(
        self, outline: Outline, tokens: int, spans: Sequence[Span] = ()
    ) -> tuple[list[Done], list[Span]]:
        """The parts that an earlier run finished, and those that are left, of `spans` or of all."""
        key = self._conversation.model, self._system, self._instruction, outline.text, str(spans)

        def work() -> tuple[list[Done], list[Span]]:
            done, left = self._checkpoints.open(*key), []
            for start, end in spans or [Span(0, len(outline.text))]:
                for part in done[bisect_left(done, (start,)) : bisect_left(done, (end,))]:
                    left += self._split(outline, Span(start, part.start), tokens)
                    start = part.end
                left += self._split(outline, Span(start, end), tokens)
            return done, left

        return await run_in_thread(work)

    async def run(
        self, outline: Outline, done: list[Done], left: list[Span], on_reply: OnReply
    ) -> None:
        """`on_reply` gets the pieces of the result, in order. What is in no part goes as it is."""
        text, count, self._gap, self._position = outline.text, len(done), "", 0
        if done:
            self._emit(Notice("parts.resumed", {"count": count, "total": count + len(left)}))
        self._emit(Waiting("reading"))
        earlier, waiting = deque(done), deque((span, 0) for span in left)
        unchanged, in_a_row = [], 0
        record = 0  # parts of several blocks that kept their shape, less those that lost it
        while waiting:
            span, halvings = waiting.popleft()
            await self._catch_up(text, earlier, span.start, on_reply)
            blocks = outline.blocks(span) if self._keeps_shape else []
            has_blocks = len(blocks) > 1
            pieces = blocks if has_blocks else self._halves(outline, span, halvings)
            if has_blocks and record < 0:  # it would most likely be written twice
                waiting.extendleft((piece, halvings + 1) for piece in reversed(pieces))
                continue
            self._emit(PartStarted(self._step, count, count + len(waiting) + 1))
            source = text[span.start : span.end]
            reply, is_shown = await self._answer(source, is_last=len(pieces) == 1)
            record += has_blocks * (-1 if reply is None else 1)
            if reply is not None:
                part, count, in_a_row = Done(*span, reply), count + 1, 0
                await finish_despite_cancel(self._save(part))
                await self._join(text, part, on_reply, is_shown=is_shown)
                continue
            values = {"number": count + 1, "line": outline.line_at(span.start)}
            if len(pieces) > 1:
                self._emit(Notice("parts.again", values, "warning"))
                waiting.extendleft((piece, halvings + 1) for piece in reversed(pieces))
            elif self._keeps_shape and in_a_row < MAX_LEFT_IN_A_ROW:
                self._emit(Notice("parts.left", values, "warning"))
                unchanged.append(str(values["line"]))
                count, in_a_row = count + 1, in_a_row + 1
            else:
                raise StreamCut("parts.unfinished", **values)
        await self._catch_up(text, earlier, len(text), on_reply)
        if unchanged:
            lines = ", ".join(unchanged[:MAX_NAMED]) + ", …" * (len(unchanged) > MAX_NAMED)
            raise StreamCut("parts.not_whole", lines=lines)

    def _halves(self, outline: Outline, span: Span, halvings: int) -> list[Span]:
        """What `span` is done again as, if its reply fails."""
        tokens = self._count(outline.text[span.start : span.end])
        if halvings >= MAX_HALVINGS or (self._keeps_shape and tokens < MIN_HALVED):
            return [span]
        return self._split(outline, span, tokens * 3 // 5)

    async def _answer(self, source: str, *, is_last: bool) -> tuple[str | None, bool]:
        """The reply if it is whole, and whether the reader has seen it."""
        reader = self._emit if self._is_watched else None
        if not source.strip():
            return "", False
        if not self._keeps_shape:
            return await self._ask(source, draft := ReplyDraft(reader, self._gap)), draft.is_shown
        if not has_words(source):
            return source.rstrip(), False
        frame = Frame.of(source)
        reader = None if frame.before or frame.after else reader
        holds = partial(may_lose_opening, frame.words, self._target)
        for hint in ("", LAST_TRY)[: 1 + is_last]:
            draft = ReplyDraft(reader, self._gap, holds)
            if self._target and "#" in frame.marker and not hint:
                reply = heading_in(await self._ask(f'"{frame.words}"', draft, schema=HEADING))
            else:
                reply = await self._ask(frame.words, draft, hint)
            if reply and self._target:
                reply = without_preamble(frame.words, reply)
            has_preamble = reply != draft.text
            is_whole = reply and frame.holds(reply := frame.around(reply))
            if reply and is_whole and not self._is_mistranslated(source, reply):
                if has_preamble:
                    draft.discard(Notice("parts.preamble"))
                return reply, draft.is_shown
            draft.discard()
            if reader and is_last and not hint:
                self._emit(Notice("parts.once_more", level="warning"))
        return None, False

    def _is_mistranslated(self, source: str, reply: str) -> bool:
        target = self._target
        return bool(target) and (adds_blocks(source, reply) or echoes(source, reply, target))

    async def _catch_up(self, text: str, done: deque[Done], end: int, on_reply: OnReply) -> None:
        """Gives what needs no request, up to `end`."""
        while self._position < end:
            if done and done[0].start <= self._position:
                part = done.popleft()
            else:
                stop = min(done[0].start, end) if done else end
                part = Done(self._position, stop, text[self._position : stop].rstrip())
            await self._join(text, part, on_reply, is_shown=False)

    def _split(self, outline: Outline, span: Span, tokens: int) -> list[Span]:
        return outline.split(span, tokens, self._count, keeps_whole=self._is_answer)

    async def _join(self, text: str, part: Done, on_reply: OnReply, *, is_shown: bool) -> None:
        self._position = part.end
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

    def _request(self, source: str, hint: str, schema: Json | None) -> Request:
        conversation = self._conversation
        content = "\n\n".join(filter(None, (self._instruction, source.strip("\n"))))
        system = Message("system", self._system + hint)
        request = conversation.request([system, Message("user", content)])
        # Reasoning would take the reply's room, so it is off unless the user chose it.
        think = (conversation.think or False) if conversation.can_think else request.think
        return replace(request, think=think, format=schema)

    async def _ask(
        self, source: str, draft: ReplyDraft, hint: str = "", schema: Json | None = None
    ) -> str | None:
        """None if the reply is empty, or did not come to its end."""
        parser, loops, usage = ReplyParser([]), RepetitionDetector(), None
        request = self._request(source, hint, schema)
        try:
            async with aclosing(self._conversation.backend.stream(request)) as stream:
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
