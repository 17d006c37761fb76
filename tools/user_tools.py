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

from tools.access import to_call
from tools.builtin.commands import COMMAND_SECONDS, process_result
from tools.cutting import ASK_FOR_LESS
from tools.plans import Plan, Stream, Tool
from tools.registry import require
from tools.results import Phrase, ToolResult
from tools.workspace import Workspace

LOAD_SECONDS = 15
_WORKER = [sys.executable, "-P", "-X", "utf8", "-m", f"{__package__}.user_worker"]
_AT_ONCE = 4


async def load_user_tools(
    folder: Path, space: Workspace, warn: Callable[[Phrase], None]
) -> list[Tool]:
    files = [f for f in sorted(folder.glob("*.[pP][yY]")) if not f.name.startswith(("_", "."))]
    turns = asyncio.Semaphore(_AT_ONCE)

    async def load(file: Path) -> list[Tool]:
        async with turns:
            definitions = await _describe(file.absolute(), space)
        if isinstance(definitions, Phrase):
            warn(definitions)
            return []
        return [
            Tool(d["function"]["name"], file.name, d, partial(_plan, space, file.absolute(), d))
            for d in definitions
        ]

    return [tool for tools in await asyncio.gather(*map(load, files)) for tool in tools]


async def _describe(file: Path, space: Workspace) -> list[dict[str, Any]] | Phrase:
    named = {"file": str(file)}
    async with space.tasks.spawn([*_WORKER, str(file)], file.parent) as process:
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
    space: Workspace, file: Path, definition: dict[str, Any], arguments: dict[str, Any]
) -> Plan:
    require(definition, arguments)
    name = definition["function"]["name"]
    named = {"tool": name}

    async def run(budget: int, stream: Stream) -> ToolResult:
        command, given = [*_WORKER, str(file), name], json.dumps(arguments).encode()
        async with space.tasks.spawn(command, space.access.folder, given) as process:
            exited = await process.follow(COMMAND_SECONDS, stream)
        if not exited:
            verdict = f"Stopped after {COMMAND_SECONDS} s."
            summary = Phrase("tools.timed_out", {"command": name, "seconds": COMMAND_SECONDS})
        elif process.status:
            verdict, summary = "The tool failed.", Phrase("tools.call_failed", named)
        else:
            verdict, summary = "", Phrase("tools.called", named)
        return process_result(
            process, verdict, summary, budget, failed=bool(verdict), cut=ASK_FOR_LESS
        )

    return Plan(Phrase("tools.calling", named), name, run, to_call(name, file.name, arguments))
