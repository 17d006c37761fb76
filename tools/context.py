"""What every tool works with."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tools.files.seen_files import SeenFiles
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask
from tools.plans import ToolError
from tools.process.tasks import TaskManager

if TYPE_CHECKING:
    from tools.checkpoints.tracker import ChangeTracker
    from tools.sandbox.confinement import Confinement


class ToolContext:
    def __init__(
        self, access: AccessRules, mask: Mask, tasks: TaskManager, data_folder: Path | None = None
    ) -> None:
        self.auto = False  # edits and commands in the working folder run unasked
        self.data_folder = data_folder
        self.access, self.mask, self.tasks = access, mask, tasks
        self.seen = SeenFiles()  # of masked text, as the model gets it
        self.broken: set[Path] = set()  # files whose syntax a write broke

    @cached_property
    def confinement(self) -> "Confinement":
        from tools.sandbox.confinement import Confinement  # most chats run no command

        return Confinement(self.access, self.mask, self.data_folder)

    @cached_property
    def changes(self) -> "ChangeTracker":
        from tools.checkpoints.tracker import ChangeTracker

        return ChangeTracker(self.access.folder, self.data_folder)

    @property
    def may_have_changes(self) -> bool:
        return "changes" in vars(self) and not self.changes.is_idle

    def close(self) -> None:
        """Blocks."""
        if "confinement" in vars(self):
            self.confinement.sandbox.close()


def changed_since_approval(name: str) -> ToolError:
    return ToolError(
        f"{name} changed while the call waited, so nothing was done. Read it again.",
        "tools.changed",
        path=name,
    )
