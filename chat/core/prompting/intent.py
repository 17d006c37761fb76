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
    r"(?:what|which|who|whose|where|when|why|how|is|are|does|did|number of)\b"
    r"|[哪谁誰]|什[么麼]|多少",
    re.IGNORECASE,
)
_SECOND_SENTENCE = lazy_compile(r"[?!;？！。；\n]|\. |\bhow about\b|[把将將]", re.IGNORECASE)
_LEAD_IN = lazy_compile(r"[^_.:,：，\n]{1,40}(?:[:,] |[：，]| [-–—]+ )")
_SENTENCE_END = lazy_compile(r"(?<=[?!？！。])\s*|(?<=\.) +")
_SECOND_CLAUSE = lazy_compile(r"[，,并並]|\b(?:and|then)\b|然[后後]", re.IGNORECASE)
_ASKING = (
    r"what|which|who|whose|where|when|how(?! about)|(?:tell|show|get|give|remind) me|let me know"
    r"|look|see|find|search|check|count|list|read|number of|explain|summari[sz]e"
)
_ASKS = lazy_compile(
    rf"\b(?:{_ASKING})\b|[查找哪谁誰几幾]|告[诉訴]|看看|看一?下|[数數]一|[统統][计計]|列出"
    r"|什[么麼]|怎[么麼]|如何|多少|多[久大长長]|是否|有[没沒]有|\?$",
    re.IGNORECASE,
)
# A clause that opens with any other word may be an order, in a verb that `_CHANGE` lacks.
_OTHER_ORDER = lazy_compile(
    rf"(?:^|[,;:?!] |\. |\b(?:and|then|please|you) )(?!(?:{_ASKING}|and|then|please|pls|thanks?"
    r"|can|could|would|do|does|did|is|are|i|it|we|my|our|the|a|an|in|from|for|to|by|just|hi|hey"
    r"|according|based|going|per|so|on|at|about|with|of|as|any|sorry|oh"
    r"|ok|there|that|this|quick|know|also)\b)[a-z]+ (?!(?:please|pls|is|are|was|were|has|have)\b)",
    re.IGNORECASE,
)
_FILE_NAME = lazy_compile(r"[@＠]\S+|[a-z0-9_/-]*\.[a-z]\w*|\w+_\w+", re.IGNORECASE | re.ASCII)
_FILE_OPERATION = lazy_compile(
    r"(?i)\b(?:copy|duplicate|move|rename|be (?:copied|moved|renamed))\b"
    r"|[复複][制製]|拷[贝貝]|移[动動到]|[命改]名"
    r"|_.{0,60}(?:\bbe (?:called|named) |(?:文件|檔)名.{0,12})_"  # a file's name stands as "_"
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
    r"(?i)\bappend\b|\b(?:the (?:end|bottom)|last line)\b|末尾|[结結]尾|追加|最[后後]"
)
_TO_THE_END = lazy_compile(r"(?i)\b(?:own|new) line\b|\b(?:on|in)?to the (?:end|bottom)\b")
_THIS_PLACE = lazy_compile(
    r"\b(?:this|the current) (?:project|folder|directory|repo\w*|code ?base|computer|machine)\b"
    r"|\bhere(?:[?,]| and\b)|\bin here\b"
    r"|(?<!n't )(?<!not )\b(?:run|execute) (?:it|that|them)\b|(?:[运運执執]行|跑)(?:它|一[下遍次])"
    r"|(?:[这這][个個台份]?|[当當]前|本)(?:[项項]目|[专專]案|文件夹|資料夾|目[录錄]|[仓倉][库庫]|[电電][脑腦])",
    re.IGNORECASE,
)
_THAT_FILE = lazy_compile(
    r"(?i)\b(?:that|the same) (?:file|script)\b|[这這那][个個份](?:文件|檔案|[脚腳]本|代[码碼])"
)
_NEW_FILE = lazy_compile(
    r"(?i:\b(?:create|make|save|put|store|into)\b|[创創新]建|建立|存|[写寫][到进進入])[^.。]{0,80}"
    r"(?:\.(?:txt|md|csv|json|ya?ml|toml|ini|py|sh|html|log|conf|\w+ignore)(?![a-z])"
    r"|\bfile (?:call|nam)ed\b)"
)
_FAULT = lazy_compile(
    r"\b(?:fix|bug|wrong|broken|correct|fail|crash|error)|[修改]正|修[复復好一]|[错錯]|不[对對]",
    re.I,
)
_RUN = lazy_compile(
    r"(?i)(?:^|[,.;] |\b(?:please|you|and|then|just|now|when i|if i) )(?:run|execute)\b(?! me\b)"
    r"|\b(?:does|will) \S+\.\w+ (?:print|output)\b"
    r"|(?:^|[，。请請我你烦煩]|\.[a-z]+ ?)(?:[运運执執]行|跑(?!步))"
)
_HOW_TO = lazy_compile(r"(?i)\bhow (?:do|to|can|should|would)\b|怎[么麼样樣]|如何")
_REPLACING = (
    r"\b(?:fix|correct|change|edit|update|set|delete|remove|rename|move|replace|clean|clear|switch"
    r"|bump|swap|drop|sort|turn|mark|increase|raise|lower|reduce|enable|disable|instead)\b"
    r"|[修改删刪移换換]|清[空理除掉]|去掉|[设設调調][为為成到]|排序"
)
_REPLACEMENT = lazy_compile(_REPLACING, re.IGNORECASE)
_CHANGE = lazy_compile(
    rf"{_REPLACING}|\b(?:save|write|put|add|append|insert|make|create|store|into|copy)\b"
    r"|\bbe (?:renamed|moved|copied|changed|set) to\b|\bbe \w+ed\b.{0,60}\bplease\b"
    r"|[把将將添补補]|(?<![库庫内內])存(?!在)|[写寫](?![的了着著])|(?<![参參])加|建(?![议議])"
    r"|生成|合[并併]|[复複][制製]|拷[贝貝]|命名|[备備]份[一到]|[转轉]成",
    re.IGNORECASE,
)
_REMOVAL = lazy_compile(
    r"(?i)\b(?:erase|strike|scratch|scrap|strip|cut|trim|ditch|lose|wipe|omit|uncomment|rid|off"
    r"|empty|no longer|any ?more)\b|\b(?:take|cross|leave)\b.{0,60}\bout\b|[掉除]|不要"
)
_ABOUT_FILES = lazy_compile(
    r"\b(?:files?|folders?|director\w+|list|large\w*|big\w*|small\w*|size|space|what.{1,3} in)\b"
    r"|文件|檔案|目[录錄]|最[大小]|空[间間]|有什[么麼]|有哪些",
    re.IGNORECASE,
)
_ABOUT_MACHINE = lazy_compile(
    r"(?i)\b(?:disk|space|storage|free|full|tasks?|jobs?|running|background|status|system)\b"
    r"|[磁硬][盘盤碟]|空[间間]|任[务務]|[后後][台臺]|[状狀][态態]|系[统統]|[运運执執]行"
)
_THE_WEB = lazy_compile(
    r"(?i)\b(?:search|look|check|find)\b.{0,60}\b(?:the (?:web|internet)|online)"
    r"(?: (?:for|and|about|if)\b|[,:.?]|$)|\bgoogle (?:it|for)\b"
    r"|(?:[上联聯][网網]|[网網][上路])(?:[帮幫]我)?[搜查找]|百度一下"
)
_RECENT = lazy_compile(
    r"(?i)\b(?:latest|newest|current(?:ly)?|recent(?:ly)?|today|tonight|tomorrow|yesterday|news"
    r"|weather|price|exchange rate|right now|(?:this|last|next) (?:week|month|year)|20[2-9]\d)\b"
    r"|^(?:please )?(?:search|look up)\b|最[新近]|[今明昨][天年日]|目前"
    r"|新[闻聞]|天[气氣]|[价價]格|[汇匯]率|搜"
)
_COUNT = lazy_compile(
    r"\bhow many\b|\bnumber of\b|\bcount\b|(?:多少|[几幾])[个個行条條次人]", re.IGNORECASE
)


