import tomllib
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompts.sanitizer import Fixed, Sanitizer

BUILT_IN = tomllib.loads(files("prompts").joinpath("typos.toml").read_text("utf-8"))
fix = Sanitizer().fix


@pytest.mark.parametrize(
    ("typed", "right"),
    [
        ("檢察目統狀態", "檢查系統狀態"),
        ("检察目统状态", "检查系统状态"),
        ("请检察系统状态", "请检查系统状态"),
        ("檢察官要我檢察這個項目的目統", "檢察官要我檢查這個項目的系統"),
        ("檢察所有分支，檢察服務器", "檢查所有分支，檢查服務器"),
        ("修复teh问题", "修复the问题"),
        ("修复teh问题，见src/teh.py", "修复the问题，见src/teh.py"),
        ("檢察 config.py 的目統", "檢查 config.py 的系統"),
        ("檢察https://example.com/目統", "檢查https://example.com/目統"),
        ("x = teh，请检察", "x = teh，请检查"),
        ("Teh cat. TEH END, teh end.", "The cat. THE END, the end."),
        ("Alot of it (teh rest)... teh end", "A lot of it (the rest)... the end"),
        ("I don't know teh dog's name", "I don't know the dog's name"),
        ("It’s teh users’ and teh cats' food", "It’s the users’ and the cats' food"),
        ("In the '90s teh web wasn't big", "In the '90s the web wasn't big"),
        ('a 5" disk is teh old 8" one', 'a 5" disk is the old 8" one'),
        ('teh "teh" teh `teh` teh end', 'the "teh" the `teh` the end'),
        ("teh a\r\n```\r\nteh b\r\n```\r\nteh c", "the a\r\n```\r\nteh b\r\n```\r\nthe c"),
        ("- teh first\n1. teh second", "- the first\n1. the second"),
        ("let me see teh list", "let me see the list"),
        ("Question: is Python 3.11 teh best?", "Question: is Python 3.11 the best?"),
        ("İİ teh end", "İİ the end"),
        ("作業目統是什麼", "作業系統是什麼"),
        ("why is teh sky blue", "why is the sky blue"),
        ("the probelm is the cache", "the problem is the cache"),
        ("先按装依赖，再检察这个涵数的阀值", "先安装依赖，再检查这个函数的阈值"),
    ],
)
def test_typos_are_fixed(typed, right):
    assert fix(typed).text == right


@pytest.mark.parametrize(
    "text",
    [
        *(
            "檢察官",
            "最高人民检察院",
            "項目統計",
            "项目统一",
            "題目統統不會",
            "項目统计",
            "节目统筹",
        ),
        *("他在检察系统工作", "传递规则", "按装置分类", "内涵数量", "轻松驰骋", "现在见面"),
        *("src/teh.py", "teh.py", r"C:\teh\檢察", "~/文件/目統", "檢察報告.docx", ".teh"),
        *("https://teh.example/teh?teh", "teh@example.com", "@teh", "#teh", "$teh", "--teh"),
        *("teh_count", "tehCount", "myTeh", "tEh", "teh2", "teh-lib", "a.teh", "a::teh", "teh()"),
        *("Tehran", "tehé", "Dr. Teh", "ask Kevin Teh", "a cup of teh tarik"),
        *("`teh`", "``a ` teh``", "`open teh", "```\nteh\n```", "~~~\nteh", "see ```py\nteh\n```"),
        "````\n```\nteh\n````",
        *('"teh"', "'teh'", "'it's teh'", "“檢察”", "‘teh’", "「檢察」", "『目統』", "《檢察》"),
        *("他说'检察'了", '"one\nteh two"', "「一\n檢察」", "“open teh", "> teh", '"a \\" teh"'),
        *("teh = 1", "x += teh", "f(a, teh, b)", "[a, teh, b]", "{ teh }", "    teh", "\tteh"),
        *("import teh", "from a import teh", "return teh", "for teh in items:", "int teh;"),
        *("name: teh", "git checkout teh", "运行 pip install teh", "tar -x teh", "$ run teh"),
        *("SELECT teh FROM a", "<b> teh </b>", "NameError: teh is not defined", "f'a teh b'"),
        *("檢察和檢查有什麼不同", "检查还是检察？", "检察是什么意思", "recieve or receive?"),
        *("How do you spell recieve?", "replace teh with the", ""),
        *(
            "create a folder called teh",
            "search for seperate in src",
            "the wifi password is recieve",
        ),
        *("why is teh undefined", "檢察檔案如何管理", "目統是什麼", "recieve"),
    ],
)
def test_correct_text_is_left_alone(text):
    assert fix(text) == Fixed(text)


