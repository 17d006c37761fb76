"""Users' own tools: plain functions in their own files.

They run in a child Python, where a print, an exit or an endless loop cannot harm the chat.
"""

import asyncio
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tools.arguments.signature import require_arguments
from tools.builtin.commands import COMMAND_SECONDS, process_result
from tools.context import ToolContext
from tools.permissions.access import for_call
from tools.plans import CallPlan, OutputCallback, Tool
from tools.results import Phrase, ToolResult
from tools.util.text import CUT_NOTE
from tools.util.threads import run_in_thread

LOAD_SECONDS = 15
_WORKER = [sys.executable, "-P", "-X", "utf8", "-m", f"{__package__}.worker"]
_MAX_PARALLEL_LOADS = 4


async def load_user_tools(
    folder: Path, context: ToolContext, warn: Callable[[Phrase], None]
) -> list[Tool]:
    files = await run_in_thread(lambda: sorted(folder.glob("[!_.]*.[pP][yY]")))
    slots = asyncio.Semaphore(_MAX_PARALLEL_LOADS)

    async def load(file: Path) -> list[Tool]:
        from tools.user.packages import packages_for  # most chats have no such file

        async with slots:
            packages = await packages_for(file := file.absolute(), context, warn)
            worker = [*_WORKER, str(packages) if isinstance(packages, Path) else "", str(file)]
            # Even without its packages: they may be installed beside Ollark.
            definitions = await _describe(worker, file, context)
        if isinstance(definitions, Phrase):
            warn(packages if isinstance(packages, Phrase) else definitions)
            return []
        return [
            Tool(d["function"]["name"], file.name, d, partial(_plan, context, worker, file, d))
            for d in definitions
        ]

    return [tool for tools in await asyncio.gather(*map(load, files)) for tool in tools]


async def _describe(
    worker: list[str], file: Path, context: ToolContext
) -> list[dict[str, Any]] | Phrase:
    named = {"file": str(file)}
    async with context.tasks.spawn(worker, file.parent) as process:
        if not await process.follow(LOAD_SECONDS, lambda _: None):
            return Phrase("tools.user_file_slow", {**named, "seconds": LOAD_SECONDS})
    for line in reversed(process.output.text().split("\n")):  # the file may print as it exits
        if line == "[]":
            return Phrase("tools.user_file_empty", named)
        if line.startswith('[{"type": "function"'):
            definitions: list[dict[str, Any]] = json.loads(line)
            return definitions
    cause = process.output.last_line() or f"exit {process.status}"
    return Phrase("tools.user_file_broken", {**named, "cause": cause})


def _plan(
    context: ToolContext,
    worker: list[str],
    file: Path,
    definition: dict[str, Any],
    arguments: dict[str, Any],
) -> CallPlan:
    require_arguments(definition, arguments)
    name = definition["function"]["name"]
    named = {"tool": name}

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        command, given = [*worker, name], json.dumps(arguments).encode()
        async with context.tasks.spawn(command, context.access.folder, given) as process:
            exited = await process.follow(COMMAND_SECONDS, on_output)
        if not exited:
            verdict = f"Stopped after {COMMAND_SECONDS} s."
            summary = Phrase("tools.timed_out", {"command": name, "seconds": COMMAND_SECONDS})
        elif process.status:
            verdict, summary = "The tool failed.", Phrase("tools.call_failed", named)
        else:
            verdict, summary = "", Phrase("tools.called", named)
        return await process_result(
            process, verdict, summary, budget, failed=bool(verdict), cut=CUT_NOTE
        )

    return CallPlan(Phrase("tools.calling", named), name, run, for_call(name, file.name, arguments))
