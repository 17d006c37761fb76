"""Recognises a reply that is nothing but tool calls, written as text.

The grammar is a set of generators that are sent one character at a time. So the verdict "not a
call" comes at the first character that rules one out, however the reply was cut into chunks.
"""

import json
import os
from collections.abc import Collection, Generator
from typing import Any, TypeVar

from sessions.messages import ToolCall

T = TypeVar("T")
_Reads = Generator[None, str, T]

# After one of these the model means a call, whatever tool it names.
_CALL_TAGS = (
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<|tool_call|>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
)
_FUNCTION_TAG = "<function="
_WRAPPERS = (
    *_CALL_TAGS,
    *("</tool_call>", "</tool_calls>", "</function_call>", "<|/tool_call|>", "<tools>", "</tools>"),
    *("`", "```", "```json", "```JSON", "```xml", "```tool_call", "```tool_code", "~~~", "~~~json"),
    *("[", "]", ",", ";"),
)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "action_input")
_NESTING_KEYS = ("function", "function_call", "tool_call", "tool_calls")
_KEYS = (*_NAME_KEYS, *_ARGUMENT_KEYS, *_NESTING_KEYS, "type", "id")
_TYPES = ("function", "function_call", "tool_call", "tool_use")
_JSON = json.JSONDecoder(strict=False)  # small models leave raw newlines in strings


class CallReader:
    def __init__(self, tool_names: Collection[str]) -> None:
        self.likely = False  # a call tag or a tool's name has been read
        self._tool_names = tool_names
        self._tagged = False
        self._calls: list[ToolCall] = []
        self._next = ""  # the first character not yet taken; empty at the end of the reply
        self._grammar = self._reply()
        next(self._grammar)

    def read(self, text: str) -> bool:
        """Whether the reply can still be calls. Once it cannot, the reader is spent."""
        try:
            for character in text:
                self._grammar.send(character)
        except (ValueError, RecursionError):
            return False
        return True

    def finish(self) -> list[ToolCall]:
        try:
            self._grammar.send("")
        except StopIteration:
            return self._calls
        except (ValueError, RecursionError):
            pass
        return []

    def _reply(self) -> _Reads[None]:
        # Wrappers need not pair up: a closing tag is often a stop token, and never arrives.
        self._next = yield
        while (yield from self._peek()):
            if self._next == "{":
                yield from self._object()
                continue
            wrapper = yield from self._one_of((*_WRAPPERS, _FUNCTION_TAG))
            if wrapper in (*_CALL_TAGS, _FUNCTION_TAG):
                self._tagged = self.likely = True
            if wrapper == _FUNCTION_TAG:
                yield from self._function()

    def _object(self) -> _Reads[None]:
        """One call, or an envelope around some."""
        name, arguments, others = None, None, {}
        calls_before = len(self._calls)
        yield from self._take("{")
        while (yield from self._peek()) != "}":
            key = yield from self._string(_KEYS)
            yield from self._take(":")
            first = yield from self._peek()
            if key in _NESTING_KEYS and first in ("{", "["):
                yield from self._objects()
            elif key in _NAME_KEYS and name is None:
                name = yield from self._string(self._tool_names)
                self.likely = True
            elif key in _ARGUMENT_KEYS and arguments is None:
                arguments = _as_arguments((yield from self._value()))
            elif key == "type":
                yield from self._string(_TYPES)
            elif key == "id":
                _require(self._tagged or first == '"' or first.isdigit())
                yield from self._value()
            else:
                _require(self._tagged)
                others[key] = yield from self._value()
            if (yield from self._peek()) != "}":
                yield from self._take(",")
        if len(self._calls) == calls_before:
            self._add(name, others if arguments is None else arguments)
        else:
            _require(name is None and arguments is None)
        self._next = yield

    def _objects(self) -> _Reads[None]:
        if self._next == "{":
            yield from self._object()
            return
        yield from self._take("[")
        while (yield from self._peek()) != "]":
            yield from self._take(",") if self._next == "," else self._object()
        self._next = yield

    def _function(self) -> _Reads[None]:
        """`<function=NAME>`, around JSON (Llama) or `<parameter=KEY>` elements (Qwen)."""
        name = yield from self._until(">")
        arguments = (yield from self._value()) if (yield from self._peek()) == "{" else {}
        while (yield from self._take("<parameter=", "</function>")) == "<parameter=":
            key = yield from self._until(">")
            value = yield from self._until("</parameter>")
            arguments[key] = value.removeprefix("\n").removesuffix("\n")
        self._add(name, arguments)

    def _add(self, name: object, arguments: dict[str, Any]) -> None:
        if not name or not isinstance(name, str):
            raise ValueError("a call has a name")
        # NaN or half a surrogate pair could be neither stored nor sent back: this raises on them.
        json.dumps([name, arguments], allow_nan=False, ensure_ascii=False).encode()
        self._calls.append(ToolCall(f"call_{os.urandom(6).hex()}", name, arguments))

    def _string(self, expected: Collection[str]) -> _Reads[str]:
        """A JSON string: one of those expected or, inside a call tag, any."""
        if self._tagged:
            _require(self._next == '"')
            return str((yield from self._value()))
        return (yield from self._one_of([f'"{word}"' for word in expected]))[1:-1]

    def _value(self) -> _Reads[Any]:
        """Finds where a JSON value ends, and leaves the rest to `json`."""
        source: list[str] = []
        character, depth, in_string, escaped = self._next, 0, False, False
        while in_string or depth or not (character in ",:}<" or character.isspace()):
            if not character:
                raise ValueError("the reply ends inside a value")
            if in_string:
                in_string = escaped or character != '"'
                escaped = not escaped and character == "\\"
            elif character == '"':
                in_string = True
            else:
                depth += (character in "{[") - (character in "}]")
            source.append(character)
            character = yield
        self._next = character
        return _JSON.decode("".join(source))

    def _until(self, end: str) -> _Reads[str]:
        taken: list[str] = []
        ending = list(end)
        while taken[-len(end) :] != ending:
            _require(bool(self._next))
            taken.append(self._next)
            self._next = yield
        return "".join(taken[: -len(end)])

    def _take(self, *words: str) -> _Reads[str]:
        yield from self._peek()
        return (yield from self._one_of(words))

    def _one_of(self, words: Collection[str]) -> _Reads[str]:
        taken = ""
        while self._next and (longer := [w for w in words if w.startswith(taken + self._next)]):
            taken, words = taken + self._next, longer
            self._next = yield
        _require(taken in words)
        return taken

    def _peek(self) -> _Reads[str]:
        while self._next.isspace():
            self._next = yield
        return self._next


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("not a call")


def _as_arguments(value: object) -> dict[str, Any]:
    if isinstance(value, str) and value.strip():
        value = _JSON.decode(value)
    if isinstance(value, dict):
        return value
    _require(value in (None, "", []))
    return {}
