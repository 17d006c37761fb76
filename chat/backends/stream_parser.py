"""Gathers the lines of a streamed reply into as few chunks as keep its order."""

import json
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from chat.backends.base import BadToolCall, Chunk, Json, Request, StreamCut, Usage
from chat.backends.errors import brief
from sessions.messages import ToolCall

if TYPE_CHECKING:
    from chat.backends.json_client import JsonClient

# Why a reply ended, as servers spell it. Any other reason means that the server broke it off.
FINISHED = {"stop", "stop_sequence", "eos", "eos_token", "end_turn"}
CALLED = {"tool_calls", "function_call", "tool_use"}
HIT_LIMIT = {"length", "max_tokens", "model_length"}


class StreamParser(ABC):
    def __init__(self, http: "JsonClient", request: Request, body: Json) -> None:
        self.http = http
        self.body: Json = body | {"stream": True}
        self.usage: Usage | None = None  # set by the last line
        self.finish_reason = ""
        self._chunks = [Chunk()]
        self._ids = {call.id for message in request.messages for call in message.calls}

    @abstractmethod
    def read(self, line: bytes) -> None:
        """Takes in one line that is not blank."""

    def read_all(self, lines: list[bytes]) -> None:
        for line in lines:
            if not self.usage and (line := line.strip()):
                self.read(line)

    def add(self, thinking: str | None, content: str | None) -> None:
        chunk = self._chunks[-1]
        if (thinking and chunk.content) or chunk.calls:
            self._chunks.append(chunk := Chunk())
        if thinking:
            chunk.thinking += thinking
        if content:
            chunk.content += content

    def add_call(self, id: object, name: object, arguments: object) -> None:
        parsed = arguments or {}
        try:
            if isinstance(parsed, str):
                parsed = json.loads(parsed.strip() or "{}", strict=False) or {}
            if not name or not isinstance(name, str) or not isinstance(parsed, dict):
                raise ValueError
        except (ValueError, RecursionError):
            detail = brief(f"{name or '?'} {arguments}")
            raise BadToolCall("backend.bad_tool_call", detail=detail) from None
        if not id or not isinstance(id, str) or id in self._ids:
            id = os.urandom(5).hex()[:9]  # Mistral's templates insist on nine characters
        self._ids.add(id)
        self._chunks[-1].calls += (ToolCall(id, name, parsed),)

    def set_finish_reason(self, reason: str | None) -> None:
        if reason and reason != "null":
            self.finish_reason = str(reason).lower()
            if self.finish_reason not in FINISHED | CALLED | HIT_LIMIT:
                raise StreamCut("backend.aborted", reason=brief(self.http.scrub(str(reason))))

    def take(self) -> list[Chunk]:
        chunks, self._chunks = self._chunks, [Chunk()]
        return [chunk for chunk in chunks if chunk.content or chunk.thinking or chunk.calls]

    def last(self) -> Chunk:
        """The chunk that ends the reply, once the stream has ended."""
        if not self.usage:
            raise StreamCut("backend.cut")
        return Chunk(calls=self._chunks[-1].calls, usage=self.usage)
