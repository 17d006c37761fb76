"""The child processes of first-run help, and what they may know."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chat.backends.faults import brief

_SECRET = re.compile(r"^(FEISHU|OLLARK)_|^OLLAMA_HOST$|KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.I)


class JobFailed(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, brief(detail)


def python(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def environment(*, keep: tuple[str, ...] = ()) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in keep or not _SECRET.search(name)
    }


async def run_job(
    job: str,
    *arguments: object,
    progress: Callable[[int, int], None] = lambda done, total: None,
    keep: tuple[str, ...] = (),
) -> Any:
    """Runs a function of `chat.firstrun.jobs` in a child, which unlike a thread can be stopped."""
    child = await asyncio.create_subprocess_exec(
        *python("chat.firstrun.jobs", job, *arguments),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=environment(keep=keep),
        limit=2**24,
    )
    assert child.stdout
    try:
        async for line in child.stdout:
            match json.loads(line):
                case ["progress", done, total]:
                    progress(done, total)
                case ["result", result]:
                    return result
                case ["error", kind, detail]:
                    raise JobFailed(kind, detail)
        raise JobFailed("", f"exit status {await child.wait()}")
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
