"""Any failure as one line for the user."""

import time
import traceback
from contextlib import suppress

from chat.config.folders import Folders
from chat.text.catalogue import Problem
from sessions.errors import StoreError
from tools.files.text_files import Unreadable


def as_problem(error: BaseException) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, StoreError | Unreadable):
        return Problem(error.key, **error.values)
    if isinstance(error, OSError) and error.strerror:
        return Problem("cli.system_refused", cause=error.strerror, path=error.filename or "")
    log = Folders.find().logs / "errors.log"
    with suppress(OSError):
        log.parent.mkdir(0o700, parents=True, exist_ok=True)
        with log.open("a", encoding="utf-8") as file:
            # Not the error's own words, which may quote a secret or the conversation.
            file.write(f"{time.ctime()} {type(error).__name__}\n")
            traceback.print_tb(error.__traceback__, file=file)
    return Problem("cli.unexpected", cause=f"{type(error).__name__}: {error}"[:200], log=log)
