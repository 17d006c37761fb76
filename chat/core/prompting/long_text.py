"""A message as an instruction and the text that it is about, and what kind of work that asks."""

import re
from typing import NamedTuple

from chat.core.prompting.intent import is_plain_question
from chat.core.sources import own_attachments
from sessions.messages import Attachment, Message
from tools.util.patterns import lazy_compile

_ENDS = 200  # characters; an instruction stands at the start or the end of a message
_REWRITES = lazy_compile(
    r"\b(?:translate|proofread|rewrite|rephrase|polish)\b(?!\(|_)"
    r"|翻[译譯成]|[译譯][成为為]|校[对對]|[润潤]色|改[写寫]",
    re.IGNORECASE | re.ASCII,
)
_SUMMARISES = lazy_compile(
    r"\b(?:summar|tl;?dr|overview|outline|gist|recap|synopsis|abstract\b)"
    r"|[总總][结結]|摘要|概[括述要]|[归歸][纳納]|大[意纲綱]|梗概",
    re.IGNORECASE | re.ASCII,
)
_WHOLE = lazy_compile(
    r"\b(?:main|key) (?:point|idea|theme|argument|finding|takeaway)|\babout\W*$"
    r"|\b(?:explain|describe)(?: (?:this|it)(?: \w+)?)?\W*$"
    r"|主要[内內]容|要[点點]|主[题題旨]|[讲講说說][了的]?[是些]?什[么麼]",
    re.IGNORECASE | re.ASCII,
)
_REVIEWS = lazy_compile(r"^(?:please )?review\b|^[请請]?[审審][查阅閱核]", re.IGNORECASE)
_CORRECTS = lazy_compile(
    r"\b(?:translat(?:or|ion|ing)|proof-?read|copy-?edit|paraphrase|reword|locali[sz]e|simplify)"
    r"|\b(?:fix|correct|improve|remove)\b.{0,30}\b(?:typo|spelling|grammar|punctuation|wording|style)"
    r"|^(?:in)?to \w+ ?\w*\W*$|\b(?:convert|put|turn)\b.{0,20}\bto (?:\w+ )?(?:chinese|english)"
    r"|[中英日][译譯][中英日]|[汉漢]化|重[写寫]|[转轉改换換][成为為]?(?:[中英日]文|[简簡繁][体體])"
    r"|(?:[改纠糾]|修正).{0,8}(?:[错錯][别別]?字|[语語]法|病句)|(?:[错錯][别別]?字|病句).{0,4}改",
    re.IGNORECASE | re.ASCII,
)
_CLAUSE_END = lazy_compile(
    r"[,.;:!?\n，。；：！？（(]|\b(?:and|but|then)\b|(?=\b(?:without|except|keeping|leaving)\b)|[并並但]",
    re.IGNORECASE | re.ASCII,
)
_FORBIDS = lazy_compile(
    r"\b(?:not?|never|without|except|keep\w*|leav\w+|preserv\w+|skip|ignore|unchanged)\b|n['’]t\b"
    r"|不|(?<![错錯])[别別]|勿|[无無]需|保[留持]|除[了外]|原[样樣]|跳[过過]",
    re.IGNORECASE | re.ASCII,
)
_REPORTS = lazy_compile(
    r"^\s*(?:(?:please|only|just|briefly|also) )*"
    r"(?:explain|review|summari[sz]e|list|point out|suggest|describe|extract|tell|report)\b"
    r"|解[释釋]|[讲講]解|[审審][查阅閱核]|[总總][结結]|概[括述]|[列指]出|提取",
    re.IGNORECASE | re.ASCII,
)
_PORTS = lazy_compile(
    r"(?:\b(?:in|into|to) |[成为為用] ?)(?:python|rust|go|java|[tj]s|(?:type|java)script|c|ruby|php"
    r"|kotlin|swift|bash|sql|json|yaml|html|latex)\b(?! (?:doc|tutorial|term))",
    re.IGNORECASE | re.ASCII,
)
_NAMES_CODE = lazy_compile(
    r"\b(?:comments|docstrings|front ?matter|code (?:blocks?|too|samples?|examples?))\b"
    r"|\b(?:the|this|its|including) code\b(?! (?:of|review|style))|[注註][释釋解]|代[码碼]|程式碼",
    re.IGNORECASE | re.ASCII,
)
_RESHAPES = lazy_compile(
    r"\b(?:short(?:er|en)|concise|brief|condense|simplify|longer|expand|half|\d+ words|bullet)"
    r"|\b(?:as|into|add) (?:an? |one )?(?:list|table|outline|heading|poem|paragraph|summary)"
    r"|精[简簡]|[简簡][短洁潔化]|[缩縮扩擴][写寫短]|字以[内內]|[成为為](?:列表|表格|要[点點]|摘要)",
    re.IGNORECASE | re.ASCII,
)
_TRANSLATES = lazy_compile(
    r"(?i)\btranslat|翻[译譯成]|[译譯][成为為中英]|[汉漢]化|^(?:in)?to \w+\W*$"
)
_TARGET = lazy_compile(
    r"(?:\b(?:in|into|to) (?:\w+ )?|[成为為到译譯] ?)"
    r"(?:(?P<zh>chinese|mandarin|中(?!的)|[汉漢简簡繁])|(?P<en>english|英))",
    re.IGNORECASE | re.ASCII,
)


class Transform(NamedTuple):
    skips_code: bool = False  # fenced code and front matter are none of its business
    keeps_shape: bool = False  # the result has the text's headings, paragraphs and size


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


def transform_of(instruction: str, role: str = "") -> Transform:
    """For work in parts. `role` is a system prompt of the user's own."""
    text = instruction[: 2 * _ENDS]  # a glossary may follow
    # "Leave the code alone" and "do not explain" ask for nothing.
    wanted = [clause for clause in _CLAUSE_END.split(text) if not _FORBIDS.search(clause)]

    def asks(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, wanted))

    orders = text, instruction[-_ENDS:], role[:_ENDS]
    is_transform = any(_REWRITES.search(each) or _CORRECTS.search(each) for each in orders)
    if not is_transform or is_plain_question(text) or asks(_REPORTS) or asks(_PORTS):
        return Transform()
    return Transform(not asks(_NAMES_CODE), not asks(_RESHAPES))


def target_language(instruction: str, role: str = "") -> str:
    """Of a translation: "zh", "en", or "other" if it is neither or unsaid. Else empty."""
    text = f"{instruction[: 2 * _ENDS]}\n{role[:_ENDS]}".strip()
    if not _TRANSLATES.search(text):
        return ""
    named = {found.lastgroup for found in _TARGET.finditer(text)}
    return str(named.pop()) if len(named) == 1 else "other"
