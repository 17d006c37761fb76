"""What every tool works with."""

from dataclasses import dataclass

from tools.access import Access
from tools.masking import Mask
from tools.plans import Failure
from tools.tasks import Tasks


@dataclass(frozen=True, slots=True)
class Workspace:
    access: Access
    mask: Mask
    tasks: Tasks


def changed_since_approval(name: str) -> Failure:
    return Failure(
        f"{name} changed while the call waited, so nothing was done. Read it again.",
        "tools.changed",
        path=name,
    )
