import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tools.conftest import worded
from tools.documents.reader import read_document
from tools.files.text_files import (
    MAX_FILE_BYTES,
    Unreadable,
    decode,
    decode_document,
    is_plain_utf8,
    read_text,
)

SIMPLIFIED = ["你好", "备忘", "买牛奶\n", "# 配置\nname = 测试\n", '{"a":"中文"}']
TRADITIONAL = ["你好", "備忘", "買牛奶\n", "# 設定\nname = 測試\n", "姓名,年齡\n張三,20\n"]
PROGRAM = "x = 1\n" * 50_000


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (text, "gb18030")
        for text in [*SIMPLIFIED, PROGRAM + "# 注释\n", "\x1b[31m错误\x1b[0m 文件\n"]
    ]
    + [(text, "big5") for text in [*TRADITIONAL, PROGRAM + "# 註解說明\n"]]
    + [(text, "cp1252") for text in ["café\n", "it’s fine"]]
    + [("你好", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")]
    + [("name = 测试\nage = 20\n", encoding) for encoding in ("utf-16-le", "utf-16-be")],
    ids=lambda value: value[-12:],
)
def test_usual_encodings_read_correctly_even_when_short(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        *["antenna length = ¼λ", "é", "café ±2°", "ϵͳ", "да", "σ²", "\ufffd", "GIF89a is a format"],
        *["\x1b[31mred\x1b[0m", "a ~{<:Ky2;S{#,NpJ)l6HK!#~} b", PROGRAM * 2 + "中文"],
    ],
    ids=lambda text: text[-12:],
)
def test_valid_utf8_is_read_as_it_is(text):
    assert decode_document(text.encode()) == (text, "")


@pytest.mark.parametrize(
    "data", ["測試".encode("big5"), b"25\xb0C", "系统状态正常".encode() + b"\xff"]
)
def test_a_guess_is_marked_as_one(data):
    assert "is a guess" in worded(*read_document(data, "a.txt").warnings("a.txt"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("明日の会議は午後三時からです。資料を忘れないでください。", "cp932"),
        ("Сегодня хорошая погода, поэтому после работы мы пойдём гулять в парк.", "cp1251"),
    ],
)
def test_a_sentence_in_another_encoding_is_read(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_cr_line_ends_with_a_line_feed_added_at_the_end():
    assert decode(b"a\rb\rc\n") == "a\nb\nc\n"


def test_a_stray_byte_does_not_garble_a_utf8_log():
    assert decode("系统状态正常\n".encode() + b"\xff") == "系统状态正常\n\ufffd"


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cf"]))),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_line_ends_and_marks_make_no_difference(lines, line_end, encoding):
    assert decode(line_end.join(lines).encode(encoding)) == "\n".join(lines)


@given(st.binary())
def test_any_bytes_give_text_or_a_named_cause(data):
    try:
        decode(data).encode()
    except Unreadable as error:
        assert worded(error) == "The input is not text"


def huge(path):
    path.touch()
    os.truncate(path, MAX_FILE_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (os.mkdir, "is a folder"),
        (os.mkfifo, "is a pipe"),
        (huge, "64 MB"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "not a text file"),
        (lambda path: path.symlink_to(path), "Could not read"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, make, cause):
    make(tmp_path / "thing")
    with pytest.raises(Unreadable) as raised:
        read_text(tmp_path / "thing")
    assert cause in worded(raised.value)
    assert "thing" in worded(raised.value)


@given(st.lists(st.sampled_from([b"a", "字".encode(), b"\r", b"\n", b"\xef\xbb\xbf", b"\xe5"])))
def test_plain_utf8_is_what_decoding_leaves_alone(pieces):
    if is_plain_utf8(data := b"".join(pieces)):
        assert decode(data).encode() == data


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_is_longer_than_its_size_is_read_whole_and_has_a_limit():
    path = Path("/proc/self/limits")
    assert read_text(path) == path.read_text()
    with pytest.raises(Unreadable):
        read_text(path, limit=10)
