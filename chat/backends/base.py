"""The interface that every model server is used through."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from chat.config.options import Think
from chat.text.catalogue import Problem
from sessions.messages import Message, ToolCall

Json = dict[str, Any]


class Unreachable(Problem):
    """Nothing answers at the server's address."""


class UnknownModel(Problem):
    """The server does not have the model."""


class Overflow(Problem):
    """The prompt does not fit the model's window."""


class BadToolCall(Problem):
    """The server could not parse a call that the model wrote."""


class StreamCut(Problem):
    """The reply stopped without its last chunk."""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    tools: bool = False
    thinking: bool = False
    always_thinks: bool = False  # also when it is told not to
    vision: bool = False
    only_embeds: bool = False
    cloud: bool = False
    system: str = ""  # the model's own system prompt
    max_window: int | None = None
    parameters: int | None = None  # how many weights the model has
    server: str = ""  # its name in the settings, if it has one

    @property
    def full_name(self) -> str:
        return model_at(self.name, self.server)


def model_at(model: str, server: str) -> str:
    return f"{model}@{server}" if server else model


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    messages: Sequence[Message] = ()
    tools: Sequence[Json] = ()
    think: Think | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # under Ollama's names
    format: str | Json | None = None  # "json", or a JSON Schema
    keep_alive: str | int | None = None


def tool_names(definitions: Sequence[Json]) -> list[str]:
    return [definition["function"]["name"] for definition in definitions]


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    reply_tokens: int = 0
    reply_seconds: float = 0.0
    hit_limit: bool = False  # the reply ended in `length`


@dataclass(slots=True)
class Chunk:
    """All that came together, which may be many tokens. Its thinking comes before its content."""

    content: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()  # whole, each with an id
    usage: Usage | None = None  # on the last chunk alone


class Backend(Protocol):
    """Every method raises a `Problem` that names the cause and the next step."""

    @property
    def url(self) -> str:
        """The server's address, fit to show: no password in it."""

    @property
    def manages_models(self) -> bool:
        """Whether this is Ollama's own API, which can pull models and change their window."""

    @property
    def is_local(self) -> bool: ...

    @property
    def is_private(self) -> bool:
        """Whether the server is on this machine or its own network, as far as its address tells."""

    async def models(self) -> list[str]:
        """The installed chat models, newest first, without cloud models."""

    async def describe(self, model: str) -> ModelInfo: ...

    async def window(self, request: Request) -> int | None:
        """The real window under the request's options, loading the model if need be."""

    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """The reply. It ends with a chunk that has `usage`, or raises. Closing it hangs up."""

    async def warm(self, request: Request) -> Usage:
        """Has the server read the request into its cache, and discards the one-token reply."""

    async def close(self) -> None: ...
