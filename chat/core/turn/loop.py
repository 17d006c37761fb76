"""The turn loop: store the message, infer, run the calls, and infer again until it answers."""

from chat.backends.base import BadToolCall, StreamCut
from chat.core.context.tool_choice import choose_tools
from chat.core.errors import as_notice, as_problem
from chat.core.events import Notice, Outcome, TurnEnded
from chat.core.history import turn_started
from chat.core.sources import sources_of
from chat.core.turn.briefing import add_listing, add_place, read_ahead
from chat.core.turn.guided import GuidedTurn
from chat.core.turn.inference import Refused, Step
from chat.core.turn.rounds import Rounds
from chat.text.catalogue import Problem
from sessions.messages import Message

TRY_AGAIN = (
    "Your last reply was empty or not a valid tool call. Call one of the offered tools by its "
    "exact name, with valid JSON arguments, or answer in plain words."
)


class Turn:
    def __init__(self, rounds: Rounds, question: Message) -> None:
        self._rounds, self._question = rounds, question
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
            await self._prepare()
            if conversation.is_guided:
                await GuidedTurn(self._rounds, question).run()
            else:
                await self._run_natively()
            if schema := conversation.answer_format:
                from chat.core.turn.answer_format import check_answer  # jsonschema takes 0.1 s

                check_answer(self._answer(), schema)
            outcome = "complete"
        except Exception as error:
            problem = as_problem(error)
            outcome = "cut_off" if isinstance(error, StreamCut) else "failed"
        finally:
            conversation.forced_mode = None
            conversation.save_settings()
            self._rounds.calls.changes.report()
            self._emit(self._end(outcome, problem))

    async def _prepare(self) -> None:
        conversation, question, meter = self._conversation, self._question, self._rounds.meter
        info = await conversation.prepare()
        for file in question.attachments:
            if file.kind == "image" and not info.vision:
                raise Problem("turn.no_vision", name=file.name, model=info.name)
        await meter.learn_window()
        await conversation.settle_tools()
        choose_tools(conversation, meter, question)
        await add_place(self._rounds, question)
        await add_listing(self._rounds, question)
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
                return await GuidedTurn(rounds, self._question).run(after_refusal=True)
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

    def _answer(self) -> str:
        texts = (inference.message.content.strip("\n") for inference in self._rounds.inferences)
        return "\n\n".join(text for text in texts if text.strip())

    def _end(self, outcome: Outcome, problem: Problem | None) -> TurnEnded:
        rounds, conversation = self._rounds, self._conversation
        tokens = sum(inference.usage.reply_tokens for inference in rounds.inferences)
        seconds = sum(inference.usage.reply_seconds for inference in rounds.inferences)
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
            sources=sources_of(self._question) if self._answer() else (),
        )
