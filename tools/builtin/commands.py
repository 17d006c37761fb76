"""Shell commands, in the foreground or as background tasks."""

import shutil
from dataclasses import replace

from tools.context import ToolContext
from tools.plans import CallPlan, OutputCallback, RunFunction, ToolError, in_thread
from tools.process.processes import ChildProcess, Launch
from tools.process.tasks import BackgroundTask
from tools.results import Phrase, ToolResult
from tools.util.text import brief, cut_middle, format_size, tail, utf8_size
from tools.util.threads import run_in_thread

COMMAND_SECONDS = 120
MAX_COMMAND_SECONDS = 3600
SHOWN_BYTES = 32_000  # of the output, for the user
_STARTUP_SECONDS = 0.5  # a background command that fails at once is reported as a plain failure
_CUT = "[Output cut to fit. For the rest, pipe it through grep or tail, or save it to a file.]"


def run_command(
    context: ToolContext, command: str, background: bool = False, timeout: int = COMMAND_SECONDS
) -> CallPlan:
    """Run a shell command.

    Args:
        timeout: seconds
    """
    if not command.strip():
        raise ToolError("command is empty.", "tools.bad_arguments", tool="run_command")
    seconds = min(timeout, MAX_COMMAND_SECONDS) if timeout > 0 else COMMAND_SECONDS
    subject = brief(context.mask(command))
    named = {"command": subject}

    async def report(process: ChildProcess, budget: int, on_output: OutputCallback) -> ToolResult:
        exited = await process.follow(_STARTUP_SECONDS if background else seconds, on_output)
        if not exited and not background:
            await process.stop()
            verdict = f"Stopped after {seconds} s. Give a longer timeout, or background=true."
            summary = Phrase("tools.timed_out", {**named, "seconds": seconds})
            return await process_result(process, verdict, summary, budget, failed=True)
        verdict = f"Exit status {process.status}."
        if process.status == 126:
            verdict += " If it is a script, run it with its interpreter, such as python3 or bash."
        summary = Phrase("tools.ran", {**named, "status": process.status or 0})
        if await process.is_alive():  # asked for, or it left something behind with "&"
            task = context.tasks.to_background(command, process)
            verdict = f"Running as background task {task}; list_tasks reports on it."
            summary = Phrase("tools.task_started", {**named, "id": task})
            if exited:
                verdict = f"Exit status {process.status}. What it started goes on. {verdict}"
        return await process_result(process, verdict, summary, budget, failed=bool(process.status))

    def runner(launch: Launch | None = None, *, is_tracked: bool = False) -> RunFunction:
        async def run(budget: int, on_output: OutputCallback) -> ToolResult:
            process, has_returned = None, False
            if is_tracked:
                context.changes.watch(lambda: has_returned and (not process or process.is_stopped))
            try:
                async with context.tasks.spawn(launch or command, context.access.folder) as process:
                    return await report(process, budget, on_output)
            finally:
                has_returned = True

        return run

    def unasked() -> CallPlan:
        from tools.builtin.confined import unasked_plan  # most chats run no command

        return unasked_plan(context, command, asking, runner, background=background)

    question = Phrase("tools.ask_background" if background else "tools.ask_command")
    approval = context.access.for_command(command, question)
    asking = CallPlan(Phrase("tools.running", named), subject, runner(), approval)
    return replace(asking, unasked=unasked)


async def process_result(
    process: ChildProcess,
    verdict: str,
    summary: Phrase,
    budget: int,
    *,
    failed: bool,
    cut: str = _CUT,
) -> ToolResult:
    text = await run_in_thread(process.output.text)
    if (encoding := process.output.guessed_encoding) and summary.key == "tools.ran":
        summary = Phrase("tools.ran_guessed", {**summary.values, "encoding": encoding})
    fitted = cut_middle(text, budget - utf8_size(verdict) - 1, cut)
    return ToolResult(
        f"{fitted}\n{verdict}".strip("\n") or "Done.",
        summary,
        "error" if failed else "ok",
        output=cut_middle(text, SHOWN_BYTES, "…"),
        last_line=process.output.last_line(),
    )


def list_tasks(context: ToolContext) -> CallPlan:
    """Check system status: running jobs and free disk space."""

    def report(budget: int) -> ToolResult:
        tasks = context.tasks.background[::-1]
        running = sum(task.ended is None for task in tasks)
        disk = shutil.disk_usage(context.access.folder)
        free, total = format_size(disk.free), format_size(disk.total)
        lines = [f"Background tasks running: {running}", f"Disk: {free} free of {total}"]
        share = (budget - utf8_size("\n".join(lines))) // max(len(tasks), 1)
        infos = [task.info() for task in tasks]
        shown = [f"#{i.id} {brief(i.command)} · {i.last_line}".removesuffix(" · ") for i in infos]
        return ToolResult(
            "\n".join(lines + [_report(task, min(share, 2000)) for task in tasks]),
            Phrase("tools.listed_tasks", {"running": running, "free": free}),
            output="\n".join([*shown, f"{context.access.folder} · {free} / {total}"]),
            form="list",
        )

    private = bool(context.tasks.background)
    return CallPlan(Phrase("tools.listing_tasks"), "list_tasks", in_thread(report), private=private)


def _report(task: BackgroundTask, room: int) -> str:
    info = task.info()
    if info.running:
        state = f"running for {info.seconds:.0f} s, process group {task.process.pid}"
    else:
        state = "stopped by the user" if task.stopped else f"exit status {info.exit_status}"
    header = f"Task {task.id} ({state}): {brief(task.command, 100)}"
    text = task.process.output.text()
    if utf8_size(text) > room - utf8_size(header) - 2:
        header += "\n[Only its latest output; for all of it, run it with > FILE.]"
    return f"{header}\n{tail(text, room - utf8_size(header) - 2)}".rstrip()
