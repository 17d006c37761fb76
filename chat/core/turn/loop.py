"""The turn loop: store the message, infer, run the calls, and infer again until it answers."""

from typing import TYPE_CHECKING

from chat.backends.base import BadToolCall, StreamCut
from chat.core.context.tool_choice import choose_tools
from chat.core.errors import as_notice, as_problem
from chat.core.events import Notice, Outcome, TurnEnded
from chat.core.history import turn_started
from chat.core.sources import sources_of
from chat.core.turn.briefing import add_surroundings, read_ahead
from chat.core.turn.inference import Inference, Refused, Step
from chat.core.turn.pictures import set_aside_pictures
from chat.core.turn.rounds import Rounds
from chat.text.catalogue import Problem
from sessions.messages import Message
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from chat.core.parts.in_parts import InParts

TRY_AGAIN = (
    "Your last reply was empty or not a valid tool call. Call one of the offered tools by its "
    "exact name, with valid JSON arguments, or answer in plain words."
)


class Turn:
    def __init__(self, rounds: Rounds, question: Message, *, is_watched: bool = False) -> None:
        self._rounds, self._question, self._is_watched = rounds, question, is_watched
        self._in_parts: InParts | None = None
        self._conversation, self._emit = rounds.conversation, rounds.conversation.emit

    async def run(self) -> None:
        """However it ends, it emits `TurnStarted` first and `TurnEnded` last."""
        conversation, question = self._conversation, self._question
        outcome: Outcome = "cancelled"
        problem = None
        try:
            try:
                await conversation.add(question)
            finally:
                self._emit(turn_started(conversation.session.id, conversation.model, question))
            await (self._run_in_parts() if question.details.get("in_parts") else self._run_whole())
            outcome = "complete"
            if self._rounds.checkpoints.files:
                await run_in_thread(self._rounds.checkpoints.clear)
        except Exception as error:
            problem = as_problem(error)
            outcome = "cut_off" if isinstance(error, StreamCut) else "failed"
            if not self._in_parts:
                set_aside_pictures(conversation, problem)
        finally:
            conversation.forced_mode = None
            conversation.save_settings()
            self._rounds.calls.changes.report()
            self._emit(self._end(outcome, problem))

    async def _run_whole(self) -> None:
        await self._prepare()
        if self._conversation.is_guided:
            await self._run_guided()
        else:
            await self._run_natively()
        if schema := self._conversation.answer_format:
            from chat.core.turn.answer_format import hold_to_format  # jsonschema takes 0.1 s

            await hold_to_format(self._rounds, schema)

    async def _run_guided(self, *, after_refusal: bool = False) -> None:
        from chat.core.turn.guided.steps import GuidedTurn  # a capable model needs none

        await GuidedTurn(self._rounds, self._question).run(after_refusal=after_refusal)

    async def _run_in_parts(self) -> None:
        from chat.core.parts.in_parts import InParts

        rounds = self._rounds
        self._in_parts = InParts(self._conversation, rounds.meter, self._question)
        await self._in_parts.run(
            rounds.checkpoints,
            is_watched=self._is_watched,
            may_raise_window=rounds.may_raise_window,
        )

    async def _prepare(self) -> None:
        conversation, question, meter = self._conversation, self._question, self._rounds.meter
        info = await conversation.prepare()
        for file in question.attachments:
            if file.kind == "image" and not info.vision:
                raise Problem("turn.no_vision", name=file.name, model=info.name)
        await meter.learn_window()
        await conversation.settle_tools()
        choose_tools(conversation, meter, question)
        await add_surroundings(self._rounds, question)
        await read_ahead(self._rounds, question)
        await self._rounds.retriever.attach(question)

    async def _run_natively(self) -> None:
        rounds, conversation, hint = self._rounds, self._conversation, ""
        while not rounds.must_stop():
            may_guide = bool(conversation.tools) and conversation.settings.steps != "native"
            step = Step(hint, withholds_refusal=may_guide and not rounds.has_called)
            try:
                reply = await rounds.infer(step)
            except Refused:
                self._emit(Notice("turn.refusal_retry"))
                conversation.note_stumble()
                conversation.forced_mode = "guided"
                return await self._run_guided(after_refusal=True)
            except BadToolCall:
                reply = None
            if reply and reply.calls:
                await rounds.run_calls(reply)
                hint = ""
            elif reply and reply.content.strip():
                return None
            else:
                self._emit(Notice("turn.empty_retry" if reply else "turn.bad_call_retry"))
                if hint or not conversation.tools:
                    conversation.note_stumble()
                    break
                hint = TRY_AGAIN
        return await rounds.final_answer()

    def _replies(self) -> "list[InParts] | list[Inference]":
        return [self._in_parts] if self._in_parts else self._rounds.inferences

    def _answer(self) -> str:
        texts = (reply.message.content.strip("\n") for reply in self._replies())
        return "\n\n".join(text for text in texts if text.strip())

    def _end(self, outcome: Outcome, problem: Problem | None) -> TurnEnded:
        rounds, conversation = self._rounds, self._conversation
        tokens = sum(reply.usage.reply_tokens for reply in self._replies())
        seconds = sum(reply.usage.reply_seconds for reply in self._replies())
        if not_done := rounds.not_done():
            self._question.details["not_done"] = not_done
            conversation.writer.save_later(conversation.session.update, self._question)
        return TurnEnded(
            outcome,
            self._answer(),
            as_notice(problem) if problem else None,
            len(rounds.calls.results),
            tokens,
            tokens / seconds if seconds else 0.0,
            problem,
            rounds.hit_round_limit,
            tuple(not_done),
            sources=sources_of(self._question) + rounds.calls.sources if self._answer() else (),
        )
