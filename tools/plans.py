"""A call has two steps. Planning looks and changes nothing; running follows the approval."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from tools.results import Permission, Phrase, ToolResult

Grant = tuple[str, str]  # a kind of action and its object, such as ("host", "example.com")
Stream = Callable[[str], None]
Run = Callable[[int, Stream], Awaitable[ToolResult]]  # takes the result's budget in bytes


@dataclass(frozen=True, slots=True)
class Need:
    """An approval that a call needs."""

    permission: Permission
    grants: tuple[Grant, ...] = ()  # any one covers the call; "always" gives the first
    refusal: "Failure | None" = None  # if set, only a person can approve; else this is the result


@dataclass(frozen=True, slots=True)
class Plan:
    activity: Phrase
    subject: str  # the file, command or host, for the summary of a call that never ran
    run: Run
    need: Need | None = None
    private: bool = False  # needs no approval, but shows the output of calls that did
    uninterruptible: bool = False  # once begun, it finishes and reports even if cancelled


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    source: str
    definition: dict[str, Any]
    plan: Callable[[dict[str, Any]], Plan]  # runs in a thread, so it may block


class Failure(Exception):
    """Why a call failed: `str()` for the model, `summary` for the user."""

    def __init__(self, content: str, key: str, /, **values: str | int | float) -> None:
        super().__init__(content)
        self.summary = Phrase(key, values)


def failing(error: Exception) -> Run:
    async def run(budget: int, stream: Stream) -> ToolResult:
        raise error

    return run
