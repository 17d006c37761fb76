from hypothesis import given
from hypothesis import strategies as st

from tools.documents.document import Document, Place, Section
from tools.index.passages import MAX_BYTES, MIN_BYTES, split_document
from tools.index.terms import terms

PIECES = [
    "\n",
    "\n\n",
    "# Title\n",
    "```\n",
    "word " * 90,
    "备份。" * 150,
    "x" * 1500,
    "| a |\n|-|\n",
]


def split(text, name="a.md"):
    return list(split_document(Document((Section(text),)), name))


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=30).map("".join))
def test_passages_are_bounded_lose_nothing_and_know_their_lines(text):
    passages, lines = split(text), text.split("\n")
    assert "".join(passage.text for passage in passages) == text
    for passage in passages:
        assert len(passage.text.encode()) <= MAX_BYTES + MIN_BYTES
        if shown := passage.text.strip():
            first, last = passage.lines
            assert shown in "\n".join(lines[first - 1 : last])


def test_a_heading_starts_a_passage_and_goes_with_the_later_ones():
    one, two, three = split("# A\n\nShort.\n\n## Backups\n\n" + ("Long one. " * 60 + "\n\n") * 2)
    assert (one.text, two.text[:10], two.heading) == ("# A\n\nShort.\n\n", "## Backups", "")
    assert three.heading == "## Backups"


def test_a_comment_in_code_is_no_heading():
    code = "x = 1\n# note\ny = 2\n"
    assert len(split(code, "a.py")) == len(split(f"```\n{code}```")) == 1


def test_rows_keep_their_columns_and_their_sheet():
    table = "| Name | Days |\n|---|---|\n" + "| backup | 30 |\n" * 200
    document = Document((Section(table, Place("sheet", "Q1")),), is_converted=True)
    last = list(split_document(document, "a.xlsx"))[-1]
    assert (last.heading, last.place) == ("| Name | Days |", ("sheet", "Q1"))
    assert split("name,days\n" + "backup,30\n" * 300, "a.csv")[-1].heading == "name,days"


def test_terms_are_stems_characters_and_pairs():
    assert terms("Backups ﬁled") == terms("backup filing")
    assert terms("备份周３０") == ["备", "备份", "份", "份周", "周", "30"]
