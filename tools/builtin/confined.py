"""Plans a command that runs unasked, in the sandbox."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from tools.context import ToolContext
from tools.plans import CallPlan, OutputCallback, RunFunction
from tools.process.processes import Launch
from tools.results import Phrase, ToolResult
from tools.sandbox.boundary import CannotConfine
from tools.sandbox.confinement import Confined
from tools.util.text import brief, utf8_size
from tools.util.threads import run_in_thread

NAMES_SHOWN = 5
_DENIAL_BYTES = 100  # kept free for the user's answer, if the sandbox stops the command
_STOPPED = "[The sandbox may have stopped a part of this.]"
_UNREACHABLE = "[It is sandboxed: nothing can connect to it.]"
_MAY_DROP_ERRORS = r"2>|&>|\|&|\bgrep\b|--no-messages"


class Runner(Protocol):
    def __call__(
        self, launch: Launch | None = None, *, is_tracked: bool = False
    ) -> RunFunction: ...


def unasked_plan(
    context: ToolContext, command: str, asking: CallPlan, runner: Runner, *, background: bool
) -> CallPlan:
    """Or else `asking`, which runs outside. Blocks."""
    confinement = context.confinement

    def outside(question: Phrase) -> CallPlan:
        assert asking.approval
        permission = replace(asking.approval.permission, question=question)
        run = _after_checkpoint(context, runner) if context.auto else asking.run
        return replace(asking, run=run, approval=replace(asking.approval, permission=permission))

    try:
        confined = None if background else confinement.for_looking(command)
        if not confined and not context.auto:
            return asking
        if not confined:
            if asking.approval and context.access.covers(asking.approval):
                return outside(asking.approval.permission.question)  # or it might run twice
            confined = confinement.for_changing(command)
            boundary = confined.boundary
            uncovered = context.changes.before_command([*boundary.hidden, *boundary.locked])
            boundary = replace(boundary, locked=[*boundary.locked, *uncovered])
            confinement.require_settled(boundary, is_shared=context.changes.is_watching)
            confined = replace(confined, boundary=boundary)
        boundary = confined.boundary
        launch = Launch(confinement.command_line(boundary, command), boundary.environment)
    except CannotConfine as error:
        return outside(error.reason) if context.auto else asking
    run = runner(launch, is_tracked=boundary.writable)
    return replace(
        asking,
        run=_with_notes(run, command, confined, partial(confinement.was_stopped, boundary)),
        approval=None,
        private=boundary.writable,
        outside=outside(Phrase("sandbox.ask_stopped")),
    )


def _after_checkpoint(context: ToolContext, runner: Runner) -> RunFunction:
    def take() -> bool:
        try:
            context.changes.before_command(context.confinement.uncovered())
        except CannotConfine:  # the question said that the folder is too large
            return False
        return True

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        return await runner(is_tracked=await run_in_thread(take))(budget, on_output)

    return run


def _with_notes(
    run: RunFunction, command: str, confined: Confined, was_stopped: Callable[[str], bool]
) -> RunFunction:
    """Tells the model and the user how the output may differ from that of a run outside."""
    names = ", ".join(brief(name, 40) for name in confined.left_out[:NAMES_SHOWN])
    if (more := len(confined.left_out) - NAMES_SHOWN) > 0:
        names += f" (+{more})"
    known = [f"[Hidden from the command, so not covered: {names}]"] if names else []
    known += ["[The row for .. is not real.]"] * confined.shows_parent

    async def run_and_note(budget: int, on_output: OutputCallback) -> ToolResult:
        reserved = utf8_size("\n".join([*known, _STOPPED])) + _DENIAL_BYTES
        result = await run(max(budget - reserved, budget // 2), on_output)
        notes, summary = list(known), result.summary
        is_stopped = await run_in_thread(lambda: was_stopped(result.output))
        if is_stopped and (confined.boundary.writable or result.outcome == "error"):
            notes.append(_STOPPED)
        if summary.key == "tools.task_started":
            notes.append(_UNREACHABLE)
        elif summary.key == "tools.ran" and _may_be_affected(command, confined, result, is_stopped):
            summary = Phrase("sandbox.ran_without", {**summary.values, "names": names})
        return replace(
            result,
            content="\n".join([result.content, *notes]),
            summary=summary,
            was_stopped=is_stopped and result.outcome == "error" and _UNREACHABLE not in notes,
        )

    return run_and_note


def _may_be_affected(
    command: str, confined: Confined, result: ToolResult, is_stopped: bool
) -> bool:
    """Whether what was hidden can explain the result.

    A command that may write gets an error from a hidden file, so there is some sign of it.
    """
    if not confined.left_out:
        return False
    if not confined.boundary.writable or is_stopped or result.outcome == "error":
        return True
    text = f"{command}\n{result.output}"
    is_named = any(name.strip("$/") in text for name in confined.left_out)
    return is_named or bool(re.search(_MAY_DROP_ERRORS, command))
