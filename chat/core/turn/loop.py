"""The turn loop: store the message, infer, run the calls, and infer again until it answers."""

import json
from collections import Counter
from dataclasses import replace

from chat.backends.base import BadToolCall, Overflow, StreamCut
from chat.core.approvals import Approver
from chat.core.context.fitting import TooLarge, make_room, result_budget
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.errors import as_notice, as_problem
from chat.core.events import Notice, Outcome, TurnEnded
from chat.core.history import turn_started
from chat.core.retrieval.retriever import Retriever
from chat.core.sources import sources_of
from chat.core.turn.calls import CallRunner
from chat.core.turn.inference import Inference
from chat.text.catalogue import Problem
from sessions.messages import Message

MAX_ROUNDS = 25
MAX_REPEATS = 3
MAX_REFUSALS = 4
TRY_AGAIN = (
    "Your last reply was empty or not a valid tool call. Call one of the offered tools by its "
    "exact name, with valid JSON arguments, or answer in plain words."
)
JUST_ANSWER = "Call no more tools. Answer my question now, in plain words, from what you have."


class Turn:
    def __init__(
        self,
        conversation: Conversation,
        meter: Meter,
        approver: Approver,
        retriever: Retriever,
        may_raise_window: bool,
    ) -> None:
        self._conversation, self._meter, self._emit = conversation, meter, conversation.emit
        self._may_raise_window = may_raise_window
        self._calls = CallRunner(conversation, approver, retriever)
        self._retriever = retriever
        self._inferences: list[Inference] = []
        self._hit_round_limit = False

    async def run(self, question: Message) -> None:
        """However it ends, it emits `TurnStarted` first and `TurnEnded` last."""
        conversation = self._conversation
        outcome: Outcome = "cancelled"
        problem = None
        try:
            try:
                await conversation.add(question)
            finally:
                self._emit(turn_started(conversation.session.id, conversation.model, question))
            await self._prepare(question)
            await self._answer()
            if schema := conversation.answer_format:
                from chat.core.turn.answer_format import check_answer  # jsonschema takes 0.1 s

                check_answer(self._ending("complete", None).answer, schema)
            outcome = "complete"
        except Exception as error:
            problem = as_problem(error)
            outcome = "cut_off" if isinstance(error, StreamCut) else "failed"
        finally:
            conversation.save_settings()
            self._calls.changes.report()
            end = self._ending(outcome, problem)
            self._emit(replace(end, sources=sources_of(question) if end.answer else ()))

    async def _prepare(self, question: Message) -> None:
        info = await self._conversation.prepare()
        for file in question.attachments:
            if file.kind == "image" and not info.vision:
                raise Problem("turn.no_vision", name=file.name, model=info.name)
        await self._meter.learn_window()
        await self._conversation.settle_tools()
        await self._retriever.attach(question)

    async def _answer(self) -> None:
        hint, rounds = "", 0
        while True:
            try:
                reply = await self._infer(hint)
            except BadToolCall:
                if hint == JUST_ANSWER:
                    raise
                reply = None
            if reply and reply.calls:
                budget = result_budget(self._conversation, self._meter, len(reply.calls))
                await self._calls.run(reply.calls, budget)
                rounds += 1
                hint = JUST_ANSWER if self._must_stop(rounds) else ""
            elif reply and reply.content.strip():
                return
            elif hint == JUST_ANSWER:
                raise Problem("turn.no_answer", model=self._conversation.model)
            else:
                self._emit(Notice("turn.empty_retry" if reply else "turn.bad_call_retry"))
                hint = JUST_ANSWER if hint or not self._conversation.tools else TRY_AGAIN

    async def _infer(self, hint: str) -> Message:
        """A hint is for this request alone: it is never stored."""
        refusals = 0
        while True:
            await self._make_room(refused=refusals > 0)
            request = self._conversation.request()
            if hint:
                messages = [*request.messages, Message("user", hint)]
                tools = () if hint == JUST_ANSWER else request.tools
                request = replace(request, messages=messages, tools=tools)
            inference = Inference(self._conversation, request)
            self._inferences.append(inference)
            try:
                await inference.run()
                break
            except Overflow:
                refusals += 1
                if refusals > MAX_REFUSALS or inference.stored:
                    raise
        if inference.usage.prompt_tokens and not hint:
            self._meter.correct(request, inference.usage.prompt_tokens, inference.message)
        if inference.usage.hit_limit:
            raise StreamCut("turn.length")
        return inference.message

    async def _make_room(self, *, refused: bool) -> None:
        try:
            await make_room(self._conversation, self._meter, refused=refused)
        except TooLarge as problem:
            if not (self._may_raise_window and problem.window):
                raise
            await self._meter.set_window(problem.window)
            self._emit(Notice("context.raised", {"window": problem.window}))
            await self._make_room(refused=False)

    def _must_stop(self, rounds: int) -> bool:
        repeats = Counter(
            (call.name, json.dumps(call.arguments, sort_keys=True), result.content)
            for call, result in self._calls.results
        )
        if max(repeats.values()) >= MAX_REPEATS:
            self._emit(Notice("turn.repeating", level="warning"))
            return True
        if rounds >= MAX_ROUNDS:
            self._emit(Notice("turn.round_limit", {"rounds": rounds}, "warning"))
            self._hit_round_limit = True
        return self._hit_round_limit

    def _ending(self, outcome: Outcome, problem: Problem | None) -> TurnEnded:
        texts = (inference.message.content.strip("\n") for inference in self._inferences)
        tokens = sum(inference.usage.reply_tokens for inference in self._inferences)
        seconds = sum(inference.usage.reply_seconds for inference in self._inferences)
        return TurnEnded(
            outcome,
            "\n\n".join(text for text in texts if text.strip()),
            as_notice(problem) if problem else None,
            len(self._calls.results),
            tokens,
            tokens / seconds if seconds else 0.0,
            problem,
            self._hit_round_limit,
        )
