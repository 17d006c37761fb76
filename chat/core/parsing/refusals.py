"""Recognises a reply in which the model says that it cannot reach what its tools do reach."""

from tools.util.patterns import lazy_compile

MAX_LENGTH = 200  # a refusal shows within these first characters

_OPENERS = (
    *("i'm sorry", "i am sorry", "sorry", "i apologi", "as an ai", "as a text", "unfortunately"),
    *("i can't", "i cannot", "i don't", "i do not", "i'm unable", "i am unable", "i'm not able"),
    *("i'm an ai", "i am an ai", "i'm afraid", "抱歉", "很抱歉", "对不起", "對不起"),
    *("作为", "作為", "我无法", "我無法", "我不能", "我没有", "我沒有"),
)
_REFUSAL = lazy_compile(
    r"(?:\b(?:cannot|can't|unable to|not able to|(?:do not|don't) have (?:the )?(?:cap)?ability to)"
    r" (?:directly )?(?:access|read|open|view|see|run|execute|edit|modify|create|interact|check)"
    r"|\b(?:do not|don't) have (?:direct )?access)"
    r"[^.\n]{0,60}\b(?:files?|folders?|director|computer|system|command|script|project|local)"
    r"|(?:[无無]法|不能|[没沒]有[权權能][限力])(?:直接)?(?:[访訪][问問]|存取|[读讀]取|查看|打[开開]|[执執运運]行|修改|[编編][辑輯])"
    r"[^。\n]{0,20}(?:文件|檔案|目[录錄]|[电電][脑腦]|系[统統]|命令|指令|[项項]目|本地)"
)


def may_be_refusal(start: str) -> bool:
    """Whether a reply that starts so must be held back until more is known."""
    text = _plain(start)
    return len(start) < MAX_LENGTH and any(
        text.startswith(o) or o.startswith(text) for o in _OPENERS
    )


def is_refusal(start: str) -> bool:
    text = _plain(start[:MAX_LENGTH])
    return text.startswith(_OPENERS) and bool(_REFUSAL.search(text))


def _plain(text: str) -> str:
    return text.lstrip().lower().replace("’", "'")
