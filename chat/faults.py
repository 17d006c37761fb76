"""Any failure as one line for the user."""

import logging

from chat.words import Problem
from sessions.errors import StoreError
from tools.text_files import Unreadable


def as_problem(error: BaseException) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, StoreError | Unreadable):
        return Problem(error.key, **error.values)
    if isinstance(error, OSError) and error.strerror:
        return Problem("cli.system_refused", cause=error.strerror, path=error.filename or "")
    logging.getLogger("ollark").error("Unexpected failure", exc_info=error)
    return Problem("cli.unexpected", cause=f"{type(error).__name__}: {error}"[:200])
