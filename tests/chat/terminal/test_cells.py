import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.terminal.cells import clip, fold, width, wrap

PIECES = [
    "a",
    "word",
    " ",
    "   ",
    "\n",
    "中",
    "文字",
    "，",
    "。",
    "（",
    "é",
    "e\u0301",
    "⚠️",
    "👩‍💻",
    "/",
]
texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@pytest.mark.parametrize(
    ("text", "cells"), [("abc", 3), ("中文", 4), ("e\u0301", 1), ("⚠️", 2), ("👩‍💻", 2), ("", 0)]
)
def test_width_counts_cells(text, cells):
    assert width(text) == cells


def test_clip_marks_a_cut_and_only_a_cut():
    assert [clip("中文字", n) for n in (6, 5, 4, 1, 0)] == ["中文字", "中文…", "中…", "…", ""]


def test_wrap_keeps_lines_and_indentation():
    assert wrap("one two three\n\n  four\n\tfive", 12) == [
        "one two",
        "three",
        "",
        "  four",
        "        five",
    ]


def test_mixed_chinese_and_english_fills_its_rows():
    text = "使用 Python 编写一个能够处理非常长的中文句子的程序，并且正确换行。"
    assert wrap(text, 40) == [
        "使用 Python 编写一个能够处理非常长的中文",
        "句子的程序，并且正确换行。",
    ]


@pytest.mark.parametrize("cells", range(8, 41))
def test_chinese_punctuation_stays_with_its_text(cells):
    rows = wrap("他说：“你好，Python。”然后（很快）走了，再也没有回来！" * 3, cells)
    assert not [row for row in rows if row[0] in "，。：”）！" or row[-1] in "“（"]


def test_a_long_path_is_cut_after_a_separator():
    assert wrap("/usr/local/share/ollark", 14) == ["/usr/local/", "share/ollark"]


def test_tab_stops_count_cells():
    assert fold("中\tx", 20) == ["中      x"]


@given(texts, st.integers(2, 30))
def test_wrap_fits_and_loses_only_spaces(text, cells):
    rows = wrap(text, cells)
    assert all(width(row) <= cells for row in rows)
    assert "".join("".join(rows).split()) == "".join(text.split())


@given(texts, st.integers(2, 30))
def test_fold_fits_and_loses_nothing(text, cells):
    rows = fold(text, cells)
    assert all(width(row) <= cells for row in rows)
    assert "".join(rows) == text.replace("\n", "")
    assert not [row for row in rows if row.startswith(("\u0301", "\ufe0f", "\u200d", "💻"))]
