"""What a tool call asks for and gives back. Light enough for any module to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words for the user, as a catalogue key and its values."""

    key: str
    values: Mapping[str, str | int | float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Permission:
    """What the user must agree to before a call runs."""

    question: Phrase
    detail: str  # exactly what will run, whole
    form: Literal["text", "diff"] = "text"
    always: Phrase | None = None  # what "always" would cover; None if it is not on offer
    can_save: bool = False  # "always" can be kept for the working folder
    prefix: str = ""  # on offer to keep too: every simple command that starts with these words


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    before: bytes | None  # None: there was no such file
    after_digest: str | None  # None: it was deleted
    mode: int | None = None  # as it was before, for a file that has to be made again


@dataclass(frozen=True, slots=True)
class ToolResult:
    content: str  # for the model
    summary: Phrase  # the row's one sentence: the result, or the cause of failure
    outcome: Literal["ok", "error", "denied"] = "ok"
    output: str = ""  # for the user, in the opened row; never arguments or notes to the model
    form: Literal["text", "list", "diff"] = "text"  # a diff's lines start with "+", "-" or " "
    last_line: str = ""  # of a command's output; stays in view when the row folds
    change: FileChange | None = None
    broken: bool = False  # the change was saved, and left the file's syntax broken
    sources: tuple[tuple[str, str], ...] = ()  # to cite under the answer: address and text
    was_stopped: bool = False  # it failed, it seems at the sandbox's boundary


class ToolEntry(NamedTuple):
    name: str
    source: str  # "built-in", a file's name or an MCP server's
    enabled: bool
    definition: dict[str, Any]


class TaskInfo(NamedTuple):
    id: int
    command: str
    running: bool
    exit_status: int | None
    seconds: float
    last_line: str


# The built-in tools, for code that must not load them.
FILE_WRITERS = ("write_file", "edit_file", "append_file")
BUILT_IN = ("list_tasks", "read_file", "search_files", *FILE_WRITERS, "run_command", "fetch_url")
