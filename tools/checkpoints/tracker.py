"""Tells a command's changes from the user's, and holds them until the session takes them."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tools.checkpoints.checkpoint import Checkpoint
from tools.results import FileChange


class ChangeTracker:
    """What changes while a command runs counts as the command's. Everything here blocks."""

    def __init__(self, folder: Path, data_folder: Path | None) -> None:
        self._checkpoint = Checkpoint(folder, data_folder)
        self._running: list[Callable[[], bool]] = []
        self._pending: list[FileChange] = []
        self._is_awaited = False  # a command has run in the foreground since the last look
        self._lock = threading.Lock()

    def before_command(self, skipped: Iterable[Path]) -> list[Path]:
        """Returns what else the checkpoint cannot cover."""
        with self._lock:
            self._collect()
            return self._checkpoint.take(skipped)

    def watch(self, has_ended: Callable[[], bool]) -> None:
        self._running.append(has_ended)
        self._is_awaited = True

    @property
    def is_idle(self) -> bool:
        return not (self._running or self._pending)

    @property
    def is_watching(self) -> bool:
        return bool(self._running)

    def take_changes(self) -> list[FileChange]:
        with self._lock:
            self._collect()
            changes, self._pending = self._pending, []
            return changes

    def _collect(self) -> None:
        if self._running:
            ended = [has_ended for has_ended in self._running if has_ended()]
            changes = self._checkpoint.changes()
            if not self._is_awaited:
                # These may be the user's own. No content matches "", so `/revert` asks first.
                changes = [replace(change, after_digest="") for change in changes]
            self._pending += changes
            self._is_awaited = False
            for each in ended:
                self._running.remove(each)
