"""Takes tool calls that are written as text out of a streamed answer, and lets the rest through."""

from collections.abc import Collection

from chat.core.parsing.call_forms import CALL_FENCES, OPENERS
from chat.core.parsing.call_reader import CallReader
from chat.core.parsing.prose import Prose
from sessions.messages import ToolCall
from tools.util.patterns import lazy_compile

_CALL_START = lazy_compile(r"[<\[{`~]")
_ABOUT_THE_MARKER = lazy_compile(r"\s*\S+?[>\]](?: [a-z]+ [a-z`]| ?[\u4e00-\u9fff])")


class CallFinder:
    def __init__(self, tool_names: Collection[str], withhold_unreadable: bool) -> None:
        self.calls: list[ToolCall] = []
        self.prose = Prose()
        self._tool_names, self._withhold = tool_names, withhold_unreadable
        self._watching = bool(tool_names)
        self._reader = CallReader(tool_names) if tool_names else None
        self._taken: list[str] = []  # the source of `calls`
        self._unreadable: list[str] = []

    @property
    def holding(self) -> bool:
        return bool(self._reader or self._unreadable)

    @property
    def likely(self) -> bool:
        reader = self._reader
        return bool(self._unreadable or (reader and (reader.marked or reader.named)))

    @property
    def in_value(self) -> bool:
        return bool(self._reader and self._reader.cursor.in_value)

    def feed(self, text: str, final: bool = False) -> str:
        """The text that can be shown now."""
        shown: list[str] = []
        while text or (final and self._reader):
            if self._unreadable:
                self._unreadable.append(text)
                break
            if reader := self._reader:
                if reader.read(text, final):
                    break
                self._reader = None
                passed, text = self._settle(reader)
            elif self._watching and (start := _CALL_START.search(text)):
                if start.start():
                    passed, text = text[: start.start()], text[start.start() :]
                elif self.prose.allows(text[0]):
                    self._reader = CallReader(self._tool_names)
                    continue
                else:
                    passed, text = text[0], text[1:]
            else:
                passed, text = text, ""
            shown.append(passed)
            self.prose.unread.append(passed)
        return "".join(shown)

    def take_unreadable(self) -> str:
        """The reply, if it opened with a call marker and was withheld."""
        text = "".join(self._unreadable)
        if _ABOUT_THE_MARKER.match(text):
            return ""
        self._unreadable = []
        return text

    def give_up(self) -> str:
        """All that was kept back, as text. A call thus follows any prose that came after it."""
        held = self._reader.cursor.source() if self._reader else ""
        text = "".join([*self._taken, *self._unreadable, held])
        self.calls, self._taken, self._unreadable, self._reader = [], [], [], None
        return text

    def _settle(self, reader: CallReader) -> tuple[str, str]:
        """Splits what a spent reader holds into text to show and text to scan again."""
        source = reader.cursor.source()
        rest = source[reader.end :]
        if reader.calls and self._is_meant(reader, rest):
            self.calls += reader.calls
            words = rest if self.prose.last.strip() else rest.lstrip()
            self._taken.append(source[: len(source) - len(words)])
            return "", words
        if reader.calls:
            return source[: reader.end], rest
        opens = not self.prose.last and not self.calls
        if opens and self._withhold and _is_marked(reader, source):
            self._unreadable.append(source)
            return "", ""
        if reader.named:  # no telling where a broken call ends, and its values may quote others
            self._watching = False
            return source, ""
        passed = max(reader.cursor.position, 1)
        return source[:passed], source[passed:]

    def _is_meant(self, reader: CallReader, rest: str) -> bool:
        prose = self.prose
        if prose.announces_example() or prose.runs_on_into(rest):
            return False
        if reader.fence and reader.fence not in CALL_FENCES:
            return not rest and (not prose.last or prose.announces_call())
        return reader.marked or prose.allows_unmarked()


def _is_marked(reader: CallReader, source: str) -> bool:
    return source.lstrip().startswith(OPENERS) or (reader.fence in CALL_FENCES and reader.named)
