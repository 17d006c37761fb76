"""The request for a guided turn's answer, whose hint depends on how the steps went."""

import json
import re
from collections.abc import Callable
from functools import partial

from chat.core.memory import REMEMBER
from chat.core.parsing.wrappers import Unwrapper
from chat.core.prompting.language import turns_to_english
from chat.core.turn.guided.rules import StepRules
from chat.core.turn.guided.task import Task
from chat.core.turn.inference import Step
from prompts import guided
from prompts.guided import GENERAL, LOOK_UP, MODIFY
from sessions.messages import Message

FEW = 3  # matches, which a model counts itself, or reads for an amount


def answer_step(task: Task, rules: StepRules, kind: str | None) -> Step:
    conversation = task.conversation
    # What was looked up must be repeated exactly. Small talk keeps the model's own sampling.
    options = {**task.options, **conversation.options}
    if not task.rounds.calls.results and "temperature" not in conversation.options:
        options.pop("temperature", None)
    ending = f"\n{guided.IN_ENGLISH}" if _turns_to_english(task) else ""
    then: tuple[Message, ...] = ()
    if kind == GENERAL and not (task.intent.has_material or conversation.reasons_for_answer):
        # Unless it sees the kind as given, the model gives it again to open its answer.
        hint, go_on = guided.WHICH_KIND.format(text=task.text), _worded(guided.CHAT, task)
        then = Message("assistant", json.dumps({"kind": kind})), Message("user", go_on + ending)
    else:
        hint = f"{_counted(task)} {_worded(_instruction(task, rules, kind), task)}{ending}".lstrip()
    return Step(
        hint,
        then,
        options=options,
        extra_names=(rules.answer_name,),
        admit=lambda call: None,
        unwrapper=_unwrapper(task, kind),
        withholds_refusal=kind == GENERAL or (kind == LOOK_UP and rules.is_done(kind)),
    )


def _unwrapper(task: Task, kind: str | None) -> Callable[[], Unwrapper] | None:
    if re.search(r"(?<!\.)json", task.question.content, re.IGNORECASE):  # which it asks for
        return None
    question = task.text if task.intent.only_asks else ""  # as the hint ends with it
    return partial(Unwrapper, question=question, unquotes=kind != GENERAL)


def _worded(by_language: dict[str, str], task: Task) -> str:
    return by_language[task.language].format(text=task.text)


def _instruction(task: Task, rules: StepRules, kind: str | None) -> dict[str, str]:
    if rules.first_tool == REMEMBER and rules.has_acted():
        return guided.CONFIRM
    if kind == MODIFY and rules.is_done(kind):
        return guided.REPORT
    if kind == MODIFY and not rules.may_answer(kind):
        return guided.ADMIT
    if kind == LOOK_UP and task.intent.only_runs and not rules.has_acted():
        return guided.ADMIT_NOT_RUN  # or it makes up the output
    results = task.rounds.calls.results
    read = {str(call.arguments.get("path")) for call, _ in results if call.name == "read_file"}
    return guided.COMBINE if len(read) > 1 else guided.ANSWER if results else guided.REPLY


def _counted(task: Task) -> str:
    """The count that the message asks for, if the last result has one."""
    if not (task.intent.asks_for_a_count and task.rounds.calls.results):
        return ""
    call, result = task.rounds.calls.results[-1]
    if call.name == "search_files" and int(result.summary.values.get("count", 0)) > FEW:
        return guided.TOTAL.format(total=result.content.partition("\n")[0].rstrip(":."))
    return skim.counts if (skim := task.rounds.skims.get(call.id)) else ""


def _turns_to_english(task: Task) -> bool:
    conversation = task.conversation
    answers = (m.content for m in conversation.history[::-1] if m.role == "assistant")
    last = next(filter(None, answers), "")
    return not conversation.has_own_system and turns_to_english(task.question.content, last)
