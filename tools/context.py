"""What every tool works with."""

import os
from functools import lru_cache
from pathlib import Path

from tools.files.seen_files import SeenFiles
from tools.files.text_files import pdf_text
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask
from tools.plans import ToolError
from tools.process.tasks import TaskManager


class ToolContext:
    def __init__(self, access: AccessRules, mask: Mask, tasks: TaskManager) -> None:
        self.access, self.mask, self.tasks = access, mask, tasks
        self.seen = SeenFiles()  # of masked text, as the model gets it
        self.pdf_text = lru_cache(maxsize=1)(pdf_text)  # a long document is read in many parts

    def missing(self, path: Path, advice: str) -> ToolError:
        """Small models invent folders such as /path/to, so this says where the file may be."""
        name, folder = self.access.name(path), self.access.folder
        for start in range(max(1, len(path.parts) - 20), len(path.parts)):
            ending = "/".join(path.parts[start:])
            if os.path.lexists(folder / ending) and self.access.for_read(ending) is None:
                advice = f"Did you mean {ending}?"
                break
        content = f"{name} does not exist. Paths are relative to the working folder, {folder}."
        return ToolError(f"{content} {advice}", "tools.missing", path=name)


def changed_since_approval(name: str) -> ToolError:
    return ToolError(
        f"{name} changed while the call waited, so nothing was done. Read it again.",
        "tools.changed",
        path=name,
    )
