"""A call has two steps. Planning looks and changes nothing; running follows the approval."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tools.results import Permission, Phrase, ToolResult
from tools.util.threads import run_in_thread

Grant = tuple[str, str]  # a kind of action and its object, such as ("host", "example.com")
OutputCallback = Callable[[str], None]
RunFunction = Callable[[int, OutputCallback], Awaitable[ToolResult]]  # the int: a budget in bytes


@dataclass(frozen=True, slots=True)
class RequiredApproval:
    """An approval that a call needs."""

    permission: Permission
    grants: tuple[Grant, ...] = ()  # any one covers the call; "always" gives the first
    refusal: "ToolError | None" = None  # if set, only a person can approve; else this is the result
    prefix: Grant | None = None  # a wider rule that the user may save


@dataclass(frozen=True, slots=True)
class CallPlan:
    activity: Phrase
    subject: str  # the file, command or host, for the summary of a call that never ran
    run: RunFunction
    approval: RequiredApproval | None = None
    private: bool = False  # needs no approval, but shows the output of calls that did
    uninterruptible: bool = False  # once begun, it finishes and reports even if cancelled
    changes: str = ""  # the name of the file that the call means to change, even if it cannot
    unasked: "Callable[[], CallPlan] | None" = None  # plans it for the sandbox, if it can run there
    outside: "CallPlan | None" = None  # to ask for, if the sandbox stops it


class Tool(NamedTuple):
    name: str
    source: str
    definition: dict[str, Any]
    plan: Callable[[dict[str, Any]], CallPlan]  # runs in a thread, so it may block
    writes: bool = False  # it changes the file that its `path` argument names


class ToolError(Exception):
    """Why a call failed: `str()` for the model, `summary` for the user."""

    def __init__(self, content: str, key: str, /, **values: str | int | float) -> None:
        super().__init__(content)
        self.summary = Phrase(key, values)


def timed_out(subject: str, seconds: float) -> ToolError:
    content = f"{subject} took more than {seconds} s."
    return ToolError(content, "tools.timed_out", command=subject, seconds=seconds)


def in_thread(work: Callable[[int], ToolResult]) -> RunFunction:
    """For blocking `work` that takes the budget and streams nothing."""
    return lambda budget, on_output: run_in_thread(lambda: work(budget))


def failing(error: Exception) -> RunFunction:
    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        raise error

    return run
