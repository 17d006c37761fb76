"""Standard output and error, either of which may have been closed or filled."""

import os
import sys
from contextlib import suppress

from chat.text.catalogue import tr
from chat.text.escaping import visible


def print_stderr(text: str) -> None:
    with suppress(OSError):
        print(visible(text), file=sys.stderr, flush=True)


def give_up_stdout(error: OSError) -> None:
    # Else Python tries the same write again at exit, and prints a traceback.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if not isinstance(error, BrokenPipeError):
        print_stderr(tr("cli.stdout_failed", cause=error.strerror))
