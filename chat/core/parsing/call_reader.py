"""Reads one run of tool calls, written as text, with the markers around them.

The verdict "not a call" comes at the first character that rules one out, however the reply was cut.
"""

import json
import os
import re
from collections.abc import Collection
from typing import Any

from chat.core.parsing import call_forms as forms
from chat.core.parsing.call_values import decode, read_elements, read_json, read_python
from chat.core.parsing.cursor import Cursor, Reads, require
from sessions.messages import ToolCall

_NAME = re.compile(r"[\w.:/-]*", re.ASCII)
_KEY = re.compile(r"\w*")
_KEYS = (*forms.NAME_KEYS, *forms.ARGUMENT_KEYS, *forms.NESTING_KEYS, *forms.ID_KEYS, "type")
_PUNCTUATION = ("[", "]", ",", ";", "}", "<tools>")


class CallReader:
    def __init__(self, tool_names: Collection[str]) -> None:
        self.cursor = Cursor()
        self.calls: list[ToolCall] = []  # set once the run has ended well
        self.end = 0  # of the run, in the source
        self.marked = False  # after a call marker the model means a call, whatever tool it names
        self.named = False
        self.fence = ""  # the one that opened the run
        self._offered = tool_names
        self._names = [start + name for start in ("", *forms.NAME_PREFIXES) for name in tool_names]
        self._found: list[ToolCall] = []
        self._unfinished = False  # a call has begun since the last whole one
        self._grammar = self._run()

    def read(self, text: str, final: bool) -> bool:
        """Whether the run may go on. Once it cannot, the reader is spent."""
        self.cursor.add(text)
        self.cursor.ended = final
        try:
            next(self._grammar)
        except (StopIteration, ValueError, TypeError, RecursionError):
            return False
        return True

    def _run(self) -> Reads[None]:
        # Markers need not pair up: a closer is often a stop token, and never arrives.
        cursor = self.cursor
        fence, brackets = "", 0
        closed = apart = open_at_end = False
        while True:
            space = yield from cursor.space()
            if not (following := (yield from cursor.peek())):
                self.end = cursor.position
                break
            if cursor.position - len(space) == self.end:
                apart = "\n" in space or following.isupper() or following > "\u2e7f"
            fences = (fence[:3],) if fence else forms.FENCES
            word = yield from cursor.take(*forms.OPENERS, *forms.CLOSERS, *_PUNCTUATION, *fences)
            ends = word in forms.CLOSERS or word in ("]", "}") or bool(fence and word in fences)
            if word in forms.OPENERS:
                self.marked = self._unfinished = True
                closed = False
            elif word in fences:
                fence = "" if fence else word
                self.fence = self.fence or ("" if self._found or self.marked else word)
            elif ends:
                require(self._found)
            elif not word:
                if not (yield from self._call(in_code=brackets > 0 or fence in forms.CALL_FENCES)):
                    # What runs on from a call is a sentence about it, or the rest of its value.
                    require(not self._unfinished and not open_at_end and (closed or apart))
                    break
                ends, closed = True, False
            brackets += (word == "[") - (word == "]")
            if ends:
                closed = closed or word in forms.CLOSERS
                self.end, open_at_end = cursor.position, bool(fence or brackets > 0) and not closed
        require(not self._unfinished)
        self.calls = self._found

    def _call(self, in_code: bool) -> Reads[bool]:
        cursor, count = self.cursor, len(self._found)
        if (yield from cursor.peek()) == "{":
            try:
                yield from self._object(outermost=True)
            except ValueError:
                if self._unfinished or len(self._found) > count or not count:
                    raise
                return False  # other JSON, after the calls
        elif self._unfinished:
            yield from self._named_call((yield from cursor.span(_NAME)))
        elif in_code:
            printed = yield from cursor.take("print(")
            if not (name := (yield from cursor.take(*self._names))):
                return False
            if (yield from cursor.peek()) != "(":
                return False
            yield from self._named_call(name)
            if printed:
                yield from cursor.expect(")")
        else:
            return False
        return True

    def _named_call(self, name: str) -> Reads[None]:
        cursor = self.cursor
        self.named |= forms.resolve_name(name, self._offered) in self._offered
        self._unfinished, separator, fenced = True, "", False
        yield from cursor.space()
        while word := (yield from cursor.take(*forms.SEPARATORS, "```")):
            separator, fenced = word, fenced or word == "```"
            if word == "[CALL_ID]":
                yield from cursor.span(_NAME)
            yield from cursor.space()
        start = yield from cursor.sees("{", "(", *forms.ELEMENTS, *forms.CLOSERS)
        require(start)
        self.named |= bool(separator) or start not in forms.CLOSERS
        if start == "{":
            arguments = yield from read_json(cursor, may_lack_brace=True)
        elif start == "(":
            arguments = yield from read_python(cursor)
        else:
            require(self.named)
            arguments = yield from read_elements(cursor)
        if fenced:
            yield from cursor.expect("```")
        self._add(name, arguments)

    def _object(self, outermost: bool = False) -> Reads[None]:
        """One call, or an envelope around some."""
        cursor, count = self.cursor, len(self._found)
        name, arguments, others = None, None, {}
        yield from cursor.expect("{")
        yield from cursor.space()
        while not (yield from cursor.take("}")):
            key = yield from self._word(_KEYS, bare=True)
            yield from cursor.expect(":")
            yield from cursor.space()
            first = yield from cursor.peek()
            if key in forms.NESTING_KEYS and first in ("{", "["):
                yield from self._objects()
            elif key in forms.NAME_KEYS and name is None:
                name = yield from self._word(self._names)
                self.named = self._unfinished = True
            elif key in forms.ARGUMENT_KEYS and arguments is None:
                arguments = _as_arguments((yield from read_json(cursor)))
            elif key == "type":
                if (kind := (yield from self._word([*forms.TYPES, *self._names]))) in self._names:
                    name = name or kind
                    self.named = self._unfinished = True
                elif kind not in forms.TYPES:
                    others[key] = kind
            elif key in forms.ID_KEYS:
                require(self.marked or first in "\"'0123456789")
                value = yield from read_json(cursor)
                if name:  # before the name it is the call's own id
                    others[key] = value
            else:
                require(self.marked)
                others[key] = yield from read_json(cursor)
            yield from cursor.space()
            if not (yield from cursor.sees(",", "}")):  # only the last brace may be missing
                require(outermost and (arguments is not None or len(self._found) > count))
                if (yield from cursor.peek()):
                    require((yield from cursor.sees(*forms.CLOSERS, "```", "]")))
                break
            yield from cursor.take(",")
            yield from cursor.space()
        if len(self._found) == count:
            self._add(name, others if arguments is None else arguments)
        else:
            require(name is None and arguments is None)

    def _objects(self) -> Reads[None]:
        if not (yield from self.cursor.take("[")):
            yield from self._object()
            return
        while not (yield from self.cursor.take("]")):
            if not (yield from self.cursor.space()) and not (yield from self.cursor.take(",")):
                yield from self._object()

    def _word(self, expected: Collection[str], bare: bool = False) -> Reads[str]:
        """A string: one of those expected or, after a call marker, any."""
        quoted = yield from self.cursor.sees('"', "'")
        require(quoted or bare)
        if self.marked:
            return str((yield from read_json(self.cursor) if quoted else self.cursor.span(_KEY)))
        word = yield from self.cursor.expect(*(quoted + word + quoted for word in expected))
        return word.strip(quoted)

    def _add(self, name: str | None, arguments: dict[str, Any]) -> None:
        require(name)
        name = forms.resolve_name(name or "", self._offered)
        # NaN or half a surrogate pair could be neither stored nor sent back: this raises on them.
        stored = json.dumps([name, arguments], allow_nan=False, ensure_ascii=False).encode()
        self._found.append(ToolCall(f"call_{os.urandom(6).hex()}", *json.loads(stored)))
        self._unfinished = False


def _as_arguments(value: object) -> dict[str, Any]:
    if isinstance(value, str) and value.strip():
        value = decode(value)
    if isinstance(value, dict):
        return value
    require(value in (None, "", []))
    return {}
