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

from chat.backends.base import BadToolCall, Json, tool_names
from chat.core.prompting.intent import (
    asks_for_a_count,
    is_plain_question,
    only_runs,
    points_here,
    reports_a_fault,
)
from chat.core.prompting.language import reply_language
from chat.core.prompting.named_files import possible_paths
from chat.core.prompting.step_schema import answer_name, narrowed, step_schema
from chat.core.prompting.surroundings import NO_FILES
from chat.core.turn.briefing import read_ahead
from chat.core.turn.inference import Refused, Step
from chat.core.turn.rounds import Rounds
from prompts import guided
from prompts.guided import GENERAL, LOOK_UP, MODIFY
from sessions.messages import Message, ToolCall
from tools.results import BUILT_IN, FILE_WRITERS
from tools.util.text import brief
from tools.util.threads import run_in_thread

MAX_FORCED_STEPS = 4  # after these, the model may answer with its job undone
MAX_IDLE_STEPS = 3  # that only repeat an earlier call
MAX_ERRORS = 5
MAX_LOOK_UP_TOKENS = 150
COUNT_BYTES = 400  # given all the matches under their count, a small model counts again, wrongly
WEB_ADDRESS = re.compile(r"https?://|www\.|\w\.(?:com|org|net|io|cn|dev)\b")


