"""What a confined command may reach, and the interface of the programs that enforce it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from tools.results import Phrase


class CannotConfine(Exception):
    """The command must ask, and run outside. `reason` tells the user why."""

    def __init__(self, key: str, /, **values: str | int) -> None:
        super().__init__(key)
        self.reason = Phrase(key, values)


@dataclass(frozen=True, slots=True)
class Boundary:
    """Besides these, a command sees the system's programs, and has no network or Unix socket."""

    folder: Path
    environment: Mapping[str, str]
    scratch: Path  # for temporary files
    writable: bool = False
    readable: Sequence[Path] = ()  # outside the folder
    hidden: Sequence[Path] = ()  # empty to a reader; an error to a command that may write
    locked: Sequence[Path] = ()  # read-only, though the folder is writable
    replaced: Mapping[Path, Path] = field(default_factory=dict)  # a file, and what shows there


class Launcher(Protocol):
    name: str
    system: Sequence[Path]  # what every command can read
    can_replace: bool  # if not, a replaced file is hidden

    def wrap(self, boundary: Boundary, program: Sequence[str]) -> list[str]:
        """The command line that runs `program` within the boundary."""
