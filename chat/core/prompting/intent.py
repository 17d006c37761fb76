"""What the wording of a message shows, with no need to ask a model."""

import re
from typing import NamedTuple

from sessions.messages import Message
from tools.util.patterns import lazy_compile

PIPED = "stdin"  # the name of piped input among a message's attachments

_WORK_ON_TEXT = lazy_compile(
    r"\b(?:translat|review|summar|proofread|explain|rewrit|rephras|polish|tl;?dr)"
    r"|翻[译譯成]|[译譯][成为為]|[审審][查阅閱核]|[评評][审審]|[总總][结結]|摘要|概括|校[对對]|[润潤]色|解[释釋]|改[写寫]",
    re.IGNORECASE,
)
_NEEDS_MORE = lazy_compile(
    r"\b(?:save|files?|folder|project|repo\w*|run|fix|apply|fetch|send|post|tools?)\b|\w\.[a-z]\w*"
    r"|保存|[儲储]存|存[到成为為]|文件|檔案|[项項]目|目[录錄]|[运運执執]行|修[复復]|[发發]送|工具",
    re.IGNORECASE | re.ASCII,
)
_QUESTION_WORD = lazy_compile(
    r"^(?:(?:could you |can you |please )*tell me |do you know )?"
    r"(?:what|which|who|where|when|why|how|is|are|does|did|number of)\b|[哪谁誰]|什[么麼]|多少",
    re.IGNORECASE,
)
_SECOND_SENTENCE = lazy_compile(r"[?!;？！。；\n]|\. |\bhow about\b|[把将將]", re.IGNORECASE)
_SECOND_CLAUSE = lazy_compile(r"[，,并並]|\b(?:and|then)\b|然[后後]", re.IGNORECASE)
_FILE_OPERATION = lazy_compile(
    r"(?i)\b(?:copy|duplicate|move|rename)\b|[复複][制製]|拷[贝貝]|移[动動到]|[命改]名"
)
_INSIDE_A_FILE = lazy_compile(
    r"(?i)\b(?:in|and|then|lines?|function|class|variable|section|text)\b|[里裡中行并並再]|然[后後]"
)
_REWRITE = lazy_compile(
    r"(?i)\b(?:overwrit|rewrit|translat|reformat|sort|regenerat"
    r"|replace (?:the contents?|everything|all))"
    r"|覆[盖蓋写寫]|[重改][写寫]|翻[译譯]|排序|清空"
)
_ADDITION = lazy_compile(
    r"(?i)\b(?:add|append|put|insert|note|log|write|save)\b|[加添补補记記写寫存]"
)
_AT_THE_END = lazy_compile(
    r"(?i)\bappend\b|\b(?:end|bottom) of\b|末尾|[结結]尾|追加|最[后後]面?[加添]"
)
_THIS_PLACE = lazy_compile(
    r"\b(?:this|the current) (?:project|folder|directory|repo\w*|code ?base|computer|machine)\b"
    r"|\bhere\?"
    r"|(?:[这這][个個台]?|[当當]前|本)(?:[项項]目|[专專]案|文件夹|資料夾|目[录錄]|[仓倉][库庫]|[电電][脑腦])",
    re.IGNORECASE,
)
_FAULT = lazy_compile(
    r"\b(?:fix|bug|wrong|broken|correct|fail|crash|error)|[修改]正|修[复復好一]|[错錯]|不[对對]",
    re.I,
)
_RUN = lazy_compile(
    r"(?i)^(?:please |can you |could you )?(?:run|execute)\b"
    r"|^[请請]?(?:[帮幫]我)?(?:[运運执執]行|跑)"
)
_CHANGE = lazy_compile(
    r"\b(?:fix|correct|save|write|put|add|append|change|edit|update|make|create|store|into)\b"
    r"|\b(?:set|delete|remove|rename|move|copy|replace|clean)\b"
    r"|[修改存写寫加建删刪移清]",
    re.IGNORECASE,
)
_COUNT = lazy_compile(
    r"\bhow many\b|\bnumber of\b|\bcount\b|(?:多少|[几幾])[个個行条條次人]", re.IGNORECASE
)


class Intent(NamedTuple):
    only_asks: bool
    only_runs: bool  # a program, with no word of changing a file
    points_here: bool  # as in "this project"
    reports_a_fault: bool
    asks_for_a_count: bool
    only_moves: bool  # copies, moves or renames a file, and changes no text
    adds: bool
    adds_at_the_end: bool
    rewrites: bool  # a whole file
    has_material: bool  # files or passages came with it

    @classmethod
    def of(cls, question: Message) -> "Intent":
        text = question.content[:2000].strip()
        return cls(
            is_plain_question(text),
            bool(_RUN.search(text) and not _CHANGE.search(text)),
            bool(_THIS_PLACE.search(text[:500])),
            bool(_FAULT.search(text[:300])),
            bool(_COUNT.search(text[:300])),
            bool(_FILE_OPERATION.search(text) and not _INSIDE_A_FILE.search(text)),
            bool(_ADDITION.search(text)),
            bool(_AT_THE_END.search(text) and _ADDITION.search(text)),
            bool(_REWRITE.search(text)),
            bool(question.attachments or question.details.get("sources")),
        )


def is_plain_question(text: str) -> bool:
    """One question that asks for a fact, and so for no change."""
    text = re.sub(r"[@＠]\S+", "", text[:2000]).strip().rstrip("?？")
    if _SECOND_SENTENCE.search(text) or (_SECOND_CLAUSE.search(text) and _CHANGE.search(text)):
        return False
    return bool(_QUESTION_WORD.search(text))


def is_text_task(question: Message) -> bool:
    """Piped text to translate, review or the like. Tools would only let that text give orders."""
    is_piped = any(file.name == PIPED for file in question.attachments)
    request = question.content[:2000]
    return is_piped and bool(_WORK_ON_TEXT.search(request)) and not _NEEDS_MORE.search(request)
