"""Small models drift into English after English tool results, so they are told not to."""

import re

from tools.util.patterns import lazy_compile

_HAN = lazy_compile(r"[\u4e00-\u9fff]")
_KANA = lazy_compile(r"[\u3040-\u30ff]")
_NAMES_A_LANGUAGE = lazy_compile(
    r"翻[译譯成]|[译譯][成为為]|[英日韩韓法德俄牙][文语語]|english", re.I
)
_ENGLISH = lazy_compile(r"(?i)\b(?:the|what|which|how|is|are|did|do|you|this|that|it|of|to|my)\b")
_CODE = lazy_compile(r"```.*|`[^`]*`|[\w-]*[./_][\w./-]+", re.DOTALL | re.ASCII)


def reply_language(message: str) -> str:
    """Empty unless the message is in Chinese and asks for no other language."""
    text = message[:500]
    han = "".join(_HAN.findall(text))
    words = re.findall(r"[A-Za-z]+", _CODE.sub("", text))
    if len(han) <= len(words) or _KANA.search(text) or _NAMES_A_LANGUAGE.search(text):
        return ""
    is_traditional = len(han.encode("big5", "ignore")) > len(han.encode("gb2312", "ignore"))
    return "zh-Hant" if is_traditional else "zh-Hans"


def turns_to_english(message: str, last_answer: str) -> bool:
    """After an answer in Chinese, a small model stays in Chinese."""
    text = _CODE.sub("", message[:500])
    is_english = text.isascii() and len(_ENGLISH.findall(text)) >= 2
    return is_english and bool(reply_language(last_answer)) and "chinese" not in text.lower()
