"""A message as an instruction and the text that it is about, and what kind of work that asks."""

import re

from chat.core.prompting.intent import is_plain_question
from chat.core.sources import own_attachments
from sessions.messages import Attachment, Message

_ENDS = 200  # characters; an instruction stands at the start or the end of a message
_REWRITES = re.compile(
    r"\b(?:translate|proofread|rewrite|rephrase|polish)\b(?!\(|_)"
    r"|翻[译譯成]|[译譯][成为為]|校[对對]|[润潤]色|改[写寫]",
    re.IGNORECASE | re.ASCII,
)
_SUMMARISES = re.compile(
    r"\b(?:summar|tl;?dr|overview|outline|gist|recap|synopsis|abstract\b)"
    r"|[总總][结結]|摘要|概[括述要]|[归歸][纳納]|大[意纲綱]|梗概",
    re.IGNORECASE | re.ASCII,
)
_WHOLE = re.compile(
    r"\b(?:main|key) (?:point|idea|theme|argument|finding|takeaway)|\babout\W*$"
    r"|\b(?:explain|describe)(?: (?:this|it)(?: \w+)?)?\W*$"
    r"|主要[内內]容|要[点點]|主[题題旨]|[讲講说說][了的]?[是些]?什[么麼]",
    re.IGNORECASE | re.ASCII,
)
_REVIEWS = re.compile(r"^(?:please )?review\b|^[请請]?[审審][查阅閱核]", re.IGNORECASE)


def texts_of(question: Message) -> tuple[Attachment, ...]:
    return tuple(file for file in own_attachments(question) if file.kind == "text")


def pasted_text(question: Message) -> str:
    """The longest paste."""
    text = question.typed or question.content
    return max((text[a:b] for a, b in question.details.get("pasted", ())), key=len, default="")


def instruction_of(question: Message) -> str:
    """Less the mentions of its files; or if it has none, less its paste."""
    text, files = question.content, texts_of(question)
    if not files:
        return text.replace(pasted_text(question), "", 1).strip()
    names = {re.sub(r":\d+-\d+$", "", file.name) for file in files}
    for name in sorted(names, key=len, reverse=True):
        path = r"\\? ".join(map(re.escape, name.split(" ")))
        lines = r"(?:(?:[:：]L?|#L)\d+[-–~～]L?\d*)?"
        text = re.sub(f" ?[@＠][\"'“‘「]?{path}[\"'”’」]?{lines}", "", text)
    return text.strip()


def asks_for_rewrite(instruction: str) -> bool:
    """The reply will be about as long as the text."""
    ends = instruction[:_ENDS], instruction[-_ENDS:]
    return any(
        _REWRITES.search(end) and not (_SUMMARISES.search(end) or is_plain_question(end))
        for end in ends
    )


def needs_every_line(instruction: str) -> bool:
    """Neither notes nor passages would do."""
    return asks_for_rewrite(instruction) or bool(_REVIEWS.search(instruction))


def is_about_whole(instruction: str) -> bool:
    text = instruction[: 10 * _ENDS]
    return not text or bool(_SUMMARISES.search(text) or _WHOLE.search(text))
