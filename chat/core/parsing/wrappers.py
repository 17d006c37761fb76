"""Takes off what a guided model, used to its steps, sometimes puts around an answer."""

import json
import re

_KIND = re.compile(r'\s*\{\s*"kind"\s*:\s*"\w+"\s*\}\s*(?=\S|\Z)')
_WRAPPED = re.compile(r'\s*\{\s*"(?:answer|response|reply)"\s*:\s*("(?:[^"\\]|\\.)*+")\s*\}\s*')
_QUOTED = re.compile(r'\s*("[^"\\\n]*[.。]")\s*')
_MAY_BE_QUOTED = re.compile(r'\s*"[^"\\\n]*(?:"\s*)?')
_OPENINGS = ('{"kind":"', '{"answer":"', '{"response":"', '{"reply":"')
_ENDINGS = "?？.。!！\n"
_MAX_HELD = 2000


class Unwrapper:
    def __init__(self, *, question: str = "", unquotes: bool = False) -> None:
        """`question` is taken off the start. With `unquotes`, so are quotes around a sentence."""
        self._held: str | None = ""
        self._question, self._unquotes = question.strip(f"{_ENDINGS} "), unquotes

    def feed(self, text: str) -> str:
        """The part of the answer that can be shown now."""
        if self._held is None:
            return text
        held = self._held + text
        if kind := _KIND.match(held):
            held = held[kind.end() :]
        self._held = held if len(held) < _MAX_HELD and self._may_be_wrapped(held) else None
        return self._without_question(held) if self._held is None else ""

    def finish(self) -> str:
        held, self._held = self._held or "", None
        try:
            wrapped = _WRAPPED.fullmatch(held) or (self._unquotes and _QUOTED.fullmatch(held))
            return self._without_question(json.loads(wrapped[1], strict=False) if wrapped else held)
        except ValueError:
            return held

    def _may_be_wrapped(self, text: str) -> bool:
        start = "".join(text[:40].split())
        return (
            any(each.startswith(start) or start.startswith(each) for each in _OPENINGS)
            or bool(self._unquotes and _MAY_BE_QUOTED.fullmatch(text))
            or bool(self._question and self._question.startswith(text.strip(f"{_ENDINGS} ")))
        )

    def _without_question(self, text: str) -> str:
        rest = text.lstrip().removeprefix(self._question)
        is_repeated = self._question and rest != text.lstrip() and rest[:1] in _ENDINGS
        return re.sub(r"^[?？.。!！]?\s*", "", rest) if is_repeated else text
