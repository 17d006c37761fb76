"""Tells a message that is only about the chat itself, and needs no passages."""

import re

from tools.index.terms import word_terms

_ENGLISH = """
    thanks thank thx ty cheers ok okay yes yeah yep no nope not sure right wrong good great nice
    cool fine perfect awesome excellent got see understood understand sense hi hello hey bye goodbye
    morning sorry lot very really helpful help helps just now too also again more less go continue
    try say said mean explain elaborate summarize summarise summary overview translate rewrite
    rephrase repeat make put give write shorter longer short brief briefly simpler simply simple
    detail details answer reply above last previous list table bullet points one sentence words
    english chinese folder files documents docs don didn ll ve re
"""
_CHINESE = re.compile(
    r"[谢謝]+|[多感][谢謝]|辛苦|明白|知道|收到|懂|不[错錯]|[没沒][问問][题題]|可以|再[见見]|[继繼][续續]"
    r"|[总總][结結]|概括|翻[译譯]|解[释釋]|[详詳][细細]|[简簡][单單短洁潔]|重新|回答|上面|[刚剛]才|意思"
    r"|[中英]文|表格|列表|一句[话話]|文件[夹夾]?|文[档檔]|[资資]料[夹夾]|[内內]容|非常|[为為]?什[么麼]"
    r"|一[下点點些遍次]|[这這那][个個些]?|[你您我它好嗯哦啊啦吧哈对對很太棒再更说說讲講把成用点點不]"
)
_CHAT_TERMS = frozenset(word_terms(_ENGLISH))


def is_small_talk(text: str) -> bool:
    return _CHAT_TERMS.issuperset(word_terms(_CHINESE.sub(" ", text)))
