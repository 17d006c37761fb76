"""What the answer so far says about a call that would start next: is it meant, or only shown?"""

import re

from prompts.verbatim import HIDDEN, without_code
from tools.util.patterns import lazy_compile

_KEPT = 400  # characters of context, so that each question costs the same
_FENCE = lazy_compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)")
_QUOTED_LINE = lazy_compile(r" {4}|\t| *[>|]")
_SENTENCE_END = lazy_compile(r"[.!?]\s|[。！？\n]")
_SENTENCE_GOES_ON = lazy_compile(r" *[a-z,，\u4e00-\u9fff]")
_EXAMPLE = lazy_compile(
    r"\b(?:examples?|for instance|such as|(?:like|like this|so)(?=\W*\Z)|format|syntax|would|how to"
    r"|you (?:can|could|may)|never|(?:do not|don't) (?:run|call|use)|says|contains|reads)\b"
    r"|例如|比如|[示范範举舉]例|例子|格式|[写寫][法成着著]|像[这這][样樣]|不要|[你您]可以",
    re.IGNORECASE,
)
_INTENT = lazy_compile(
    r"\b(?:let me|let['’]s|I['’]ll|I will|I need to|I(?:['’]m| am) going to)\b"
    r"(?! (?:show|explain|illustrate|demonstrate|give|not|never)\b)"
    r"|(?:[让讓]我|我(?:[来來将將先会會要]|需要|[现現]在|[马馬]上))(?!.{0,4}(?:示|解[释釋]|[举舉]))",
    re.IGNORECASE,
)


class Prose:
    def __init__(self) -> None:
        self.unread: list[str] = []  # shown text is added here, and read only when it matters
        self._tail = self._line_start = self._fence = ""
        self._braces = 0

    @property
    def last(self) -> str:
        """The last character shown."""
        self._catch_up()
        return self._tail[-1:]

    def allows(self, character: str) -> bool:
        """Whether a call can start here with this character: not in code, nor in a quotation."""
        self._catch_up()
        if self._fence or _QUOTED_LINE.match(self._line_start):
            return False
        line = self._tail.rpartition("\n")[2]
        if character in "`~":
            return not line.strip()
        if character == "{" and not self.allows_unmarked():
            return False
        return not (
            line.endswith(tuple("\"'“「(（"))
            or ("`" in line and without_code(f"{line}x").endswith(HIDDEN))
        )

    def allows_unmarked(self) -> bool:
        """Bare JSON or Python is a call only between sentences, and outside other data."""
        line = self._tail.rpartition("\n")[2].rstrip()
        return not self._braces and (not line or line[-1] in ".:!。：！")

    def runs_on_into(self, text: str) -> bool:
        """Whether the text carries on a sentence that is under way."""
        return not self.allows_unmarked() and bool(_SENTENCE_GOES_ON.match(text))

    def announces_call(self) -> bool:
        return bool(_INTENT.search(self._last_sentence()))

    def announces_example(self) -> bool:
        leads_in = not self._tail.rstrip().endswith(tuple(".!?。！？"))
        sentence = self._last_sentence()
        return leads_in and bool(_EXAMPLE.search(sentence)) and not _INTENT.search(sentence)

    def _last_sentence(self) -> str:
        return _SENTENCE_END.split(self._tail.rstrip().rstrip("。！"))[-1]

    def _catch_up(self) -> None:
        text = "".join(self.unread)
        self.unread.clear()
        self._tail = (self._tail + text)[-_KEPT:]
        for number, part in enumerate(text.split("\n")):
            if number:
                self._end_line()
            self._line_start = (self._line_start + part)[:_KEPT]
            if not self._fence:
                self._braces += part.count("{") - part.count("}")

    def _end_line(self) -> None:
        if fence := _FENCE.match(self._line_start):
            if not self._fence:
                self._fence = fence[1]
            elif fence[1].startswith(self._fence) and not fence[2].strip():
                self._fence = ""
        if not self._line_start.strip():
            self._braces = 0
        self._line_start = ""
