"""Finds the tags that open and close reasoning in streamed Markdown.

A tag inside code, or one that a sentence merely names, is text. Each verdict rests on the text
before the tag and a bounded stretch after it, so it does not depend on where chunks were cut.
"""

import re

_TAGS = ("<think>", "</think>", "<thinking>", "</thinking>")
_TAG_OR_ITS_START = re.compile(r"</?think(?:ing)?>|</?[thinkg]{0,8}\Z", re.IGNORECASE | re.ASCII)
_LOOK_AHEAD = 400
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)")
_NEXT_FENCE = re.compile(r"\n[ \t>]*(?:```|~~~)[`~]*(.*)\n")
_BACKTICKS_OR_QUOTE = re.compile(r'`+|(?<!\\)"')
# What follows a tag that is being talked about.
_NAMED = (
    *(" tag", " token", " marker", " block", " element", " and <", " is a", "和<", " 和 <"),
    *(space + noun for space in ("", " ") for noun in ("标签", "標籤", "标记", "標記")),
)
_CLOSER_NAMED = (*_NAMED, *".,;)，。、；）”」』")


class _Undecided(Exception):
    """The verdict on a tag needs text that has not arrived."""


class TagFinder:
    def __init__(self) -> None:
        self.reasoning = False
        self.held = ""  # starts with what may be a tag
        self.line: list[str] = []  # text with no `<` or newline may be added here, not scanned
        self._closer_may_be_lone = True
        self._fence = ""
        self._start_line()

    def scan(self, text: str, final: bool) -> tuple[str, str | None]:
        """The text up to the first tag and, if there is a tag, the unscanned text after it."""
        text, self.held = self.held + text, ""
        noted = 0
        for tag in _TAG_OR_ITS_START.finditer(text):
            self._note(text[noted : tag.start()])
            noted = tag.start()
            after = text[tag.end() : tag.end() + _LOOK_AHEAD]
            try:
                found = self._is_tag(tag[0].lower(), after, final or len(after) == _LOOK_AHEAD)
            except _Undecided:
                self.held = text[noted:]
                return text[:noted], None
            if found:
                self.reasoning = "/" not in tag[0]
                self._closer_may_be_lone, self._fence = False, ""
                self._start_line()
                return text[:noted], text[tag.end() :]
        self._note(text[noted:])
        return text, None

    def _is_tag(self, tag: str, after: str, complete: bool) -> bool:
        if tag not in _TAGS:
            _wait_if(not complete and any(whole.startswith(tag) for whole in _TAGS))
            return False
        closing = "/" in tag
        if closing != self.reasoning and not (closing and self._closer_may_be_lone):
            return False
        if self._fence:
            return self.reasoning and _fence_was_left_open(after, complete)
        self._catch_up()
        after, newline, _ = after.partition("\n")
        complete = complete or bool(newline)
        if self._span and _closes(self._span, after, complete):
            return False
        if self.reasoning:
            return True
        starts_line = len(self._before) < 4 and not self._before.strip()
        if not closing:
            opens = starts_line and not _starts_with(after, _NAMED, complete)
            self._closer_may_be_lone = False  # a closer would be this one's partner
            return opens
        if self._before == "    " and self._only_indent:
            return False
        if self._quoted and _closes('"', after, complete):
            return False
        if re.search(r"[\w,] \Z", self._before):  # in mid-sentence, unless the line ends here
            _wait_if(not complete and not after.strip())
            return bool(newline) and not after.strip()
        return not _starts_with(after, _CLOSER_NAMED, complete)

    def _note(self, text: str) -> None:
        *ended, rest = text.split("\n")
        for end in ended:
            if fence := _FENCE.match("".join(self.line) + end):
                if not self._fence:
                    self._fence = fence[1]
                elif fence[1].startswith(self._fence) and not fence[2].strip():
                    self._fence = ""
            self._start_line()
        self.line.append(rest)

    def _start_line(self) -> None:
        self.line.clear()
        self._caught_up = 0  # the pieces of the line that the fields below account for
        self._before = ""  # their last characters
        self._only_indent = True
        self._span = ""  # the backticks that opened a code span
        self._quoted = False

    def _catch_up(self) -> None:
        """Tags are rare, so a line is only looked into when it holds one."""
        text = "".join(self.line[self._caught_up :]).replace("\t", "    ")
        self._caught_up = len(self.line)
        self._before = (self._before + text)[-4:]
        self._only_indent = self._only_indent and not text.strip()
        for mark in _BACKTICKS_OR_QUOTE.findall(text):
            if self._span:
                self._span = "" if mark == self._span else self._span
            elif mark == '"':
                self._quoted = not self._quoted
            else:
                self._span = mark


def _wait_if(condition: bool) -> None:
    if condition:
        raise _Undecided


def _closes(mark: str, line: str, complete: bool) -> bool:
    """Whether the rest of the line closes a span or a quote. If not, the mark was a stray."""
    found = mark in _BACKTICKS_OR_QUOTE.findall(line if complete else line.rstrip("`"))
    _wait_if(not found and not complete)
    return found


def _starts_with(text: str, starts: tuple[str, ...], complete: bool) -> bool:
    found = text.startswith(starts)
    _wait_if(not found and not complete and any(start.startswith(text) for start in starts))
    return found


def _fence_was_left_open(after: str, complete: bool) -> bool:
    """Reasoning can break off inside a fence, which must not swallow the answer."""
    fence = _NEXT_FENCE.search(after + "\n" if complete else after)
    _wait_if(not fence and not complete)
    return not fence or bool(fence[1].strip())
