"""Finds the tags around reasoning in a streamed reply. In doubt a tag is text, so nothing is lost.

An opener counts only at the reply's start. Each verdict rests on the text before the tag and a
bounded stretch after it, so it does not depend on where chunks were cut.
"""

import re

from chat.core.parsing.cursor import word_at
from prompts.verbatim import HIDDEN, without_code
from tools.util.patterns import lazy_compile

MAX_MENTIONS = 50  # of the closer in open reasoning: each verdict reads all the text before it
_LOOK_AHEAD = 400
_HARMONY_STARTS = ("<|channel|>", "<|start|>assistant<|channel|>")
# Those in angle brackets match in any case.
_CLOSERS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|start_thinking|>": "<|end_thinking|>",
    **{f"{start}analysis<|message|>": "<|end|>" for start in _HARMONY_STARTS},
}
# Tokens around the answer itself. They are dropped only from an answer that starts with one.
_FRAME_STARTS = (
    *(f"{start}{name}<|message|>" for start in _HARMONY_STARTS for name in ("final", "commentary")),
    "<|start_response|>",
)
_FRAMES = (*_FRAME_STARTS, "<|end|>", "<|return|>", "<|end_response|>")
_TAGS = {*_CLOSERS, *_CLOSERS.values(), *_FRAMES}
_TAG_START = lazy_compile(r"<(?=[/|tTsScC]|\Z)|\[(?=[/T]|\Z)|◁")
_FIRST_WORD = lazy_compile(r"(?! [a-z]*\Z)\s*\S.", re.DOTALL)
_FENCE = lazy_compile(r"^[ \t>]*(?:```|~~~)[`~]*(.*)\n", re.MULTILINE)
_PAIRED = lazy_compile(r"""\b'\b|(`+|\*\*|["']).*?\1|[(\[{（“「].*?[)\]}）”」]""")
# How a sentence goes on after a tag that it mentions.
_MENTION = lazy_compile(
    r"[.,;:)\]}…，。、；：）”」』]| (?:tag|token|marker|block|element|and|or|is|to|in)s?\b"
)
_CHINESE_MENTION = lazy_compile(
    r" ?(?:[标標][签籤记記志誌]|是[^的]|[和与與]|用[于於来來]|表示|[之以][前后後间間])"
)
# What a model writes before and after the end of its reasoning.
_REASONING_END = lazy_compile(r"""(?:^ {0,3}|[A-Za-z0-9]|[\w)\]"'`”」）][.!?…。！？]+["”]? ?)\Z""")
_ANSWER_START = lazy_compile(r"[ \t\r]*(?:\n|\Z)| ?[A-Z0-9]|[^\s'|/\\]| [^\x00-\u2e7f]")
# Words that announce an example; a line of code, a quote, a table or a list; an open bracket.
_INTRODUCTION = lazy_compile(r"(?:[:：,，是为為]|如下|\b(?:is|as|like|tag|with))\Z")
_INSIDE_MARKUP = lazy_compile(r"^(?: {4}|\t| *[>|]|\W*(?:\w+ )?\d+\. $)|[`'(\[{（]|\*\*")


class TagFinder:
    def __init__(self) -> None:
        self.closer = ""  # the tag that will end the reasoning, while it is open
        self.watching = True  # once false, every tag outside open reasoning is text
        self.calls_follow = False  # the server sent tool calls after this text
        self.seen: list[str] = []  # text that can start no tag may be added here without a scan
        self._mentions = 0
        self._framed = self._begun = False

    def plain_length(self, text: str) -> int:
        """How much of the text comes before anything that may be a tag."""
        start = _TAG_START.search(text)
        return start.start() if start else len(text)

    def take(self, text: str, final: bool) -> tuple[int, bool] | None:
        """Judges what the text starts with: a length to drop, and whether the part changes there.

        None until enough has come.
        """
        start = text[:_LOOK_AHEAD]
        tag = word_at(start.lower() if start[0] == "<" else start, 0, _TAGS, final)
        if not tag:
            return None if tag is None else (0, False)
        if tag in _FRAMES and not self.closer:
            if tag in _FRAME_STARTS and not self._begun:
                self._begun, self._framed = True, not "".join(self.seen).strip()
            return len(tag) * self._framed, False
        if not (self.watching or self.closer):
            return 0, False
        after = text[len(tag) : len(tag) + _LOOK_AHEAD]
        counts = self._counts(tag, after, complete=final or len(after) == _LOOK_AHEAD)
        if counts is None:
            return None
        self._mentions += tag == self.closer
        self.watching = False
        if not counts:
            return 0, False
        self.closer = _CLOSERS.get(tag, "")
        self.seen.clear()
        return len(tag), True

    def _counts(self, tag: str, after: str, complete: bool) -> bool | None:
        """None until enough of the text after the tag has come."""
        if not complete and not _FIRST_WORD.match(after):
            return None
        if self.closer and tag != self.closer:
            return False
        before = "".join(self.seen)
        if self.closer:
            return self._mentions >= MAX_MENTIONS or _ends_reasoning(before, after, complete)
        mentioned = bool(
            _MENTION.match(after) or _CHINESE_MENTION.match(after) or re.match(" [a-z]", after)
        )
        if tag in _CLOSERS:
            return not before.strip() and not mentioned
        is_followed = bool(after.strip()) or self.calls_follow
        return is_followed and not mentioned and _is_lone_closer(before, after)


def _ends_reasoning(before: str, after: str, complete: bool) -> bool | None:
    """Open reasoning ends at its closer, unless that is plainly quoted or mentioned."""
    if len(_FENCE.findall(before)) % 2:  # it may break off in a fence, which then never closes
        fence = _FENCE.search(after + "\n" * complete)
        return bool(fence[1].strip()) if fence else complete or None
    line = before[-_LOOK_AHEAD:].rpartition("\n")[2]
    quoted = after.startswith(tuple("`'\"*")) and after[0] in _PAIRED.sub("", line)
    return not quoted and not (_MENTION.match(after) and not _REASONING_END.search(line))


def _is_lone_closer(before: str, after: str) -> bool:
    """Whether a closer with no opener stands between two sentences, outside quotes and code."""
    paragraph = before[-_LOOK_AHEAD:].rpartition("\n\n")[2]
    line = paragraph.rpartition("\n")[2]
    return bool(
        not re.search('["“「]', _PAIRED.sub("", paragraph.replace("\n", " ")))
        and not (line[-1:].isalnum() and after.lstrip()[:1].islower())
        and _REASONING_END.search(line)
        and _ANSWER_START.match(after)
        and not _INTRODUCTION.search(before.rstrip()[-8:])
        and not _INSIDE_MARKUP.search(_PAIRED.sub("", line))
        and not without_code(f"{before}x").endswith(HIDDEN)
    )
