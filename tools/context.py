"""What every tool works with."""

from pathlib import Path

from tools.files.seen_files import SeenFiles
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask
from tools.plans import ToolError
from tools.process.tasks import TaskManager


class ToolContext:
    def __init__(self, access: AccessRules, mask: Mask, tasks: TaskManager) -> None:
        self.access, self.mask, self.tasks = access, mask, tasks
        self.seen = SeenFiles()  # of masked text, as the model gets it
        self.broken: set[Path] = set()  # files whose syntax a write broke


def changed_since_approval(name: str) -> ToolError:
    return ToolError(
        f"{name} changed while the call waited, so nothing was done. Read it again.",
        "tools.changed",
        path=name,
    )
