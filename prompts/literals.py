"""Tells from the words around a typo whether it is meant as typed: a name, a value or a topic."""

import re

_CONTEXT = 80  # characters on each side
_CLAUSE_END = re.compile(r"[\n;!?，。；！？]|\.(?: |\Z)")

# What a name can belong to, and what can be given a value.
_THINGS = (
    "(?:folder|dir|directory|file|branch|tag|repo|project|package|module|class|function|method"
    "|variable|var|field|column|table|flag|option|parameter|command|script|user|account|channel"
    "|label|word|string|term|text|token|key|keyword|pattern|typo|identifier|symbol|alias|host)"
)
_VALUES = (
    r"(?:\w*(?:name|word|phrase|code)|pin|pwd|secret|token|key|id|ssid|login|handle|title|value"
    "|answer|env|channel|branch|label|tag|prefix|suffix|subject|message|query|string|spelling|alias)"
)
_THINGS_ZH = (
    "(?:文件[夹夾]?|[资資]料[夹夾]|[档檔]案|目[录錄]|分支"
    "|[变變][量数數]|函[数數式]|字段|欄位|[标標][签籤]|表)"
)
_LINKS = "(?:and|or|but|then|so|to|in|into|on|at|as|for|from|with|by|under|inside|across)"
_LIST = r"(?:[^\s,]+(?:,|,? and|,? or) )*"
_WORDS = rf"(?:(?!{_LINKS} )[^\s,]+ ){{0,3}}"


def _any_of(*patterns: str) -> str:
    """Not compiled here: that would add 10 ms to each launch, and most messages have no typo."""
    return "(?a)" + "|".join(patterns)


# The next few words are a name or a value, whatever follows them.
_INTRODUCES = _any_of(
    r"(?:(?<!\bi )(?<!\bwe )(?<!\byou )(?<!he )(?<!they )\b(?:called|named|titled|labell?ed)"
    r"|\b(?:search(?:ing|es)?|grep|scan)(?: \S+){0,4} for|\b(?:spelled|spelt|saying|matching)"
    r"|\b(?:occurrences?|instances?|mentions?|uses) of|\b(?:name|call) (?:it|them|him|her)"
    rf"|\b(?:password|passphrase|with the {_VALUES})(?: is| to)?):? {_LIST}{_WORDS}\Z",
    r"\b(?:the (?:word|string|term|keyword)|spell|misspelling|containing|contains?) \Z",
    r"(?:叫[做作]?|[名称稱][为為叫]|命名成?|[起取]名|搜[索寻尋]?|查找|[寻尋]找|[检檢]索|包含|含有"
    r"|[里裡中]有|提到|[写寫][着著]|找[找出]?|[输輸]入"
    r"|[设設改换換写寫][置定]?[成为為]了?|什[么麼]是|[单單][词詞]|字符?串|[关關][键鍵][词詞字]"
    r"|(?:密[码碼]|口令|暗[号號]|名[字称稱]?|[标標][题題签籤]|[昵暱][称稱]|[账帳][号號]|答案|值|[词詞])"
    r"(?:[就也都]?[是为為用填：:]|\Z))(?:一?下|所有的?)?[\s：:]*(?:[^\s、和或]{1,6}[、和或]\s*)*\Z",
)
# A word with no more of its phrase after it is a name or a value after these.
_TAKES_A_NAME = _any_of(
    rf"\b(?:{_THINGS}|{_VALUES})(?:e?s)?:? {_LIST}\Z",
    r"\b(?:find|locate|count|match|search|look(?:ing)? (?:for|up)|highlight|replace|rename|change"
    r"|delete|remove|add|create|open|call|run|import|install|define|use|print|type|enter|say|echo"
    r"|write|append|insert|translate|whether|if"
    r"|(?:where|why|what|who)(?:'s| is| does)|(?:start|end|begin)\w* with"
    r"|checkout|swap|(?:title|label|tag|name) the \w+|every|each|all"
    rf"|says?|reads?|mentions?|output|returns?|prints?)(?: for)?:? {_LIST}\Z",
    rf"\b(?:{_VALUES}|{_THINGS}s?(?= (?:to|with|as)))\b.*"
    rf"(?: (?:is|are|was|be|to|as|with)|'s|:) {_LIST}\Z",
    rf"\b(?:set|change|rename|replace|save|log|sign|reply|answer)\b.*"
    rf" (?:to|with|as|under) {_LIST}\Z",
)
# Failing those, it is a typo only where its right form would fit the sentence.
_PROSE_BEFORE = re.compile(
    r"(?:\A\W*|(?:'\w+|\b(?:i|you|we|they|he|she|it|me|them|to|not|is|are|was|were|be|been"
    r"|so|too|very|quite|more|\w+ly|please|can|will|would|should|must|just|and"
    r"|(?:look|seem|sound|feel)s?"
    r"|(?:an?|the|my|your|our|his|her|no|any|this|that|some)(?: \w+)?)),? )\Z"
)
_FITS_AFTER_ANY_WORD = re.compile(r"\w+(?:ly|ed|ing)|tomorrow|a lot|that|about|with")
_ENDS_PHRASE = re.compile(
    rf"\s*(?:\Z|[,:)、])| (?:{_LINKS}|is|was|does|do|has|means?|appears?|occurs?|comes?|please|now"
    r"|exists?|throws?|raises?|fails|returns|shows|works|takes"
    r"|here|there|again|instead|everywhere|anywhere|not|(?:un)?(?:defined|used|set|declared) *\Z"
    r"|(?:null|none|empty|missing|called|imported|failing)(?: *\Z| (?:in|on|here)))\b"
)
_NAMED_AFTER = _any_of(
    rf" (?:(?:is )?a word|(?:is|as) (?:the|a|my|its|your) (?:\w+ )?(?:{_VALUES}|{_THINGS})\b)",
    r" (?:is )?spel(?:led|t)\b| is (?:not |un)(?:defined|declared)",
    r"\s*(?:是?什[么麼]意思|的意思|[这這那]?[一二两兩三四几幾]?[个個][词詞字]|一[词詞]|怎[么麼][拼读讀念]"
    r"|(?:是不是)?[写寫拼][错錯]|(?:[都全]部?)?(?:[改换換][成为為]|替[换換]|重命名|改名)|作[为為]"
    r"|出[现現](?:了?[几幾]|了?多少|的次|在)|[开開][头頭]的|[结結]尾的|未定[义義]|在哪|添?加[到入进進])",
)
_ASKED_ABOUT = re.compile(r"\s*(?:是什[么麼]|是啥|[对對][吗嗎])")
_VERSUS = r"\s*(?:or|vs\.?|versus|not|instead of|->|→|[和与與跟或、]|还是|還是|不是)\s*"
_MID_SENTENCE = re.compile(r"[A-Za-z],? \Z")
_AFTER_NAME = re.compile(r"(?: and| &)? (?:[A-Z][a-z]|\([0-9]{4})| (?:is|means) ")


