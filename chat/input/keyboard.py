"""The keyboard of the controlling terminal, also when stdin is a pipe."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompt_toolkit.input import Input

TYPING_PAUSE = 1.0  # seconds of quiet before a question takes keys


def can_ask() -> bool:
    """Whether someone is at this terminal. A background job that reads it would be stopped."""
    if not sys.stdout.isatty():
        return False
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
    except OSError:  # not our controlling terminal
        return sys.stdin.isatty()


def is_dumb() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")


@cache
def keyboard() -> "Input":
    from chat.input.toolkit_patches import input_from  # a piped answer needs no prompt-toolkit

    if sys.stdin.isatty() or sys.platform == "win32":
        return input_from(sys.stdin)
    return input_from(open(os.ttyname(sys.stdout.fileno())))  # noqa: PTH123