class GuidedTurn:
    def __init__(self, rounds: Rounds, question: Message) -> None:
        self._rounds, self._question = rounds, question
        self._conversation = conversation = rounds.conversation
        self._tools = conversation.tools
        self._answer_name = answer_name(self._tools)
        self._options: Json = {}
        if not conversation.thinks:  # greedy reasoning falls into loops
            self._options["temperature"] = 0
            if conversation.backend.manages_models:
                self._options["repeat_penalty"] = 1  # a penalty alters what must be copied
        self._text = brief(question.content, 300)
        self._language = "" if conversation.has_own_system else reply_language(question.content)
        self._has_material = bool(question.attachments or question.details.get("sources"))
        self._only_asks = is_plain_question(question.content)
        self._only_runs = only_runs(question.content)
        self._is_empty_folder = (
            question.details.get("listing") == NO_FILES and "/" not in self._text
        )
        self._first_tool: str | None = None
        self._repeated: set[str] = set()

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
        if kind == GENERAL:
            self._first_tool = await self._pick_own_tool()
            if not (self._first_tool or after_refusal) and await self._answer(kind):
                return
        if kind == GENERAL or (after_refusal and not kind):
            kind = LOOK_UP
        if not self._first_tool:
            await read_ahead(self._rounds, self._question, by_stem=True)
        if not await self._take_steps(kind):
            await self._answer(kind)
        if kind == MODIFY and not self._has_acted():
            commands = (call.arguments.get("command") for call, _ in self._rounds.calls.results)
            self._rounds.failed_commands = [brief(str(each)) for each in commands if each][-1:]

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

    async def _classify(self) -> str | None:
        if self._only_asks and self._has_material:
            return GENERAL  # what it asks about is at hand
        is_local = self._rounds.names_a_file or points_here(self._question.content)
        if is_local and (self._only_asks or self._only_runs):
            return LOOK_UP
        kinds = [GENERAL] * (not is_local) + [LOOK_UP] + [MODIFY] * (not self._only_asks)
        kind = await self._ask(guided.WHICH_KIND, "kind", kinds)
        # "Where is …?" sounds like a search, whatever it is about.
        if kind == LOOK_UP and self._only_asks and len(self._conversation.history) == 1:
            source = await self._ask(guided.WHICH_SOURCE, "source", ("encyclopedia", "my_files"))
            return GENERAL if source == "encyclopedia" else kind
        return kind

    async def _pick_own_tool(self) -> str | None:
        """A message that needs nothing of this computer may still need a user's or an MCP tool."""
        names = [name for name in tool_names(self._tools) if name not in BUILT_IN]
        chosen = names and await self._ask(guided.WHICH_TOOL, "tool", [*names, "none"])
        return chosen if chosen and chosen != "none" else None

    async def _ask(self, question: str, key: str, choices: Sequence[str]) -> str | None:
        return await self._rounds.choose(
            question.format(text=self._text), key, choices, self._options
        )

    async def _take_steps(self, kind: str | None) -> bool:
        """Returns whether the model answered at once, as it can where the schema is ignored."""
        rounds, options = self._rounds, dict(self._options)
        if kind == LOOK_UP and self._only_asks and not self._conversation.thinks:
            options["num_predict"] = MAX_LOOK_UP_TOKENS
        for steps in count():
            if (
                steps == MAX_IDLE_STEPS + rounds.count
                or rounds.must_stop()
                or await self._may_finish(kind)
            ):
                break
            tools = await self._choices()
            may_answer = steps >= MAX_FORCED_STEPS or self._is_done(kind) or not tools
            may_answer |= self._is_empty_folder and self._only_asks
            step = Step(
                guided.NEXT_STEP,
                format=step_schema(tools, self._answer_name if may_answer else None),
                options=options,
                extra_names=(self._answer_name,),
                accepts=self._is_new,
            )
            if kind == MODIFY and (diagnosis := await self._diagnose()):
                then = Message("assistant", diagnosis), Message("user", guided.NEXT_STEP)
                step = replace(step, hint=guided.DIAGNOSE, then=then)
            repeated = len(self._repeated)
            try:
                reply = await rounds.infer(step)
            except BadToolCall:
                break
            if reply.calls:
                self._repeated.clear()
                is_count = reply.calls[0].name == "search_files" and asks_for_a_count(self._text)
                await rounds.run_calls(reply, COUNT_BYTES if is_count else None)
            elif reply.content.strip():
                return True
            elif len(self._repeated) == repeated or self._is_done(kind):
                break
        return False

    async def _diagnose(self) -> str:
        """With a fault to mend and the file just read, the model first puts the cause in words."""
        results = self._rounds.calls.results
        has_just_read = results and results[-1][0].name == "read_file"
        if self._conversation.thinks or not (has_just_read and reports_a_fault(self._text)):
            return ""
        reply = self._rounds.aside(guided.DIAGNOSE, {**self._options, "num_predict": 90})
        return ["", *[text async for text in reply]][-1].strip()

    async def _may_finish(self, kind: str | None) -> bool:
        """Asked apart, as a model that is offered tools beside "answer" rarely stops calling."""
        rounds, results = self._rounds, self._rounds.calls.results
        if results and results[-1][1].outcome == "denied":
            return True
        if sum(result.outcome == "error" for _, result in results) >= MAX_ERRORS:
            return True
        if self._conversation.thinks or not (kind and self._is_done(kind)):
            return False
        if not (rounds.has_called or self._only_asks):  # the message asks for more than a read
            return False
        question = guided.IS_DONE if kind == MODIFY else guided.IS_KNOWN
        return await self._ask(question, "answer", ("yes", "no")) == "yes"

    async def _choices(self) -> Sequence[Json]:
        conversation, workspace = self._conversation, self._conversation.workspace
        if self._first_tool and not self._rounds.has_called:
            return [tool for tool in self._tools if tool["function"]["name"] == self._first_tool]
        barred = {*self._repeated, *(FILE_WRITERS if self._only_asks or self._only_runs else ())}
        # These two need no thought to call, so a model that is stuck keeps choosing them.
        if (self._rounds.calls.results or self._rounds.names_a_file) and not workspace.tasks():
            barred.add("list_tasks")
        if self._only_asks and self._rounds.calls.results and not self._rounds.has_called:
            # Of the files read ahead, a long one is best searched, and a short one is known.
            barred.add("read_file" if self._rounds.previews else "search_files")
        if self._is_empty_folder and not self._rounds.has_called and self._only_asks:
            barred |= {"read_file", "search_files"}
        if not any(WEB_ADDRESS.search(message.content) for message in conversation.history[-20:]):
            barred.add("fetch_url")
        paths = []
        if conversation.shows_surroundings:
            paths = await run_in_thread(lambda: possible_paths(workspace, self._question.content))
        return [
            narrowed(tool, paths) for tool in self._tools if tool["function"]["name"] not in barred
        ]

    def _is_done(self, kind: str | None) -> bool:
        """Whether the model has done enough to be allowed to answer."""
        if kind is None:
            return True
        if kind == MODIFY:
            return self._has_acted() and not self._rounds.calls.failed_changes()
        has_found = any(
            result.outcome == "ok" and result.summary.values.get("count") != 0
            for call, result in self._rounds.calls.results
            if call not in self._rounds.previews
        )
        if self._only_runs:  # reading a program is not running it
            return self._has_acted()
        return has_found or self._has_material

    def _has_acted(self) -> bool:
        return any(
            call.name in (*FILE_WRITERS, "run_command") or call.name not in BUILT_IN
            for call, result in self._rounds.calls.results
            if result.outcome == "ok"
        )

    def _is_new(self, call: ToolCall) -> bool:
        """False for the choice to answer, and for a call made before with nothing changed since."""
        if call.name == self._answer_name:
            return False
        for earlier, result in reversed(self._rounds.calls.results):
            if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                self._repeated.add(call.name)
                return False
            if result.change:
                break
        return True

    async def _answer(self, kind: str | None) -> bool:
        """False if a message taken for small talk was refused: it needs tools after all."""
        rounds, used_tools = self._rounds, bool(self._rounds.calls.results)
        read = {
            str(call.arguments.get("path"))
            for call, _ in rounds.calls.results
            if call.name == "read_file"
        }
        task = guided.COMBINE if len(read) > 1 else guided.ANSWER if used_tools else guided.REPLY
        if kind == MODIFY and self._is_done(kind):
            task = guided.REPORT
        hint = task[self._language].format(text=self._text)
        if used_tools and asks_for_a_count(self._text):
            call, result = rounds.calls.results[-1]
            if call.name == "search_files" and result.outcome == "ok":
                total = result.content.partition("\n")[0].rstrip(":.")
                hint = f"{guided.TOTAL.format(total=total)} {hint}"
        # What was looked up must be repeated exactly. Small talk keeps the model's own sampling.
        options = {**self._options, **self._conversation.options}
        if not used_tools and "temperature" not in self._conversation.options:
            options.pop("temperature", None)
        step = Step(
            hint,
            options=options,
            extra_names=(self._answer_name,),
            accepts=lambda call: False,
            withholds_refusal=kind == GENERAL,
        )
        if kind == GENERAL and not self._has_material:
            # Unless it sees the kind as given, the model gives it again to open its answer.
            given = Message("assistant", json.dumps({"kind": kind}))
            go_on = Message("user", guided.CHAT[self._language].format(text=self._text))
            step = replace(
                step, hint=guided.WHICH_KIND.format(text=self._text), then=(given, go_on)
            )
        try:
            with suppress(BadToolCall):
                if (await rounds.infer(step)).content.strip():
                    return True
        except Refused:
            return False
        await rounds.final_answer()
        return True
