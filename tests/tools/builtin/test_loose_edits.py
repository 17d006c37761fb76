import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.builtin.loose_edits import nearest_lines, replace_loosely


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("if a:\n\tb\n", "    b\n", "    if c:\n        b\n", "if a:\n\tif c:\n\t\tb\n"),
        ("if a:\n    b\n", "\tb", "\tc\n\t\td\ne", "if a:\n    c\n        d\ne\n"),
        ("  if a:\n    b\n", "if a:\n  b", "if c:\n  b\nd", "  if c:\n    b\n  d\n"),
        ("\tif a:\n\t\tb\n", "if a:\n        b", "if c:\n        d", "\tif c:\n\t\td\n"),
        ("a  \r\nb \r\nc\r\n", "a\nb\n", "a\nB\nx\n", "a  \r\nB\r\nx \r\nc\r\n"),
        ("He said “don’t go”.", '"don\'t go"', '"don\'t stay"', "He said “don’t stay”."),
        ('x = "a"', "x = “a”\n", "x = “b” + “c”\n", 'x = "b" + "c"'),
        ("k\t1\n", "k 1", "k 2", "k\t2\n"),
        ("a\n\tb\n\tc\n", "    b\n", "", "a\n\tc\n"),
        ("a\n\tb\nc\n\tb\n", "    b", "    x", None),
        ("a\r\nb", "a\n\nb", "c", None),
        ("max = 10\n", " x = 10", " x = 2", None),
        ("x = 10\n", "x = 1 ", "x = 2 ", None),
        ("x = 10\n", "x = 1\n", "x = 2\n", None),
        ("a\n\tb\n\t\tc\n", "a\nb\nc", "a\nb\nx\nc", None),
    ],
)
def test_a_unique_match_is_edited_in_the_files_style(text, old, new, expected):
    assert replace_loosely(text, old, new) == expected


TEXT = st.text("ab \t\n\r\u00a0'’\"中\\", max_size=10)


@settings(max_examples=500)
@given(TEXT, TEXT, TEXT, TEXT)
def test_only_spacing_and_quotes_differ_from_an_exact_edit(before, old, after, new):
    def bare(text):
        return "".join(text.split()).replace("’", "'")

    text = f"{before}<{old}>{after}"
    for sent in (old, f"<{old}>", f" <{old}> \n".replace("\t", "  ")):
        edited = replace_loosely(text, sent, new)
        if edited is not None and "<" in sent:
            assert bare(edited) == bare(before + new + after)


def test_the_hint_is_the_files_own_lines():
    text = "[server]\nport = 80\nworkers = 4\n\n[client]\nport = 81\n"
    assert nearest_lines(text, "workers=2") == "workers = 4"
    assert nearest_lines(text, "[client]\nport = 9") == "[client]\nport = 81"
    assert nearest_lines(text, "zzz") == ""
