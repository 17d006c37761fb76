"""Runs a blocking function in a child process, which unlike a thread can be stopped.

The arguments go as JSON on stdin, where `ps` cannot show them. The child answers in JSON Lines.
"""

import asyncio
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from tools.permissions.masking import helper_environment, without_logins
from tools.process.processes import guard

logger = logging.getLogger(__name__)

_output_lock = threading.Lock()


class JobError(Exception):
    def __init__(self, type_name: str, detail: str) -> None:
        super().__init__(type_name, detail)
        self.type_name, self.detail = type_name, detail


async def run_job(
    function: str,
    *arguments: object,
    on_progress: Callable[..., None] = lambda *values: None,
    keep: tuple[str, ...] = (),
) -> Any:
    """`function` is `module:name`. `keep` names secret variables that the child may see."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", f"import {__name__} as jobs; jobs.main()", function),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=helper_environment(keep=keep),
        start_new_session=True,
        limit=2**24,
    )
    assert child.stdin and child.stdout
    guarding = asyncio.create_task(guard(child.pid))
    try:
        child.stdin.write(json.dumps(arguments, default=os.fspath).encode() + b"\n")
        async for line in child.stdout:
            # A start-up hook of this Python may print something else first.
            match json.loads(line) if line.startswith(b'["') else None:
                case ["progress", *values]:
                    on_progress(*values)
                case ["log", text]:
                    logger.error("%s: %s", function, text)
                case ["result", result]:
                    return result
                case ["error", type_name, detail]:
                    raise JobError(type_name, detail)
        raise JobError("", f"exit status {await child.wait()}")
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        guarding.cancel()
        await child.wait()


def report_progress(*values: object) -> None:
    """For a job to call. The parent's `on_progress` gets the values."""
    _send("progress", *values)


def _send(*message: object) -> None:
    with _output_lock:
        print(json.dumps(message), file=sys.__stdout__, flush=True)


class _ParentLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send("log", self.format(record))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C means
    sys.stdout = sys.stderr  # discards what libraries print
    function = sys.argv[1]
    logging.getLogger(function.partition(":")[0]).addHandler(_ParentLogHandler())
    try:
        _send("result", resolve_name(function)(*json.loads(sys.stdin.readline())))
    except Exception as error:
        _send("error", type(error).__name__, without_logins(str(error)) or type(error).__name__)
