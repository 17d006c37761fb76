"""All that an agent tells its front ends.

A turn is `TurnStarted`, any of the others, then exactly one `TurnEnded`. A `Notice` or a
`TaskEnded` can also come between turns.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from chat.core.approvals import Approval, Decision
from chat.core.sources import Source
from sessions.messages import ToolCall
from tools.results import Phrase, ToolResult

ToolState = Literal[
    "input-streaming",
    "input-available",
    "approval-requested",
    "approval-responded",
    "output-available",
    "output-error",
    "output-denied",
]
Outcome = Literal["complete", "cut_off", "cancelled", "failed"]
Level = Literal["info", "warning", "error"]


@dataclass(frozen=True, slots=True)
class TurnStarted:
    session: str
    model: str
    text: str  # as typed
    fixes: tuple[tuple[str, str], ...] = ()
    attachments: tuple[str, ...] = ()
    from_feishu: bool = False


@dataclass(frozen=True, slots=True)
class Waiting:
    """Nothing will arrive until the server has done this."""

    reason: Literal["loading", "reading", "summarising", "calling"]


@dataclass(frozen=True, slots=True)
class Indexing:
    """How far a folder's index has come, in files read or passages embedded."""

    step: Literal["reading", "embedding"]
    done: int
    total: int

    @property
    def label(self) -> Phrase:
        return Phrase("folders.reading" if self.step == "reading" else "folders.embedding")


@dataclass(frozen=True, slots=True)
class PartStarted:
    """The next part of a long text is sent. `total` grows if a part has to be divided."""

    step: Literal["answering", "summarising"]
    done: int
    total: int

    @property
    def label(self) -> Phrase:
        key = "parts.answering" if self.step == "answering" else "parts.summarising"
        return Phrase(key, {"number": self.done + 1, "total": self.total})


@dataclass(slots=True)
class ReasoningDelta:
    text: str


@dataclass(slots=True)
class AnswerDelta:
    text: str


@dataclass(frozen=True, slots=True)
class AnswerWasReasoning:
    """A lone `</think>` came: the text since the last tool call was reasoning after all."""


@dataclass(frozen=True, slots=True)
class ToolChanged:
    """The whole state of one call. Its last is one of the `output-` states, with a result."""

    call: ToolCall
    state: ToolState
    summary: Phrase  # what it is doing, then what came of it
    private: bool = False  # of a kind that needs approval: its output stays on this machine
    approval: Approval | None = None  # from `approval-requested` on
    decision: Decision | None = None  # from `approval-responded` on; none if it was withdrawn
    result: ToolResult | None = None


@dataclass(slots=True)
class ToolOutput:
    call_id: str
    text: str


@dataclass(frozen=True, slots=True)
class Notice:
    key: str
    values: Mapping[str, object] = field(default_factory=dict)
    level: Level = "info"


@dataclass(frozen=True, slots=True)
class TaskEnded:
    """A background command has ended."""

    summary: Phrase
    ok: bool


@dataclass(frozen=True, slots=True)
class TurnEnded:
    outcome: Outcome
    answer: str  # all the assistant's text of the turn, joined by blank lines
    error: Notice | None = None  # why it failed or was cut off
    tools: int = 0
    tokens: int = 0
    tokens_per_second: float = 0.0
    cause: Exception | None = None  # what `error` was made from
    hit_round_limit: bool = False
    sources: tuple[Source, ...] = field(default=(), kw_only=True)  # sent from folders
    not_done: tuple[str, ...] = ()  # changes that failed and were never made good

    @property
    def warning(self) -> Notice | None:
        """Stands beside the answer, whatever that claims."""
        names = ", ".join(self.not_done)
        return Notice("turn.not_done", {"names": names}, "warning") if names else None


Event = (
    TurnStarted
    | Waiting
    | Indexing
    | PartStarted
    | ReasoningDelta
    | AnswerDelta
    | AnswerWasReasoning
    | ToolChanged
    | ToolOutput
    | Notice
    | TaskEnded
    | TurnEnded
)
Emit = Callable[[Event], None]
