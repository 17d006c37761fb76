"""The course of a guided turn, and its loop of single calls."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

from chat.backends.base import BadToolCall
from chat.core.memory import DEFINITION
from chat.core.prompting.step_schema import signature, step_schema
from chat.core.turn.briefing import read_ahead, read_definitions
from chat.core.turn.guided.answer import answer_step
from chat.core.turn.guided.rules import StepRules
from chat.core.turn.guided.task import Task
from chat.core.turn.guided.triage import classify, pick_first_tool
from chat.core.turn.inference import Refused, Step
from chat.core.turn.rounds import Rounds
from prompts import guided
from prompts.guided import GENERAL, LOOK_UP, MODIFY
from sessions.messages import Message
from tools.util.text import brief

MAX_FORCED_STEPS = 4  # after these, the model may answer with its job undone
MAX_IDLE_STEPS = 3  # that only repeat an earlier call
MAX_LOOK_UP_TOKENS = 150
SECOND_TRY_TEMPERATURE = 0.8  # at 0, a model repeats its failed edit
SEARCH_BYTES = 1000  # the best matches come first, and the rest only distract
COUNT_BYTES = 400  # given all the matches under their count, a small model counts again, wrongly


class GuidedTurn:
    def __init__(self, rounds: Rounds, question: Message) -> None:
        self._task = task = Task(rounds, question)
        self._rounds, self._conversation, self._intent = rounds, rounds.conversation, task.intent
        self._rules = StepRules(task)

    async def run(self, *, after_refusal: bool = False) -> None:
        conversation, kind = self._conversation, None
        if not after_refusal and (conversation.reasons_each_step or not conversation.is_small):
            try:
                if await self._run_freely():
                    return
            except Refused:
                after_refusal = True
        elif not conversation.reasons_each_step:
            kind = await classify(self._task)
        if kind == GENERAL or (kind == LOOK_UP and not self._task.is_local):
            await pick_first_tool(self._task, self._rules, kind)
        may_chat = kind == GENERAL and not (self._rules.first_tool or after_refusal)
        if may_chat and await self._answer(kind):
            return
        if kind == GENERAL or (after_refusal and not kind):
            kind = LOOK_UP
        if not self._rules.first_tool:
            await read_ahead(self._rounds, self._task.question, by_stem=True)
            await read_definitions(self._rounds, self._task.question)
        has_answered = await self._take_steps(kind)
        kind = LOOK_UP if self._task.only_looks else kind
        if not (has_answered or await self._answer(kind)):
            await self._rounds.final_answer()
        if kind == MODIFY and not self._rules.has_acted():
            commands = (call.arguments.get("command") for call, _ in self._rounds.calls.results)
            request = [brief(self._task.text, 40)] * bool(self._rounds.named_files)
            self._rounds.failed_requests = [*request, *(brief(str(c)) for c in commands if c)][-1:]

    async def _run_freely(self) -> bool:
        """A model that reasons needs no schema, and would reason again for each extra request.

        Returns whether it answered.
        """
        hint = self._with_extra_tool(guided.CALL_OR_ANSWER) + guided.REPLY[self._task.language]
        rounds = self._rounds
        while not rounds.must_stop():
            try:
                reply = await rounds.infer(Step(hint, withholds_refusal=not rounds.has_called))
            except BadToolCall:
                break
            if not reply.calls:
                return bool(reply.content.strip())
            await rounds.run_calls(reply)
        return False

    def _with_extra_tool(self, hint: str) -> str:
        """`remember` is named here: in the guide, it would have the whole chat read again."""
        if not self._conversation.offers_remember:
            return hint
        return f"{signature(DEFINITION)}\n{guided.MY_MESSAGE.format(text=self._task.text)}\n{hint}"

    async def _take_steps(self, kind: str | None) -> bool:
        """Returns whether the model answered at once, as it can where the schema is ignored."""
        rounds, second_try = self._rounds, dict[str, float]()
        for steps in count():
            if (
                steps == MAX_IDLE_STEPS + rounds.count
                or rounds.must_stop()
                or await self._may_finish(kind)
            ):
                break
            tools = await self._rules.tools()
            may_answer = steps >= MAX_FORCED_STEPS or self._rules.may_answer(kind) or not tools
            thinks, options = self._conversation.thinks, {**self._task.options, **second_try}
            if kind == LOOK_UP and self._intent.only_asks and not thinks:
                options["num_predict"] = MAX_LOOK_UP_TOKENS
            step = Step(
                self._with_extra_tool(guided.NEXT_STEP),
                format=step_schema(tools, self._rules.answer_name if may_answer else None),
                options=options,
                extra_names=(self._rules.answer_name,),
                admit=self._rules.admit,
            )
            if kind == MODIFY and (diagnosis := await self._diagnose()):
                then = Message("assistant", diagnosis), Message("user", guided.NEXT_STEP)
                step = replace(step, hint=guided.DIAGNOSE, then=then)
            rejected = len(self._rules.rejected)
            try:
                reply = await rounds.infer(step)
            except BadToolCall:
                break
            if reply.calls:
                self._rules.rejected.clear()
                await rounds.run_calls(reply, self._budget(reply.calls[0].name))
            elif reply.content.strip():
                return True
            elif self._conversation.thinks and not thinks:  # it reasons even when told not to
                continue
            elif "edit_file" in self._rules.rejected and not self._rules.is_done(kind):
                self._rules.rejected.clear()
                second_try["temperature"] = SECOND_TRY_TEMPERATURE
            elif len(self._rules.rejected) == rejected or self._rules.is_done(kind):
                break
        return False

    def _budget(self, tool: str) -> int | None:
        if tool != "search_files" or not self._conversation.is_small:
            return None
        most = COUNT_BYTES if self._intent.asks_for_a_count else SEARCH_BYTES
        return min(most, self._rounds.result_budget(1))

    async def _diagnose(self) -> str:
        """With a fault to mend and the file just read, the model first puts the cause in words."""
        results = self._rounds.calls.results
        has_just_read = results and results[-1][0].name == "read_file"
        if self._conversation.thinks or not (has_just_read and self._intent.reports_a_fault):
            return ""
        reply = self._rounds.aside(guided.DIAGNOSE, {**self._task.options, "num_predict": 90})
        return ["", *[text async for text in reply]][-1].strip()

    async def _may_finish(self, kind: str | None) -> bool:
        """Asked apart, as a model that is offered tools beside "answer" rarely stops calling."""
        if self._rules.must_give_up() or (kind == LOOK_UP and self._rules.has_counted()):
            return True
        if self._conversation.thinks or not (kind and self._rules.is_done(kind)):
            return False
        if not (self._rounds.has_called or self._intent.only_asks):
            return False  # the message asks for more than a read
        question = guided.IS_DONE if kind == MODIFY else guided.IS_KNOWN
        return await self._task.yes_or_no(question) == "yes"

    async def _answer(self, kind: str | None) -> bool:
        """False if the model says that it cannot reach any files, which is not shown."""
        conversation = self._conversation
        is_chosen = conversation.can_think and bool(conversation.think)
        conversation.reasons_for_answer = is_chosen and not conversation.reasons_each_step
        try:
            with suppress(BadToolCall):
                reply = await self._rounds.infer(answer_step(self._task, self._rules, kind))
                if reply.content.strip():
                    return True
        except Refused:
            return False
        finally:
            conversation.reasons_for_answer = False
        await self._rounds.final_answer()
        return True