def is_literal(text: str, start: int, end: int, right: str, *, built_in: bool) -> bool:
    """Whether the typo at `text[start:end]`, which would become `right`, must stay."""
    typed = text[start:end]
    before = _CLAUSE_END.split(text[max(0, start - _CONTEXT) : start])[-1]
    after = _CLAUSE_END.split(text[end : end + _CONTEXT])[0]
    if typed.lower() != right.lower() and _is_proper_name(before, typed, after):
        return True
    before, after, right = before.lower(), after.lower(), right.lower()
    if re.search(_INTRODUCES, before) or re.match(_NAMED_AFTER, after):
        return True
    if _ASKED_ABOUT.match(after) and re.search(r"(?:\A|[的问問道]|\W)\Z", before):
        return True  # else the question is about a longer word, such as 作業目統
    if _is_beside_right_form(before, after, right):
        return True
    if re.search(r"[建开開除入到]", before) and re.match(rf"\s*{_THINGS_ZH}(?!.*是否)", after):
        return True
    if re.search(r"\b(?:the|my|our) \Z", before) and re.match(rf" {_THINGS}\b", after):
        return True
    # A user's own entry is often for a name, such as GitHub.
    return built_in and typed.isascii() and _stands_as_noun(before, after, right)


def _stands_as_noun(before: str, after: str, right: str) -> bool:
    """Whether an English word stands where a name would, and its right form would not."""
    needs_noun = right in ("the", "their", "until")
    if not needs_noun:
        if not re.search("[a-z]", before[-3:] + after[:3]):  # alone, or amid Chinese
            return True
        if re.search(r"\bdoes \Z", before) and not re.search("that|thing", right):
            return True
    if not _ENDS_PHRASE.match(after):
        return False
    if needs_noun or re.search(_TAKES_A_NAME, before):
        return True
    fits = _FITS_AFTER_ANY_WORD.fullmatch(right) and not re.search(r"\b(?:for|as|of) \Z", before)
    return not (fits or _PROSE_BEFORE.search(before))


def _is_beside_right_form(before: str, after: str, right: str) -> bool:
    following = re.match(rf"(?:{_VERSUS}| (?:and|to|with) )(.*)", after)
    preceding = right in before and re.match(rf"(.*?){_VERSUS}\Z", before)
    return bool(
        (following and following[1].startswith(right))
        or (preceding and preceding[1].endswith(right))
    )


def _is_proper_name(before: str, typed: str, after: str) -> bool:
    """A capital where a sentence needs none, or capitals among lower case."""
    if typed.istitle():
        return bool(_MID_SENTENCE.search(before) or _AFTER_NAME.match(after))
    return typed.isupper() and after[1:3].islower()
