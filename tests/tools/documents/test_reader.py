import struct
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.conftest import worded
from tests.tools.documents import files
from tools.documents.reader import read_document
from tools.files.text_files import Unreadable

PLOT = {"output_type": "display_data", "data": {"image/png": "A" * 100_000, "text/plain": "<Fig>"}}
SAMPLES = {
    "a.pdf": files.pdf("Report"),
    "a.docx": files.docx("Report"),
    "a.xlsx": files.xlsx({"S": [["Report"]]}),
    "a.pptx": files.pptx("Report"),
    "a.epub": files.epub("<p>Report</p>"),
    "a.rtf": rb"{\rtf1 Report}",
    "a.ipynb": files.notebook("Report"),
    "a.html": files.SAVED_PAGE + b"Report",
}


def told(document):
    return [worded(phrase) for phrase in document.warnings("a")]


def test_plain_text_is_itself_and_has_no_place(tmp_path):
    (tmp_path / "a").write_bytes("一\r\ntwo\r\n".encode())
    document = read_document(tmp_path / "a", "a")
    assert document.sections == (("一\ntwo\n", None),)
    assert (document.text, document.is_converted) == ("一\ntwo\n", False)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_known_even_without_a_name(name):
    for document in read_document(SAMPLES[name], name), read_document(SAMPLES[name], "stdin"):
        assert document.is_converted
        assert "Report" in document.text
        assert all(worded(place.phrase) == str(place) for _, place in document.sections if place)


def test_word_text_is_not_escaped_and_a_table_keeps_its_empty_cells():
    cells = "".join(f"<w:tc>{files.paragraph(text)}</w:tc>" for text in ("a|b", "", "3"))
    body = files.paragraph("备份 a_b 2*3*4") + f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    assert read_document(files.docx(body), "a").text == "备份 a_b 2*3*4\n\n|a\\|b||3|"


def test_a_word_files_comments_and_headers_are_named_but_not_a_page_number():
    parts = {"word/comments.xml": files.paragraph("No"), "word/footer1.xml": files.paragraph("1")}
    assert told(read_document(files.docx("x", parts), "a")) == ["a: comments left out"]
    parts = {"word/header1.xml": files.paragraph("机密")}
    assert "Headers and footers left out" in read_document(files.docx("x", parts), "a").text


def test_sheets_are_cited_by_name():
    text = read_document(files.xlsx({"预算": [["a", "", "c"]], "B": [["d"]]}), "a").text
    assert text == "[sheet 预算]\n|a||c|\n\n[sheet B]\n|d|"


def test_a_hidden_sheet_and_a_formula_without_a_result_are_named():
    sheets = {"old": [["private"]], "R&amp;D": [["1", "=A1*2"]]}
    document = read_document(files.xlsx(sheets, hidden=["old"]), "a")
    assert [str(place) for _, place in document.sections] == ["sheet R&D"]
    hidden, formulas = told(document)
    assert "hidden" in hidden
    assert "formulas" in formulas


def test_slides_keep_their_numbers_past_an_empty_one():
    assert read_document(files.pptx("一", "", "三"), "a").text == "[slide 1]\n一\n\n[slide 3]\n三"


def test_a_chapter_is_cited_by_its_heading():
    document = read_document(files.epub("<p>Cover</p>", "<h1>起源</h1><p>Text</p>"), "a")
    assert [str(place) for _, place in document.sections] == ["chapter 1", 'chapter "起源"']


def test_a_notebook_gives_its_cells_and_names_its_plots():
    progress = {"output_type": "stream", "text": ["10%\r", "\x1b[32m100%\x1b[0m\n"]}
    document = read_document(files.notebook(["plot()"], progress, PLOT), "a.ipynb")
    assert document.text == (
        "[Pictures left out: 1.]\n\n[cell 1]\n# 销售\nBy month\n\n"
        "[cell 2]\n```\nplot()\n```\nOutput:\n100%\n[picture]"
    )


def test_a_long_output_keeps_both_ends():
    log = {"output_type": "stream", "text": "first\n" + "x\n" * 9000 + "last"}
    document = read_document(files.notebook("", log), "a.ipynb")
    assert all(word in document.text for word in ("first", "[…]", "last"))
    assert told(document) == ["a.ipynb: 1 long output cut short"]


@pytest.mark.parametrize(
    ("name", "data", "raw"),
    [
        ("index.html", b"<!doctype html>\n<style>p {color: red}</style>\n<p>Mine</p>", False),
        ("conflict.ipynb", b'{"cells": [\n<<<<<<< HEAD\n', False),
        ("page.py", files.SAVED_PAGE, False),
        ("saved.html", files.SAVED_PAGE, True),
        ("a.ipynb", files.notebook("x"), True),
    ],
)
def test_source_code_stays_as_it_is(name, data, raw):
    document = read_document(data, name, raw=raw)
    assert (document.text, document.is_converted) == (data.decode(), False)


def test_a_saved_page_is_text():
    text = read_document(files.SAVED_PAGE, "a.html").text
    assert text == "[Text only, no markup.]\n\n# 系统状态\n\nAll is *well* today."


def with_declared_size(data, size):
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"%PDF-1.4 torn", "is damaged"),
        ("a.pdf", files.locked_pdf(), "is encrypted"),
        ("a.pdf", files.pdf(files.SCAN), "is a scan"),
        ("a.docx", files.docx("x")[:200], "is damaged"),
        ("a.docx", with_declared_size(files.docx("x"), 2**31), "unpacks to more"),
        ("a.docx", with_declared_size(files.docx("x" * 10**6), 10), "is damaged"),
        ("a.epub", files.epub("x", parts={"META-INF/encryption.xml": "#aes128-cbc"}), "encrypted"),
        ("a.zip", files.zipped({"a.txt": "x"}), "not a text file"),
        ("a.png", files.picture("PNG"), "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(name, data, cause):
    with pytest.raises(Unreadable, match=name) as raised:
        read_document(data, name)
    assert cause in worded(raised.value)


@settings(deadline=None)
@given(st.sampled_from(list(SAMPLES)), st.integers(0, 3000), st.binary(max_size=8))
def test_a_spoiled_file_gives_text_or_a_named_cause(name, at, junk):
    data = SAMPLES[name]
    at %= len(data)
    with suppress(Unreadable):
        read_document(data[:at] + junk + data[at + len(junk) :], name).text.encode()


def test_no_parser_is_loaded_in_our_own_process(tmp_path):
    (tmp_path / "a.pdf").write_bytes(SAMPLES["a.pdf"])
    program = (
        "import sys, pathlib; from tools.documents.reader import read_document as read\n"
        "print(read(pathlib.Path('a.pdf'), 'a').text)\n"
        "assert not {'pypdfium2', 'anydoc', 'PIL', 'html_to_markdown'} & set(sys.modules)"
    )
    assert b"Report" in subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)


def test_a_format_whose_omissions_are_not_looked_for_says_so():
    document = read_document(rb"{\rtf1 {\header Draft}Report}", "a.rtf")
    assert [warning.key for warning in document.warnings("a.rtf")] == ["documents.unchecked"]
    assert document.text.startswith("[Comments, headers or hidden cells may be left out.]")
