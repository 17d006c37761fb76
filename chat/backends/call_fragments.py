"""Joins the fragments in which OpenAI's API streams tool calls.

Some servers give every call the same index, or none. Others change the index within one call.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from chat.backends.base import Json


@dataclass(slots=True)
class PartialCall:
    id: str | None = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    may_be_echo: bool = False  # only the name of a finished call again, unless arguments follow

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def is_whole(self) -> bool:
        if self.pieces and self.pieces[-1].rstrip().endswith("}"):
            with suppress(ValueError, RecursionError):
                return isinstance(json.loads(self.arguments, strict=False), dict)
        return False


class CallFragments:
    def __init__(self) -> None:
        self._calls: list[PartialCall] = []
        self._by_index: dict[int | None, PartialCall] = {}

    def add(self, fragment: Json) -> None:
        index, id = fragment.get("index"), fragment.get("id")
        function = fragment.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not (call := self._continued(index, id, name)):
            before = self._by_index.get(index)
            is_same = before is not None and before.name == name and index is not None
            self._calls.append(call := PartialCall(may_be_echo=is_same and not id))
        self._by_index[index] = call
        call.id, call.name = call.id or id, call.name or name
        if arguments:
            call.pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def joined(self) -> list[PartialCall]:
        return [call for call in self._calls if call.pieces or not call.may_be_echo]

    def _continued(self, index: int | None, id: str | None, name: str) -> PartialCall | None:
        if not (call := self._by_index.get(index)):
            last = self._calls[-1] if self._calls else None
            goes_on = last and not name and (not id or id == last.id) and not last.is_whole
            return last if goes_on else None
        if not (name and call.name):
            return call
        if id:
            return call if id == call.id else None
        return call if index is not None and name == call.name and not call.is_whole else None
