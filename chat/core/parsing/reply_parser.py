"""Sorts the `content` of one inference into answer, reasoning and tool calls.

This is the fallback for models whose server leaves reasoning tags and calls in the text. What is
not recognised is answer, and any chunking of a reply gives the same result.
"""

from collections.abc import Collection

from chat.core.events import AnswerDelta, AnswerWasReasoning, ReasoningDelta
from chat.core.parsing.reasoning_tags import TagFinder
from chat.core.parsing.text_calls import CallReader
from sessions.messages import ToolCall

Piece = AnswerDelta | ReasoningDelta | AnswerWasReasoning | ToolCall


class ReplyParser:
    def __init__(self, tool_names: Collection[str]) -> None:
        self._tool_names = tool_names
        self._tags = TagFinder()
        self._delta: type[AnswerDelta | ReasoningDelta] = AnswerDelta
        self._blank: list[str] | None = []  # what opens a part, until it has any real text
        self._after_tag = False
        self._calls = CallReader(tool_names) if tool_names else None
        self._call_text: list[str] = []
        self._flowing = False  # nothing is held back

    @property
    def holding_call(self) -> bool:
        """What is held back looks like a call being written."""
        return self._calls is not None and self._calls.likely

    def feed(self, text: str) -> list[Piece]:
        if self._flowing and text and "<" not in text:
            self._tags.seen.append(text)
            return [self._delta(text)]
        return self._parse(text, final=False)

    def ignore_tags(self) -> None:
        """For when the server sends reasoning apart: a tag in the content is then the answer's."""
        self._tags.watching = False

    def finish(self, *, server_sent_calls: bool = False) -> list[Piece]:
        """The end of a whole reply: its calls, or else the text that was held back."""
        self._tags.calls_follow = server_sent_calls
        return self._end(may_call=True)

    def release(self) -> list[Piece]:
        """The end of a broken reply: what was held back is text, never a call."""
        return self._end(may_call=False)

    def _end(self, may_call: bool) -> list[Piece]:
        pieces = self._parse("", final=True)
        while self._calls:  # a closing tag in the held text starts a new watch for calls
            if may_call and (calls := self._calls.finish()):
                self._give_up_on_calls()
                return [*pieces, *calls]
            pieces += self._parse(self._give_up_on_calls(), final=True)
        return pieces

    def _parse(self, text: str, final: bool) -> list[Piece]:
        pieces: list[Piece] = []
        rest: str | None = text
        while rest is not None:
            if self._calls:
                self._call_text.append(rest)
                if self._calls.read(rest):
                    break
                rest = self._give_up_on_calls()
            text, rest = self._tags.scan(rest, final)
            if text := self._trimmed(text):
                pieces.append(self._delta(text))
            if rest is not None:
                pieces += self._pass_tag()
        self._flowing = self._blank is None and not self._tags.held
        return pieces

    def _pass_tag(self) -> list[Piece]:
        reasoning = bool(self._tags.closer)
        lone_closer = self._delta is AnswerDelta and self._blank is None
        self._delta = ReasoningDelta if reasoning else AnswerDelta
        self._blank, self._after_tag = [], True
        if self._tool_names and not reasoning:
            self._calls = CallReader(self._tool_names)
        return [AnswerWasReasoning()] if lone_closer else []

    def _give_up_on_calls(self) -> str:
        text = "".join(self._call_text)
        self._calls, self._call_text = None, []
        return text

    def _trimmed(self, text: str) -> str:
        """Drops the blank lines that open a part, but not the indentation of its first line."""
        if self._blank is None:
            return text
        words = text.lstrip()
        self._blank.append(text[: len(text) - len(words)])
        if not words:
            return ""
        _, newline, indent = "".join(self._blank).rpartition("\n")
        self._blank = None
        return words if self._after_tag and not newline else indent + words
