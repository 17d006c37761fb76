"""What every tool works with."""

import os
from dataclasses import dataclass
from pathlib import Path

from tools.access import Access
from tools.masking import Mask
from tools.plans import Failure
from tools.tasks import Tasks


@dataclass(frozen=True, slots=True)
class Workspace:
    access: Access
    mask: Mask
    tasks: Tasks

    def missing(self, path: Path, advice: str) -> Failure:
        """Small models invent folders such as /path/to, so this says where the file may be."""
        name, folder = self.access.name(path), self.access.folder
        for start in range(max(1, len(path.parts) - 20), len(path.parts)):
            ending = "/".join(path.parts[start:])
            if os.path.lexists(folder / ending) and self.access.to_read(ending) is None:
                advice = f"Did you mean {ending}?"
                break
        content = f"{name} does not exist. Paths are relative to the working folder, {folder}."
        return Failure(f"{content} {advice}", "tools.missing", path=name)


def changed_since_approval(name: str) -> Failure:
    return Failure(
        f"{name} changed while the call waited, so nothing was done. Read it again.",
        "tools.changed",
        path=name,
    )