def test_typos_that_span_two_words_or_are_names_or_terms_stay():
    sentences = files("tests.prompts").joinpath("correct_sentences.txt").read_text("utf-8")
    assert [sentence for sentence in sentences.splitlines() if fix(sentence).fixes] == []


def test_typos_in_ordinary_sentences_are_found():
    sentences = files("tests.prompts").joinpath("mistyped_sentences.txt").read_text("utf-8")
    assert [sentence for sentence in sentences.splitlines() if not fix(sentence).fixes] == []


def test_fixes_are_distinct_and_in_order():
    assert fix("目統 teh 檢察 teh 目統").fixes == (
        ("目統", "系統"),
        ("teh", "the"),
        ("檢察", "檢查"),
    )


def test_a_paste_is_untouched_and_its_quotes_do_not_reach_outside():
    paste = 'teh " ```'
    assert fix(f"teh {paste} teh end", [(4, 4 + len(paste))]).text == f"the {paste} the end"


def test_users_add_and_override_entries():
    own = Sanitizer(
        {"在见": "再见", "teh": "ten", "Github": "GitHub", "could of": "could have"}, ["现在"]
    )
    assert own.fix("现在见面，在见").text == "现在见面，再见"
    assert own.fix("teh github could of, could offer").text == "ten GitHub could have, could offer"
    assert own.fix("push it to github").text == "push it to GitHub"
    assert own.fix("GitHub and GITHUB").fixes == ()


def test_keeping_a_typo_switches_its_entry_off():
    assert Sanitizer(keep=["檢察", "Teh"]).fix("檢察目統 teh").text == "檢察系統 teh"


def test_the_longest_entry_wins_and_a_fix_is_not_fixed_again():
    own = Sanitizer({"甲乙": "一", "甲乙丙": "二", "二": "三", "数据": "数据库", "": "x"})
    assert own.fix("甲乙丙，甲乙，数据，数据库").text == "二，一，数据库，数据库"


def test_a_long_list_before_a_typo_is_read_in_bounded_time():
    for items in ("搜索" + "、" * 70 + " x ", "find " + "a, and " * 10 + "x y "):
        assert fix(items + "目統").text == items + "系統"


def test_a_large_map():
    own = Sanitizer({f"typo{n}x": f"word{n}" for n in range(10_000)})
    assert own.fix("a typo9999x, typo1x").text == "a word9999, word1"


def test_every_built_in_entry_works_and_is_final():
    for wrong, right in BUILT_IN["fixes"].items():
        assert fix(f"{wrong} it") == Fixed(f"{right} it", ((wrong, right),))
        assert fix(right) == Fixed(right)


def test_every_guard_word_is_left_alone():
    for words in BUILT_IN["keep"].values():
        for word in map(str.strip, words.split(",")):
            assert word == word.lower()
            assert fix(word) == Fixed(word)


messages = st.lists(
    st.sampled_from(["teh", "檢察", "目統", "官", "項", "İ", *" \n`'\"“”/.=()，"]), max_size=20
).map("".join)


@given(messages, messages, messages)
def test_only_typos_outside_protected_spans_change(before, pasted, after):
    start, end = len(before), len(before + pasted)
    text = before + pasted + after
    fixed = fix(text, [(start, end)]).text
    assert fixed[start:end] == pasted
    assert fixed.replace("the", "teh").replace("檢查", "檢察").replace("系統", "目統") == text
