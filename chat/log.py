"""The log files: `errors.log` always, and `debug.log` with OLLARK_DEBUG=1."""

import logging
import os
import traceback
from collections.abc import Callable
from contextlib import suppress

OUR_LOGGERS = ("chat", "prompts", "sessions", "tools")


class LogFile(logging.Handler):
    """Creates its file, for the user alone, only once there is something to write."""

    mask: Callable[[str], str] = str

    def __init__(self, file_name: str, level: int) -> None:
        super().__init__(level)
        self._file_name = file_name
        self.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        from chat.config.folders import Folders  # kept off the launch

        # An exception's own words may quote the conversation, so only its type and place are kept.
        error = record.exc_info[1] if record.exc_info else None
        lines = [
            self.format(logging.makeLogRecord({**vars(record), "exc_info": None, "exc_text": None}))
            + "\n"
        ]
        if error:
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__name__}\n"]
        with suppress(OSError):
            path = Folders.find().logs / self._file_name
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(self.mask("".join(lines)))


_files = [LogFile("errors.log", logging.ERROR), LogFile("debug.log", logging.DEBUG)]


def start_logging() -> None:
    # No library may write over the screen.
    logging.captureWarnings(True)
    logging.getLogger().addHandler(logging.NullHandler())
    is_debugging = os.environ.get("OLLARK_DEBUG", "").strip().lower() in ("1", "true", "yes", "on")
    for logger in map(logging.getLogger, OUR_LOGGERS):
        logger.handlers = list(_files if is_debugging else _files[:1])
        logger.setLevel(logging.DEBUG if is_debugging else logging.ERROR)


def mask_logs(mask: Callable[[str], str]) -> None:
    for file in _files:
        file.mask = mask
