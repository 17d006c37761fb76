"""Shell commands, in the foreground or as background tasks."""

import shutil

from tools.access import to_run
from tools.cutting import both_ends, brief, byte_count, size_of, tail
from tools.plans import Failure, Plan, Stream
from tools.processes import Process
from tools.results import Phrase, ToolResult
from tools.tasks import Task
from tools.workspace import Workspace

COMMAND_SECONDS = 120
LONGEST_COMMAND = 3600
SHOWN_BYTES = 32_000  # of the output, for the user
_FIRST_MOMENT = 0.5  # a background command that fails at once is reported as a plain failure
_CUT = "[Output cut to fit. For the rest, pipe it through grep or tail, or save it to a file.]"


def run_command(
    space: Workspace, command: str, background: bool = False, timeout: int = COMMAND_SECONDS
) -> Plan:
    """Run a shell command.

    Args:
        timeout: seconds
    """
    if not command.strip():
        raise Failure("command is empty.", "tools.bad_arguments", tool="run_command")
    seconds = min(timeout, LONGEST_COMMAND) if timeout > 0 else COMMAND_SECONDS
    subject = brief(space.mask(command))
    named = {"command": subject}

    async def run(budget: int, stream: Stream) -> ToolResult:
        async with space.tasks.spawn(command, space.access.folder) as process:
            exited = await process.follow(_FIRST_MOMENT if background else seconds, stream)
            if not exited and not background:
                await process.stop()
                verdict = f"Stopped after {seconds} s. Give a longer timeout, or background=true."
                summary = Phrase("tools.timed_out", {**named, "seconds": seconds})
                return process_result(process, verdict, summary, budget, failed=True)
            verdict = f"Exit status {process.status}."
            summary = Phrase("tools.ran", {**named, "status": process.status or 0})
            if process.is_alive():  # asked for, or it left something behind with "&"
                task = space.tasks.to_background(command, process)
                verdict = f"Running as background task {task}; list_tasks reports on it."
                summary = Phrase("tools.task_started", {**named, "id": task})
                if exited:
                    verdict = f"Exit status {process.status}. What it started goes on. {verdict}"
            return process_result(process, verdict, summary, budget, failed=bool(process.status))

    need = to_run(command, Phrase("tools.ask_background" if background else "tools.ask_command"))
    return Plan(Phrase("tools.running", named), subject, run, need)


def process_result(
    process: Process, verdict: str, summary: Phrase, budget: int, *, failed: bool, cut: str = _CUT
) -> ToolResult:
    text = process.output.text()
    fitted = both_ends(text, budget - size_of(verdict) - 1, cut)
    return ToolResult(
        f"{fitted}\n{verdict}".strip("\n") or "Done.",
        summary,
        "error" if failed else "ok",
        output=both_ends(text, SHOWN_BYTES, "…"),
        last_line=process.output.last_line(),
    )


def list_tasks(space: Workspace) -> Plan:
    """Check system status: running jobs and free disk space."""

    async def run(budget: int, stream: Stream) -> ToolResult:
        tasks = space.tasks.background[::-1]
        running = sum(task.ended is None for task in tasks)
        disk = shutil.disk_usage(space.access.folder)
        free, total = byte_count(disk.free), byte_count(disk.total)
        lines = [f"Background tasks running: {running}", f"Disk: {free} free of {total}"]
        share = (budget - size_of("\n".join(lines))) // max(len(tasks), 1)
        infos = [task.info() for task in tasks]
        shown = [f"#{i.id} {brief(i.command)} · {i.last_line}".removesuffix(" · ") for i in infos]
        return ToolResult(
            "\n".join(lines + [_report(task, min(share, 2000)) for task in tasks]),
            Phrase("tools.listed_tasks", {"running": running, "free": free}),
            output="\n".join([*shown, f"{space.access.folder} · {free} / {total}"]),
            form="list",
        )

    private = bool(space.tasks.background)
    return Plan(Phrase("tools.listing_tasks"), "list_tasks", run, private=private)


def _report(task: Task, room: int) -> str:
    info = task.info()
    if info.running:
        state = f"running for {info.seconds:.0f} s, process group {task.process.pid}"
    else:
        state = "stopped by the user" if task.stopped else f"exit status {info.exit_status}"
    header = f"Task {task.id} ({state}): {brief(task.command, 100)}"
    text = task.process.output.text()
    if size_of(text) > room - size_of(header) - 2:
        header += "\n[Only its latest output; for all of it, run it with > FILE.]"
    return f"{header}\n{tail(text, room - size_of(header) - 2)}".rstrip()