class Intent(NamedTuple):
    only_asks: bool
    only_runs: bool  # a program, with no word of changing a file
    may_change: bool  # it has a word of change, or gives some order
    names_a_change: bool  # or a fault
    may_remove: bool  # it has such a word, or one of removing
    points_here: bool  # as in "this project"
    reports_a_fault: bool
    asks_for_a_count: bool
    is_about_files: bool  # their names and sizes, which a listing gives
    is_about_machine: bool
    searches_the_web: bool  # in so many words
    needs_news: bool  # it asks for what a model cannot have learnt
    only_moves: bool  # copies, moves or renames a file, and changes no text
    adds: bool
    only_adds: bool
    adds_at_the_end: bool
    rewrites: bool  # a whole file
    has_material: bool  # files or passages came with it
    has_text: bool  # those, or a paste

    @classmethod
    def of(cls, question: Message) -> "Intent":
        text = question.content[:2000].strip()
        words = _FILE_NAME.sub("_", text)  # "update.sh" asks for no update
        adds = bool(_ADDITION.search(words) or _TO_THE_END.search(words))
        changes = bool(_CHANGE.search(words))
        only_adds = adds and not _REPLACEMENT.search(words)
        runs = bool(_RUN.search(text) and not (changes or _HOW_TO.search(words)))
        # The words of a plain question, as in "Which port is set?", ask for no change.
        sentences = _SENTENCE_END.split(_without_lead_in(words))
        rest = " ".join(each for each in sentences if not is_plain_question(each))
        orders_a_change, has_fault = bool(_CHANGE.search(rest)), bool(_FAULT.search(words))
        may_change = orders_a_change or bool(_OTHER_ORDER.search(rest))
        has_asking_word = bool(_ASKS.search(words))
        asks = is_plain_question(text) or (has_asking_word and not may_change)
        is_new_file = _NEW_FILE.search(text[:500]) and not (asks or _HOW_TO.search(words))
        moves = bool(_FILE_OPERATION.search(words) and not _INSIDE_A_FILE.search(words))
        names_a_change = orders_a_change or adds or has_fault
        has_material = bool(question.attachments or question.details.get("sources"))
        has_text = has_material or "pasted" in question.details
        return cls(
            only_asks=asks and not runs,
            may_change=may_change or moves or has_fault,
            names_a_change=names_a_change,
            may_remove=names_a_change or bool(_REMOVAL.search(words)),
            only_runs=runs,
            points_here=bool(
                _THIS_PLACE.search(text[:500])
                or is_new_file
                or (_THAT_FILE.search(text[:500]) and not has_text)
            ),
            reports_a_fault=bool(_FAULT.search(text[:300])),
            asks_for_a_count=bool(_COUNT.search(text[:300])),
            is_about_files=bool(_ABOUT_FILES.search(_THIS_PLACE.sub("_", text))),
            is_about_machine=bool(_ABOUT_MACHINE.search(words)),
            searches_the_web=bool(_THE_WEB.search(text[:300])),
            needs_news=bool(_RECENT.search(text[:300]) and (has_asking_word or "搜" in words)),
            only_moves=moves,
            adds=adds,
            only_adds=only_adds,
            adds_at_the_end=only_adds and bool(_AT_THE_END.search(words)),
            rewrites=bool(_REWRITE.search(words)),
            has_material=has_material,
            has_text=has_text,
        )


def _without_lead_in(words: str) -> str:
    """Less a label such as "Homework help:" before a question, whose first word is no order."""
    lead = _LEAD_IN.match(words)
    is_label = lead and not _CHANGE.search(lead[0]) and is_plain_question(words[lead.end() :])
    return words[lead.end() :] if lead and is_label else words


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
