"""Takes off the JSON that a guided model, used to its steps, sometimes puts around an answer."""

import json
import re

_KIND = re.compile(r'\s*\{\s*"kind"\s*:\s*"\w+"\s*\}\s*(?=\S|\Z)')
_WRAPPED = re.compile(r'\s*\{\s*"(?:answer|response|reply)"\s*:\s*("(?:[^"\\]|\\.)*+")\s*\}\s*')
_OPENINGS = ('{"kind":"', '{"answer":"', '{"response":"', '{"reply":"')
_MAX_HELD = 2000


class Unwrapper:
    def __init__(self) -> None:
        self._held: str | None = ""

    def feed(self, text: str) -> str:
        """The part of the answer that can be shown now."""
        if self._held is None:
            return text
        held = self._held + text
        if kind := _KIND.match(held):
            held = held[kind.end() :]
        start = "".join(held[:40].split())
        may_be_wrapped = any(each.startswith(start) or start.startswith(each) for each in _OPENINGS)
        self._held = held if may_be_wrapped and len(held) < _MAX_HELD else None
        return held if self._held is None else ""

    def finish(self) -> str:
        held, self._held = self._held or "", None
        try:
            wrapped = _WRAPPED.fullmatch(held)
            return str(json.loads(wrapped[1], strict=False)) if wrapped else held
        except ValueError:
            return held
