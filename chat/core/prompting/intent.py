"""What the wording of a message shows for certain, with no need to ask a model."""

import re

from sessions.messages import Message

PIPED = "stdin"  # the name of piped input among a message's attachments

_WORK_ON_TEXT = re.compile(
    r"\b(?:translat|review|summar|proofread|explain|rewrit|rephras|polish|tl;?dr)"
    r"|翻[译譯成]|[译譯][成为為]|[审審][查阅閱核]|[评評][审審]|[总總][结結]|摘要|概括|校[对對]|[润潤]色|解[释釋]|改[写寫]",
    re.IGNORECASE,
)
_NEEDS_MORE = re.compile(
    r"\b(?:save|files?|folder|project|repo\w*|run|fix|apply|fetch|send|post|tools?)\b|\w\.[a-z]\w*"
    r"|保存|[儲储]存|存[到成为為]|文件|檔案|[项項]目|目[录錄]|[运運执執]行|修[复復]|[发發]送|工具",
    re.IGNORECASE | re.ASCII,
)
_QUESTION_WORD = re.compile(
    r"^(?:what|which|who|where|when|why|how|is|are|does|did)\b|[哪谁誰]|什[么麼]|多少",
    re.IGNORECASE,
)
_SECOND_CLAUSE = re.compile(
    r"[?!;？！。；，,\n]|\. |\b(?:and|then|about)\b|[并並把将將]|然[后後]", re.I
)
_THIS_PLACE = re.compile(
    r"\b(?:this|the current) (?:project|folder|directory|repo\w*|code ?base|computer|machine)\b"
    r"|\bhere\?"
    r"|(?:[这這][个個台]?|[当當]前|本)(?:[项項]目|[专專]案|文件夹|資料夾|目[录錄]|[仓倉][库庫]|[电電][脑腦])",
    re.IGNORECASE,
)
_FAULT = re.compile(
    r"\b(?:fix|bug|wrong|broken|correct|fail|crash|error)|[修改]正|修[复復好一]|[错錯]|不[对對]",
    re.I,
)
_RUN = re.compile(
    r"(?i)^(?:please |can you |could you )?(?:run|execute)\b|^[请請]?(?:[帮幫]我)?(?:[运運执執]行|跑)"
)
_CHANGE = re.compile(
    r"(?i)\b(?:fix|correct|save|write|put|add|append|change|edit|update|make|create|store|into)\b|[修改存写寫加建删刪]"
)


def only_runs(text: str) -> bool:
    """A request to run something, with no word of changing a file."""
    return bool(_RUN.search(text.strip())) and not _CHANGE.search(text[:2000])


def reports_a_fault(text: str) -> bool:
    return bool(_FAULT.search(text[:500]))


def asks_for_a_count(text: str) -> bool:
    return bool(re.search(r"(?i)\bhow many\b|\bcount\b|(?:多少|[几幾])[个個行条條次]", text[:500]))


def points_here(text: str) -> bool:
    return bool(_THIS_PLACE.search(text[:500]))


def is_plain_question(text: str) -> bool:
    """One question that asks for a fact, and so for no change."""
    text = re.sub(r"[@＠]\S+", "", text[:2000]).strip().rstrip("?？")
    return bool(_QUESTION_WORD.search(text)) and not _SECOND_CLAUSE.search(text)


def is_text_task(question: Message) -> bool:
    """Piped text to translate, review or the like. Tools would only let that text give orders."""
    is_piped = any(file.name == PIPED for file in question.attachments)
    request = question.content[:2000]
    return is_piped and bool(_WORK_ON_TEXT.search(request)) and not _NEEDS_MORE.search(request)
