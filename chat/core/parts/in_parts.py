"""The turn of `--in-parts` and `/parts`: one instruction for each part, and one stored answer."""

from itertools import accumulate

from chat.backends.base import Usage
from chat.core.context.fitting import TooLarge, larger_window
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.errors import status_after
from chat.core.events import Notice
from chat.core.parts.checkpoints import Checkpoints
from chat.core.parts.runner import PartRunner
from chat.core.parts.shape import prose_spans
from chat.core.parts.splitting import Outline, Span
from chat.core.prompting.long_text import (
    instruction_of,
    pasted_text,
    target_language,
    texts_of,
    transform_of,
)
from chat.text.catalogue import Problem
from sessions.messages import Message, Status
from tools.util.threads import run_in_thread

SYSTEM = (
    "The message is an instruction, then one part of a longer text. Apply the instruction to all "
    "of that part. Keep its Markdown, and its code as it is. Reply with the result only."
)
NOT_SHOWN = "[This long text was worked through in parts, and is no longer shown.]"
# Small models skip passages of a longer part, however large their window.
MIN_TOKENS, MAX_TOKENS = 40, 1500
REPLY_RATIO = 2  # a translation can take twice the tokens
WHOLE_REPLY_RATIO = 1.25  # code, and most of a table, stay as they are


class InParts:
    def __init__(self, conversation: Conversation, meter: Meter, question: Message) -> None:
        self.message = Message("assistant", status="streaming")
        self.usage = Usage()
        self._conversation, self._meter, self._question = conversation, meter, question
        self._pieces: list[str] = []
        self._size = 0

    async def run(
        self, checkpoints: Checkpoints, *, is_watched: bool, may_raise_window: bool
    ) -> None:
        conversation, meter = self._conversation, self._meter
        prompt, texts = self._read_question()
        text = "\n\n".join(texts)
        orders = prompt[1], prompt[0] if conversation.has_own_system else ""
        transform = transform_of(*orders)
        self.message.model = (await conversation.prepare()).name
        await meter.learn_window()
        await self._hide_from_later_turns(text)
        runner = PartRunner(
            conversation,
            meter,
            checkpoints,
            "answering",
            prompt,
            is_watched=is_watched,
            keeps_shape=transform.keeps_shape,
            target=target_language(*orders),
        )
        outline = await run_in_thread(lambda: Outline(text))
        starts = list(accumulate((len(each) + 2 for each in texts[:-1]), initial=0))
        # A text that is all code has no prose, and so goes whole.
        prose = await run_in_thread(
            lambda: prose_spans(text, starts) if transform.skips_code else []
        )
        done, left = await runner.plan(outline, self._part_tokens(runner), prose)
        await self._fit_largest(runner, outline, left, may_raise_window)
        status: Status = "failed"
        try:
            await runner.run(outline, done, left, self._add)
            status = "complete"
        except BaseException as error:
            status = status_after(error)
            raise
        finally:
            self.message.status, self.usage = status, runner.usage
            if self._pieces:
                await self._store()
                if status != "complete" and runner.is_kept:
                    conversation.emit(Notice("parts.can_resume"))

    def _read_question(self) -> tuple[tuple[str, str], list[str]]:
        conversation, question = self._conversation, self._question
        texts = [file.data for file in texts_of(question)] or [pasted_text(question)]
        instruction = instruction_of(question)
        if question.details.get("folders"):
            raise Problem("parts.no_folders")
        if not any(map(str.strip, texts)) or not (instruction or conversation.has_own_system):
            raise Problem("parts.usage")
        if pictures := [file.name for file in question.attachments if file.kind == "image"]:
            conversation.emit(
                Notice("parts.no_pictures", {"names": ", ".join(pictures)}, "warning")
            )
        system = conversation.session.system if conversation.has_own_system else SYSTEM
        return (system, instruction), texts

    async def _hide_from_later_turns(self, text: str) -> None:
        meter, question = self._meter, self._question
        if meter.limit and meter.estimator.count(text) > meter.limit // 4:
            question.details["stand_ins"] = [[file.name, NOT_SHOWN] for file in texts_of(question)]
            meter.forget()
            self._conversation.workspace.forget_seen()
            await self._conversation.update(question)

    def _part_tokens(self, runner: PartRunner) -> int:
        conversation = self._conversation
        shares = 1 + REPLY_RATIO + 2 * bool(conversation.can_think and conversation.think)
        if (tokens := min(runner.room // shares, MAX_TOKENS)) < MIN_TOKENS:
            raise Problem("parts.no_room")
        if (longest_reply := conversation.options.get("num_predict", -1)) > 0:
            tokens = min(tokens, max(longest_reply // REPLY_RATIO, MIN_TOKENS))
        return tokens

    async def _fit_largest(
        self, runner: PartRunner, outline: Outline, parts: list[Span], may_raise_window: bool
    ) -> None:
        """Before any work, so that no run fails on its second hour."""
        count = self._meter.estimator.count
        tokens, start = await run_in_thread(
            lambda: max(((count(outline.text[a:b]), a) for a, b in parts), default=(0, 0))
        )
        if (needed := int(tokens * (1 + WHOLE_REPLY_RATIO))) <= runner.room:
            return
        needed += runner.overhead
        problem = TooLarge("parts.block_too_large", line=outline.line_at(start), tokens=needed)
        window = larger_window(self._conversation, self._meter, needed)
        problem.window = window if window and window >= needed else None
        if not (may_raise_window and problem.window):
            raise problem
        await self._meter.set_window(problem.window)
        self._conversation.emit(Notice("parts.raised", {**problem.values, "window": window}))

    async def _add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._size += len(piece)
        # The whole message is written each time, so only when it has grown by a share.
        if self._size > len(self.message.content) * 5 // 4:
            await self._store()

    async def _store(self) -> None:
        conversation, is_new = self._conversation, not self.message.content
        self.message.content = "".join(self._pieces)
        await (conversation.add if is_new else conversation.update)(self.message)
