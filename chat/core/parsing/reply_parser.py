"""Sorts the `content` of one inference into answer, reasoning and tool calls.

This is the fallback for models whose server leaves reasoning tags and calls in the text. What is
not recognised is answer, and any chunking of a reply gives the same result.
"""

import re
from collections.abc import Collection

from chat.core.events import AnswerDelta, AnswerWasReasoning, ReasoningDelta
from chat.core.parsing.reasoning_tags import TagFinder
from chat.core.parsing.text_calls import CallFinder
from sessions.messages import ToolCall

Piece = AnswerDelta | ReasoningDelta | AnswerWasReasoning | ToolCall

_SPECIAL = re.compile(r"[<\[{`~◁]")  # what a tag or a call can start with
_STEP = 1024  # a long chunk is read in steps, since each mark copies the text after it


class ReplyParser:
    def __init__(self, tool_names: Collection[str], withhold_unreadable: bool = False) -> None:
        # With `withhold_unreadable`, a reply that opens with a call marker and cannot be read is
        # not emitted: `finish` leaves it here, for the caller to retry or show.
        self.unreadable_text = ""
        self._tool_names, self._withhold = tool_names, withhold_unreadable
        self._tags = TagFinder()
        self._calls = CallFinder(tool_names, withhold_unreadable)
        self._delta: type[AnswerDelta | ReasoningDelta] = AnswerDelta
        self._held = ""  # starts with what may be a tag
        self._blank: list[str] | None = []  # what opens a part, until it has any real text
        self._after_tag = False
        self._flowing = False  # nothing is held back

    @property
    def holding_call(self) -> bool:
        """What is held back looks like a call being written."""
        return self._calls.likely

    @property
    def unreadable_call(self) -> bool:
        return bool(self.unreadable_text)

    def feed(self, text: str) -> list[Piece]:
        if self._flowing and text and not _SPECIAL.search(text):
            self._tags.seen.append(text)
            self._calls.prose.unread.append(text)
            return [self._delta(text)]
        pieces = []
        for start in range(0, len(text), _STEP):
            pieces += self._parse(text[start : start + _STEP], final=False)
        return pieces

    def ignore_tags(self) -> None:
        """For when the server sends reasoning apart: a tag in the content is then the answer's."""
        self._tags.watching = False

    def finish(self, *, server_sent_calls: bool = False) -> list[Piece]:
        """The end of a whole reply: the text that was held back, and its calls."""
        self._tags.calls_follow = server_sent_calls
        pieces = self._parse("", final=True) + self._deltas(self._calls.feed("", final=True))
        if calls := self._calls.calls:
            self._calls.give_up()
            return [*pieces, *calls]
        if not server_sent_calls:
            self.unreadable_text += self._calls.take_unreadable()
        return pieces + self._deltas(self._calls.give_up())

    def release(self) -> list[Piece]:
        """The end of a broken reply: what was held back is text, never a call."""
        return self._parse("", final=True) + self._deltas(self._calls.give_up())

    def _parse(self, text: str, final: bool) -> list[Piece]:
        pieces: list[Piece] = []
        shown: list[str] = []
        text, self._held = self._held + text, ""
        while text:
            length = self._tags.plain_length(text)
            if not length and not self._calls.in_value:
                if (verdict := self._tags.take(text, final)) is None:
                    self._held = text
                    break
                dropped, changes_part = verdict
                if changes_part:
                    pieces += self._deltas("".join(shown) + self._calls.give_up())
                    pieces += self._change_part()
                    shown = []
                if dropped:
                    text = text[dropped:]
                    continue
            plain, text = text[: length or 1], text[length or 1 :]
            self._tags.seen.append(plain)
            shown.append(self._calls.feed(self._trimmed(plain)))
        self._flowing = self._blank is None and not self._held and not self._calls.holding
        return pieces + self._deltas("".join(shown))

    def _change_part(self) -> list[Piece]:
        reasoning = bool(self._tags.closer)
        lone_closer = self._delta is AnswerDelta and self._blank is None
        self._delta = ReasoningDelta if reasoning else AnswerDelta
        self._blank, self._after_tag = [], True
        self._calls = CallFinder(() if reasoning else self._tool_names, self._withhold)
        return [AnswerWasReasoning()] if lone_closer else []

    def _deltas(self, text: str) -> list[Piece]:
        return [self._delta(text)] if text else []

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
