"""Any failure as one line for the user, and as the status of the reply that it ended."""

import asyncio
import logging

from chat.backends.base import StreamCut
from chat.config.folders import Folders
from chat.core.events import Level, Notice
from chat.text.catalogue import Problem
from sessions.errors import StoreError
from sessions.messages import Status
from tools.files.text_files import Unreadable

logger = logging.getLogger(__name__)


def as_problem(error: BaseException) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, StoreError | Unreadable):
        return Problem(error.key, **error.values)
    if isinstance(error, OSError) and error.strerror:
        return Problem("cli.system_refused", cause=error.strerror, path=error.filename or "")
    log = Folders.find().logs / "errors.log"
    logger.error("Unexpected error", exc_info=error)
    return Problem("cli.unexpected", cause=f"{type(error).__name__}: {error}"[:200], log=log)


def as_notice(error: BaseException, level: Level = "error") -> Notice:
    problem = as_problem(error)
    return Notice(problem.key, problem.values, level)


def status_after(error: BaseException) -> Status:
    if isinstance(error, asyncio.CancelledError):
        return "cancelled"
    return "cut_off" if isinstance(error, StreamCut) else "failed"
