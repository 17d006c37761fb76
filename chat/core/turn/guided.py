"""A guided turn: what kind of message is it, then one call at a time, then the answer.

Left to themselves, small models call a tool for a greeting, answer without looking, and report a
change that they never made. The kind of message settles which choices each step has.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from chat.backends.base import BadToolCall, Json
from chat.core.memory import REMEMBER
from chat.core.prompting.intent import Intent
from chat.core.prompting.language import reply_language, turns_to_english
from chat.core.prompting.step_schema import step_schema
from chat.core.turn.briefing import read_ahead, read_definitions
from chat.core.turn.inference import Refused, Step
from chat.core.turn.rounds import Rounds
from chat.core.turn.step_rules import StepRules
from prompts import guided
from prompts.guided import GENERAL, LOOK_UP, MODIFY
from sessions.messages import Message
from tools.results import BUILT_IN
from tools.util.text import brief

MAX_FORCED_STEPS = 4  # after these, the model may answer with its job undone
MAX_IDLE_STEPS = 3  # that only repeat an earlier call
MAX_LOOK_UP_TOKENS = 150
SECOND_TRY_TEMPERATURE = 0.8  # at 0, a model repeats its failed edit
SEARCH_BYTES = 1000  # the best matches come first, and the rest only distract
FEW = 3  # matches, which a model counts itself, or reads for an amount
COUNT_BYTES = 400  # given all the matches under their count, a small model counts again, wrongly


class GuidedTurn:
    def __init__(self, rounds: Rounds, question: Message) -> None:
        self._rounds, self._question = rounds, question
        self._conversation = conversation = rounds.conversation
        self._options: Json = {}
        if not conversation.thinks:  # greedy reasoning falls into loops
            if not question.details.get("is_retry"):  # or it would take the same steps again
                self._options["temperature"] = 0
            if conversation.backend.manages_models:
                self._options["repeat_penalty"] = 1  # a penalty alters what must be copied
        self._text = brief(question.content, 300)
        self._language = "" if conversation.has_own_system else reply_language(question.content)
        self._intent = Intent.of(question)
        self._rules = StepRules(rounds, question, self._intent)

    async def run(self, *, after_refusal: bool = False) -> None:
        conversation, kind = self._conversation, None
        if not after_refusal and (conversation.thinks or not self._rounds.is_small):
            try:
                if await self._run_freely():
                    return
            except Refused:
                after_refusal = True
        elif not conversation.thinks:
            kind = await self._classify()
        if kind == GENERAL or (kind == LOOK_UP and not self._is_local()):
            self._rules.first_tool = await self._pick_own_tool()
        may_chat = kind == GENERAL and not (self._rules.first_tool or after_refusal)
        if may_chat and await self._answer(kind):
            return
        if kind == GENERAL or (after_refusal and not kind):
            kind = LOOK_UP
        if not self._rules.first_tool:
            await read_ahead(self._rounds, self._question, by_stem=True)
            await read_definitions(self._rounds, self._question)
        if not await self._take_steps(kind):
            await self._answer(kind)
        if kind == MODIFY and not self._rules.has_acted():
            commands = (call.arguments.get("command") for call, _ in self._rounds.calls.results)
            request = [brief(self._text, 40)] * bool(self._rounds.named_files)
            self._rounds.failed_requests = [*request, *(brief(str(c)) for c in commands if c)][-1:]

    async def _run_freely(self) -> bool:
        """A model that reasons needs no schema, and would reason again for each extra request.

        Returns whether it answered.
        """
        hint = guided.CALL_OR_ANSWER + guided.REPLY[self._language]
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

    def _is_local(self) -> bool:
        return bool(self._rounds.named_files or self._intent.points_here)

    async def _classify(self) -> str | None:
        if self._intent.only_asks and self._intent.has_material:
            return GENERAL  # what it asks about is at hand
        is_local = self._is_local()
        if (recall := self._conversation.recall) and recall.is_offered and not is_local:
            return GENERAL  # or "save" would be taken for a change to some file
        if is_local and (self._intent.only_asks or self._intent.only_runs):
            return LOOK_UP
        kinds = [GENERAL] * (not is_local) + [LOOK_UP] + [MODIFY] * (not self._intent.only_asks)
        kind = await self._ask(guided.WHICH_KIND, "kind", kinds)
        if kind == MODIFY and not self._intent.may_change:
            return LOOK_UP  # which may still edit, but is never made to
        # "Where is …?" sounds like a search, whatever it is about.
        if kind == LOOK_UP and self._intent.only_asks and len(self._conversation.history) == 1:
            source = await self._ask(guided.WHICH_SOURCE, "source", ("encyclopedia", "my_files"))
            return GENERAL if source == "encyclopedia" else kind
        return kind

    async def _pick_own_tool(self) -> str | None:
        """A message that needs nothing of this computer may still need a user's or an MCP tool."""
        functions = (tool["function"] for tool in self._conversation.tools)
        own = {str(each["name"]): each for each in functions if each["name"] not in BUILT_IN}
        if (recall := self._conversation.recall) and recall.is_offered:  # the message asks for it
            return REMEMBER
        name = next(iter(own), None)
        if len(own) > 1:
            name = await self._ask(guided.WHICH_TOOL, "tool", [*own, "none"])
        if name is None or name not in own:
            return None
        # A model seldom chooses "none" while any tool is related, but it does answer "no".
        tool = f"{name}: {brief(own[name]['description'], 300)}"
        if await self._ask(guided.DOES_TOOL_FIT, "answer", ("yes", "no"), tool=tool) != "no":
            return name
        self._rules.rejected.add(name)
        return None

    async def _ask(
        self, question: str, key: str, choices: Sequence[str], **values: str
    ) -> str | None:
        question = question.format(text=self._text, **values)
        return await self._rounds.choose(question, key, choices, self._options)

    async def _take_steps(self, kind: str | None) -> bool:
        """Returns whether the model answered at once, as it can where the schema is ignored."""
        rounds, options = self._rounds, dict(self._options)
        if kind == LOOK_UP and self._intent.only_asks and not self._conversation.thinks:
            options["num_predict"] = MAX_LOOK_UP_TOKENS
        for steps in count():
            if (
                steps == MAX_IDLE_STEPS + rounds.count
                or rounds.must_stop()
                or await self._may_finish(kind)
            ):
                break
            tools = await self._rules.tools()
            may_answer = steps >= MAX_FORCED_STEPS or self._rules.may_answer(kind) or not tools
            step = Step(
                guided.NEXT_STEP,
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
            elif "edit_file" in self._rules.rejected and not self._rules.is_done(kind):
                self._rules.rejected.clear()
                options["temperature"] = SECOND_TRY_TEMPERATURE
            elif len(self._rules.rejected) == rejected or self._rules.is_done(kind):
                break
        return False

    def _budget(self, tool: str) -> int | None:
        if tool != "search_files" or not self._rounds.is_small:
            return None
        most = COUNT_BYTES if self._intent.asks_for_a_count else SEARCH_BYTES
        return min(most, self._rounds.result_budget(1))

    async def _diagnose(self) -> str:
        """With a fault to mend and the file just read, the model first puts the cause in words."""
        results = self._rounds.calls.results
        has_just_read = results and results[-1][0].name == "read_file"
        if self._conversation.thinks or not (has_just_read and self._intent.reports_a_fault):
            return ""
        reply = self._rounds.aside(guided.DIAGNOSE, {**self._options, "num_predict": 90})
        return ["", *[text async for text in reply]][-1].strip()

    async def _may_finish(self, kind: str | None) -> bool:
        """Asked apart, as a model that is offered tools beside "answer" rarely stops calling."""
        if self._rules.must_give_up() or (kind == LOOK_UP and self._rules.has_counted()):
            return True
        if self._conversation.thinks or not (kind and self._rules.is_done(kind)):
            return False
        if not (
            self._rounds.has_called or self._intent.only_asks
        ):  # the message asks for more than a read
            return False
        question = guided.IS_DONE if kind == MODIFY else guided.IS_KNOWN
        return await self._ask(question, "answer", ("yes", "no")) == "yes"

    def _answer_hint(self, kind: str | None) -> str:
        results = self._rounds.calls.results
        read = {str(call.arguments.get("path")) for call, _ in results if call.name == "read_file"}
        task = guided.COMBINE if len(read) > 1 else guided.ANSWER if results else guided.REPLY
        if kind == MODIFY and self._rules.is_done(kind):
            task = guided.REPORT
        elif kind == MODIFY and not self._rules.may_answer(kind):
            task = guided.ADMIT
        elif kind == LOOK_UP and self._intent.only_runs and not self._rules.has_acted():
            task = guided.ADMIT_NOT_RUN  # or it makes up the output
        hint = task[self._language].format(text=self._text)
        for call, result in results[-1:] if self._intent.asks_for_a_count else ():
            if call.name == "search_files" and int(result.summary.values.get("count", 0)) > FEW:
                total = result.content.partition("\n")[0].rstrip(":.")
                return f"{guided.TOTAL.format(total=total)} {hint}"
            if skim := self._rounds.skims.get(call.id):
                return f"{skim.counts} {hint}"
        return hint

    def _turns_to_english(self) -> bool:
        conversation = self._conversation
        answers = (m.content for m in conversation.history[::-1] if m.role == "assistant")
        last = next(filter(None, answers), "")
        return not conversation.has_own_system and turns_to_english(self._question.content, last)

    async def _answer(self, kind: str | None) -> bool:
        """False if a message taken for small talk was refused: it needs tools after all."""
        rounds, used_tools = self._rounds, bool(self._rounds.calls.results)
        # What was looked up must be repeated exactly. Small talk keeps the model's own sampling.
        options = {**self._options, **self._conversation.options}
        if not used_tools and "temperature" not in self._conversation.options:
            options.pop("temperature", None)
        step = Step(
            self._answer_hint(kind),
            options=options,
            extra_names=(self._rules.answer_name,),
            admit=lambda call: None,
            unwraps=not re.search(r"(?<!\.)json", self._question.content, re.IGNORECASE),
            withholds_refusal=kind == GENERAL,
        )
        if kind == GENERAL and not self._intent.has_material:
            # Unless it sees the kind as given, the model gives it again to open its answer.
            given = Message("assistant", json.dumps({"kind": kind}))
            go_on = Message("user", guided.CHAT[self._language].format(text=self._text))
            step = replace(
                step, hint=guided.WHICH_KIND.format(text=self._text), then=(given, go_on)
            )
        if self._turns_to_english():
            step = _ending_with(step, guided.IN_ENGLISH)
        try:
            with suppress(BadToolCall):
                if (await rounds.infer(step)).content.strip():
                    return True
        except Refused:
            return False
        await rounds.final_answer()
        return True


def _ending_with(step: Step, text: str) -> Step:
    if not step.then:
        return replace(step, hint=f"{step.hint}\n{text}".lstrip())
    *before, last = step.then
    return replace(step, then=(*before, replace(last, content=f"{last.content}\n{text}")))
