"""The moves that a turn is made of: an inference that fits the window, and a round of calls."""

import json
import re
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from chat.backends.base import BadToolCall, Json, Overflow, StreamCut
from chat.core.approvals import Approver
from chat.core.context.fitting import TooLarge, make_room, result_budget
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import Notice, Waiting
from chat.core.parts.checkpoints import Checkpoints
from chat.core.prompting.skim import Skim
from chat.core.prompting.step_schema import choice_schema
from chat.core.retrieval.retriever import Retriever
from chat.core.turn.calls import CallRunner
from chat.core.turn.inference import Inference, Step
from chat.text.catalogue import Problem
from sessions.messages import Message

MAX_ROUNDS = 25
MAX_REPEATS = 3
MAX_OVERFLOWS = 4
MAX_SMALL_MODEL_RESULT = 2400  # bytes; a laptop takes up to a minute to read that much
JUST_ANSWER = "Call no more tools. Answer my question now, in plain words, from what you have."


class Rounds:
    def __init__(
        self,
        conversation: Conversation,
        meter: Meter,
        approver: Approver,
        retriever: Retriever,
        checkpoints: Checkpoints,
        may_raise_window: bool,
    ) -> None:
        self.conversation, self.meter, self.retriever = conversation, meter, retriever
        self.calls = CallRunner(conversation, approver, retriever)
        self.inferences: list[Inference] = []
        self.hit_round_limit = False
        self.named_files: list[str] = []  # those that the message names
        self.skims: dict[str, Skim] = {}  # of long files that were read ahead, by call id
        self.failed_requests: list[str] = []
        self.checkpoints, self.may_raise_window = checkpoints, may_raise_window
        self.count = 0  # of rounds of calls
        self._has_stopped = False

    async def infer(self, step: Step) -> Message:
        overflows = 0
        while True:
            await self.make_room(refused=overflows > 0)
            request = self.conversation.next_request(step.hint)
            request = replace(
                request,
                messages=[*request.messages, *step.then],
                tools=() if step.is_last else request.tools,
                format=step.format or request.format,
                options={**request.options, **step.options},
            )
            inference = Inference(self.conversation, request, step)
            self.inferences.append(inference)
            try:
                await inference.run()
                break
            except Overflow:
                overflows += 1
                if overflows > MAX_OVERFLOWS or inference.stored:
                    raise
        if inference.message.thinking.strip():
            self.conversation.note_reasoning(request)
        # A guided hint is only a few tokens; a native one may have changed the tools too.
        if inference.usage.prompt_tokens and (self.conversation.is_guided or not step.hint):
            self.meter.correct(request, inference.usage.prompt_tokens, inference.message)
        if inference.usage.hit_limit and step.format and not inference.stored:
            raise BadToolCall("turn.unreadable_call")
        if inference.usage.hit_limit:
            raise StreamCut("turn.length")
        return inference.message

    async def aside(
        self, question: str, options: Json, schema: Json | None = None
    ) -> AsyncGenerator[str, None]:
        """Yields the growing reply to a question that is neither shown nor stored."""
        await self.make_room()
        request = self.conversation.next_request(question)
        request = replace(request, format=schema, options={**request.options, **options})
        self.conversation.emit(Waiting("reading"))
        text = ""
        with suppress(Overflow):  # the next inference will make more room
            async with aclosing(self.conversation.backend.stream(request)) as stream:
                async for chunk in stream:
                    if chunk.thinking.strip():
                        self.conversation.note_reasoning(request)
                        return
                    yield (text := text + chunk.content)

    async def choose(
        self, question: str, key: str, choices: Sequence[str], options: Json
    ) -> str | None:
        """Asks the model for one word. None if it gives another, as where the schema is ignored."""
        reply = self.aside(question, {**options, "num_predict": 40}, choice_schema(key, choices))
        async with aclosing(reply):
            async for text in reply:
                # Each token takes time, and the first few tell the choices apart.
                if begun := re.match(rf'\s*{{\s*"{key}"\s*:\s*"([^"]+"?)', text):
                    fitting = [word for word in choices if f'{word}"'.startswith(begun[1])]
                    if len(fitting) < 2:
                        return next(iter(fitting), None)
        return None

    async def final_answer(self) -> None:
        if not (await self.infer(Step(JUST_ANSWER, is_last=True))).content.strip():
            raise Problem("turn.no_answer", model=self.conversation.model)

    async def run_calls(self, reply: Message, budget: int | None = None) -> None:
        await self.calls.run(reply.calls, budget or self.result_budget(len(reply.calls)))
        self.count += 1

    @property
    def has_called(self) -> bool:
        return self.count > 0

    def not_done(self) -> list[str]:
        """The files that the turn failed to change, or else the command or request that failed."""
        return self.calls.failed_changes() or self.failed_requests

    def result_budget(self, calls: int) -> int:
        budget = result_budget(self.conversation, self.meter, calls)
        return min(budget, MAX_SMALL_MODEL_RESULT) if self.conversation.is_small else budget

    async def make_room(self, *, refused: bool = False) -> None:
        try:
            await make_room(self.conversation, self.meter, refused=refused)
        except TooLarge as problem:
            if problem.window and not self.may_raise_window:
                raise
            if cause := await self._raise_window(problem.window) if problem.window else problem:
                from chat.core.parts.too_long import replace_long_texts  # it loads the index

                await replace_long_texts(self.conversation, self.meter, self.checkpoints, cause)
            await self.make_room()

    async def _raise_window(self, window: int) -> Problem | None:
        """Returns the problem, if the server does not grant it."""
        try:
            await self.meter.set_window(window)
        except Problem as problem:
            if problem.key != "context.not_granted":
                raise
            return problem
        self.conversation.emit(Notice("context.raised", {"window": window}))
        return None

    def must_stop(self) -> bool:
        """Whether the model is going round in circles, or has had its rounds. Says so once."""
        if self._has_stopped:
            return True
        repeats = Counter(
            (call.name, json.dumps(call.arguments, sort_keys=True), result.content)
            for call, result in self.calls.results
        )
        if max(repeats.values(), default=0) >= MAX_REPEATS:
            self.conversation.emit(Notice("turn.repeating", level="warning"))
        elif self.count >= MAX_ROUNDS:
            self.conversation.emit(Notice("turn.round_limit", {"rounds": self.count}, "warning"))
            self.hit_round_limit = True
        else:
            return False
        self._has_stopped = True
        return True
