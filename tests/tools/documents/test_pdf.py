import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.tools.conftest import worded
from tests.tools.documents.files import SCAN, pdf, text_at
from tools.documents.formats.pdf import read
from tools.documents.reader import read_document

HEAD = ["Item", "Debit", "Credit", "Note"]
TURNS = ["", "0 1 -1 0 590 0 cm ", "-1 0 0 -1 600 800 cm ", "0 -1 1 0 0 800 cm "]


def table(rows, shift=0):
    """`shift` moves the values to the right of their headings."""
    return "".join(
        text_at(50 + 100 * x + shift * bool(x and y), 500 - 15 * y, cell)
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
        if cell
    )


def lines_of(page):
    return read_document(pdf(page), "a").sections[0].text.split("\n")


def test_pages_keep_their_numbers_past_a_blank_one():
    assert read_document(pdf("One", "", "Three"), "a").text == "[page 1]\nOne\n\n[page 3]\nThree"


@settings(deadline=None, max_examples=40)
@given(
    st.lists(st.lists(st.sampled_from(["", "7", "1 250"]), min_size=3, max_size=3), max_size=5),
    st.sampled_from([0, 50]),
    st.sampled_from(TURNS),
)
def test_an_empty_cell_keeps_its_column(values, shift, turn):
    rows = [HEAD, *(["Rent", *row] for row in values), ["Total", "1", "2", "3"]]
    assert lines_of(turn + table(rows, shift)) == [f"|{'|'.join(row)}|" for row in rows]


@pytest.mark.parametrize("shift", [0, 50])
@pytest.mark.parametrize(
    "rest",
    [
        [["Salary", "", "900", "May"]] * 3,
        [["Salary", "", "900", ""]],
        [["Rent", "7", "", "May"], *[["Salary", "", "900", "May"]] * 2],
    ],
)
def test_a_table_keeps_its_columns_on_later_pages(rest, shift):
    later = table([[], *rest], shift)
    document = read_document(pdf(table([HEAD, ["Total", "1", "2", "3"]], shift), later, later), "a")
    expected = "\n".join(f"|{'|'.join(row)}|" for row in rest)
    assert [section.text for section in document.sections[1:]] == [expected] * 2


def test_another_table_on_the_next_page_has_its_own_columns():
    other = [["Name", "Born", "City", "Tel", "Fax"]] * 3
    text = read_document(pdf(table([HEAD] * 3), table(other)), "a").sections[1].text
    assert text.split("\n") == ["|Name|Born|City|Tel|Fax|"] * 3


def by_columns(rows, width=100):
    return "".join(
        text_at(50 + width * x, 500 - 15 * y, cell)
        for x, column in enumerate(zip(*rows, strict=True))
        for y, cell in enumerate(column)
        if cell
    )


def test_a_table_drawn_column_by_column_keeps_its_rows():
    rows = [HEAD, ["Rent", "700", "", ""], ["Salary", "", "900", "May"], ["Food", "55", "", ""]]
    page = text_at(50, 520, "What we spent and earned in the month of May") + by_columns(rows)
    assert lines_of(page + text_at(50, 420, "End"))[1:] == [
        *(f"|{'|'.join(row)}|" for row in rows),
        "End",
    ]


@pytest.mark.parametrize("columns", [2, 3])
def test_so_does_one_with_columns_of_long_text(columns):
    rows = [
        ["Code", "What the code stands for", "What to do when you see it"],
        ["E1", "The disk that holds the store is full", "Free some space on it"],
        ["E2", "No server has answered", "Start the server, and then try again"],
        ["E3", "The model is not there", "Pull it by its full name"],
    ]
    rows = [row[:columns] for row in rows]
    assert lines_of(by_columns(rows, 195)) == [f"|{'|'.join(row)}|" for row in rows]


def test_prose_beside_a_margin_is_no_table():
    rows = [[f"Menu {y}", f"Line {y} of the text that stands beside it"] for y in range(5)]
    assert lines_of(by_columns(rows)) == [row[x] for x in range(2) for row in rows]


def test_columns_of_prose_are_no_table():
    rows = [[f"Line {y} of the text in column {x}" for x in range(3)] for y in range(5)]
    assert lines_of(by_columns(rows, 170)) == [row[x] for x in range(3) for row in rows]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=1, unique=True),
    st.booleans(),
)
def test_no_word_is_lost_or_repeated_in_any_order_of_drawing(places, by_column):
    places = sorted(places) if by_column else places
    page = "".join(text_at(50 + 100 * x, 500 - 15 * y, f"w{x}{y}") for x, y in places)
    for section in read(pdf(page, page), "a", False).sections:
        assert sorted(section.text.replace("|", " ").split()) == sorted(
            f"w{x}{y}" for x, y in places
        )


def test_text_around_a_table_stays_text():
    page = text_at(50, 520, "Costs") + table([HEAD, ["", "", "5"]]) + text_at(50, 470, "End")
    assert lines_of(page) == ["Costs", "|Item|Debit|Credit|Note|", "|||5||", "End"]


def test_a_list_is_no_table():
    rows = [[f"{n}.", "One of several things to do"] for n in (1, 2, 3)]
    assert lines_of(table(rows)) == [" ".join(row) for row in rows]


def test_form_values_and_comments_are_read():
    annotations = [
        "/Subtype/Widget/FT/Tx/T(f1)/TU(Name)/V<FEFF5F204E09>",
        "/Subtype/Widget/FT/Tx/T(Unfilled)",
        "/Subtype/Widget/FT/Btn/T(Agreed)/V/Yes/AS/Yes/AP<</N<</Yes<<>>>>>>",
        "/Subtype/FreeText/Contents(Paid)",
    ]
    assert read_document(pdf("Form", annotations=annotations), "a").sections[0].text == (
        "Form\n[filled] Name: 张三\n[filled] Agreed: checked (Yes)\n[comment] Paid"
    )


@pytest.mark.parametrize("scan", [SCAN, SCAN + text_at(20, 20, "Scanned with an app")])
def test_scanned_pages_are_named(scan):
    document = read_document(pdf("Text", scan, scan, "Text", scan), "a.pdf")
    assert document.text.startswith("[Scanned pages left out: 2-3, 5.]")
    assert "a.pdf: scanned pages left out: 2-3, 5" in worded(document.left_out[0].phrase)
    assert not document.pictures


def test_the_first_scanned_pages_come_as_pictures():
    document = read_document(pdf(*[SCAN] * 6), "a", pictures=True)
    assert (
        document.text == "[Scanned pages attached as pictures: 1-4. Scanned pages left out: 5-6.]"
    )
    assert [place.name for _, place in document.pictures] == list("1234")
    assert Image.open(io.BytesIO(document.pictures[0].data)).size == (1200, 1600)
