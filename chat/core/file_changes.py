"""Moves what tools and commands did to files into the session's record, for `/revert`."""

from collections.abc import Iterable
from pathlib import Path

from chat.core.conversation import Conversation
from chat.core.events import Notice
from tools.results import FileChange
from tools.util.threads import finish_despite_cancel

NAMES_SHOWN = 8


class ChangeRecorder:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._paths: dict[str, None] = {}

    async def record(self, edit: FileChange | None = None) -> None:
        """A tool's `edit`, and what commands have changed. The next write stores them."""
        if edit or self._conversation.workspace.may_have_changes:
            await finish_despite_cancel(self._record(edit))

    async def _record(self, edit: FileChange | None) -> None:
        conversation = self._conversation
        changes = await conversation.workspace.take_changes()
        if edit:  # while a background command runs, the checkpoint sees the edit too
            changes = [c for c in changes if (c.path, c.before) != (edit.path, edit.before)]
            changes.append(edit)
        self._paths |= dict.fromkeys(change.path for change in changes)

        def add() -> None:
            for each in changes:
                conversation.session.changes.record(
                    each.path, each.before, each.after_digest, each.mode
                )

        await conversation.writer.call(add)

    def report(self) -> None:
        """Under `--auto`, where nobody saw the changes before they were made."""
        workspace = self._conversation.workspace
        if self._paths and workspace.permissions.auto:
            names = [shown_name(path, workspace.folder) for path in self._paths]
            self._conversation.emit(Notice("sandbox.changed", {"files": listed(names)}))


def shown_name(path: str, folder: Path) -> str:
    return str(Path(path).relative_to(folder)) if Path(path).is_relative_to(folder) else path


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" (+{len(names) - NAMES_SHOWN})" * (len(names) > NAMES_SHOWN)
    return ", ".join(names[:NAMES_SHOWN]) + more
