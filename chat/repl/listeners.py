"""Hands each event to every front end."""

import logging

from chat.core.errors import as_notice
from chat.core.events import Emit, Event

logger = logging.getLogger(__name__)


class Listeners:
    """Listeners run on the event loop and must not block. One that raises disturbs nobody else."""

    def __init__(self) -> None:
        self._listeners: list[Emit] = []
        self._reported: set[type] = set()

    def add(self, listener: Emit) -> None:
        self._listeners.append(listener)

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            except Exception as error:
                self.report(error)

    def report(self, error: BaseException) -> None:
        """Logs a background error. Only the first of each type is shown, as it may recur."""
        if type(error) in self._reported:
            logger.error("Background error", exc_info=error)
        else:
            self._reported.add(type(error))
            self.emit(as_notice(error))
