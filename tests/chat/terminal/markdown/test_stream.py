import itertools
import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from chat.terminal.cells import width
from chat.terminal.markdown import inline
from chat.terminal.markdown.stream import preload, render
from chat.text.code_blocks import code_blocks
from tests.chat.terminal.markdown.support import (
    BOLD,
    ITALIC,
    RUN,
    AnsiStream,
    ansi,
    bare,
    drawn,
    having,
    shown,
    tail_after,
)

WORD = "\ue000"  # becomes a numbered word
SOUP = [
    *[WORD] * 8,
    *[" ", "\n"] * 5,
    *["\n\n", "\r\n", "\r", "\t", "    ", " " * 70, "plain words " * 6, "x" * 70, "中文，" * 12],
    *["*", "**", "***", "_", "__", "~~", "`", "``", "\\", "$", "$$", "\\(", "\\)", "\\[", "\\]"],
    *["[", "]", "](", "(", ")", "![", "<", ">", "<br>", "&amp;", "&#27;", "https://a.b/", "|", "|"],
    *["\n# ", "\n- ", "\n  - ", "\n1. ", "\n> ", "\n    ", "\n---\n", "\n===\n", "- [x] ", "\n-\n"],
    *["\n```\n", "\n```python\n", "\n   ```js\n", "\n~~~", '"""', "/*", "*/", "\\frac", "{", "}"],
    *["\n| a | b |\n|---|--:|\n", "\n|-|\n", f"\n| {WORD} | {WORD} |", f"|{WORD}|c|\n" * 12],
    *["。", "（", "⚠️", "👩‍💻", "e\u0301", "\x1b[31m", "\u202e"],
]


def numbered(pieces):
    numbers = itertools.count()
    return re.sub(WORD, lambda _: f"Q{next(numbers)}Z", "".join(pieces))


soups = st.lists(st.sampled_from(SOUP), min_size=8, max_size=80).map(numbered)
widths = st.sampled_from([10, 11, 23, 40, 80, 120])
steps = st.lists(st.tuples(st.integers(1, 40), st.integers(-4, 30)), min_size=1, max_size=12)


def is_closed(row):
    return "\x1b" not in RUN.sub(r"\2", row) and "\n" not in row


@settings(max_examples=400)
@given(soups, widths, st.booleans(), steps)
def test_any_chunking_ends_on_the_same_rows(text, cells, color, steps):
    stream, rows, at = AnsiStream(cells, color), [], 0
    for size, room in itertools.cycle(steps):
        if at >= len(text):
            break
        stream.feed(text[at : at + size])
        at += size
        if room >= 0:
            final, tail = stream.frame(room)
            rows += final
            assert len(tail) <= room
            assert all(width(row) <= cells and "\t" not in row for row in bare(tail))
            assert all(map(is_closed, tail))
    rows += stream.finish()
    assert not stream.failed
    assert rows == ansi(render(text, cells, color))
    assert all(map(is_closed, rows))
    assert rows[-1:] != [""]


@settings(max_examples=400)
@given(soups, widths)
def test_only_code_is_wider_than_the_terminal(text, cells):
    in_code = False
    for row in shown(text, cells):
        in_code = row.startswith("╭─") or (in_code and row != "╰─")
        assert in_code or width(row) <= cells


@settings(max_examples=400)
@given(soups, st.booleans())
def test_no_word_is_lost_or_repeated(text, color):
    words = re.findall(r"Q\d+Z", text)
    assert sorted(re.findall(r"Q\d+Z", "\n".join(shown(text, 9000, color)))) == sorted(words)


@settings(max_examples=200)
@given(soups, st.lists(st.tuples(st.integers(1, 60), widths), min_size=1, max_size=8))
def test_resizing_loses_and_repeats_nothing(text, steps):
    # A table that is too wide repeats its header's words, so count those of other text.
    text = re.sub(r"(?m)^.*\n(?=[-:|>\s]*-[-:|\s]*$)", "a | b\n", text)
    stream, rows, at = AnsiStream(80), [], 0
    for size, cells in itertools.cycle(steps):
        if at >= len(text):
            break
        stream.feed(text[at : at + size])
        at += size
        rows += stream.frame(10)[0]
        stream.resize(cells)
        final, tail = stream.frame(10)
        assert final == []
        assert all(width(row) <= cells for row in bare(tail))
    assert "".join(rows + stream.finish()).count("Q") == text.count("Q")
    assert not stream.failed


@settings(max_examples=200)
@given(soups)
def test_every_word_shows_in_the_frame_that_it_arrives_in(text):
    stream = AnsiStream(9000)
    for token in re.split(r"(Q\d+Z)", text):
        stream.feed(token)
        final, tail = stream.frame(8)
        assert not token.startswith("Q") or token in "".join(final + tail)


@given(st.text(max_size=300), st.integers(1, 30))
def test_any_text_at_all_is_drawn(text, cells):
    assert all(map(is_closed, drawn(text, cells) + tail_after(text, cells)))


@given(soups)
def test_copied_code_is_the_code_on_screen(text):
    text = re.sub("[\r\x1b\u202e]", "", text)
    screen = "\n".join(shown(text, 9000)) + "\n"
    on_screen = re.findall(r"(?ms)^╭─[^\n]*\n(.*?)\n?╰─$", screen)
    assert on_screen == code_blocks(text)


phrases = st.recursive(
    st.sampled_from(["one", "two words", "`a * b`", "(three)", "4.5"]),
    lambda inner: st.builds(
        lambda mark, parts: f"{mark}a {' '.join(parts)} z{mark}",
        st.sampled_from(["*", "**", "***", "_", "__"]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=5,
)


@given(phrases)
def test_ordinary_emphasis_agrees_with_commonmark(text):
    depth, expected = {"em": 0, "strong": 0}, {"em": "", "strong": ""}
    for token in MarkdownIt().parseInline(text)[0].children:
        if token.tag in depth:
            depth[token.tag] += token.nesting
        for tag in depth:
            expected[tag] += token.content * bool(depth[tag])
    rows = drawn(text, 9000)
    assert {"em": "".join(having(ITALIC, rows)), "strong": "".join(having(BOLD, rows))} == expected


ENDLESS = {
    "paragraph": ("", "some *words* and `code` here. "),
    "chinese": ("", "很长的中文句子，没有空格。"),
    "lines": ("", "a line\n"),
    "one word": ("", "abcdef"),
    "spaces": ("a", "      "),
    "open emphasis": ("", "a **b `c [d $e "),
    "open formula": ("$$\n", "a + b \\\\\n"),
    "heading": ("# ", "long title "),
    "list": ("", "- an item\n"),
    "quote": ("", "> quoted\n"),
    "table": ("| a | b |\n|-|-|\n", "| one | two |\n"),
    "one row": ("| a | b |\n|-|-|\n| ", "a long cell "),
    "fence": ("```\n", "x = 1\n"),
    "blank code": ("```\n", "\n"),
}


@pytest.mark.parametrize(("opening", "unit"), ENDLESS.values(), ids=ENDLESS)
def test_what_is_held_does_not_grow_with_the_reply(opening, unit):
    stream = AnsiStream(80)
    stream.feed(opening)
    for _ in range(30):
        stream.feed(unit * (1000 // len(unit)))
        stream.frame(16)
    assert not stream.failed
    assert len(pickle.dumps(stream)) < 6000


@pytest.mark.parametrize("shape", ["paragraph", "chinese", "list", "table", "fence", "one word"])
def test_the_tail_stays_short_however_much_room_there_is(shape):
    opening, unit = ENDLESS[shape]
    stream, tallest = AnsiStream(80), 0
    for char in opening + unit * 60:
        stream.feed(char)
        tallest = max(tallest, len(stream.frame(100)[1]))
    assert 0 < tallest <= (12 if shape == "table" else 4)


def test_a_huge_line_of_code_shows_its_end_and_is_printed_whole():
    line = "".join(f"{n}," for n in range(30_000))
    stream = AnsiStream(40)
    stream.feed("```json\n" + line)
    tail = stream.frame(100)[1]
    assert len(tail) <= 6
    assert line.endswith("".join(tail))
    assert stream.finish()[0] == line


@pytest.mark.parametrize(
    ("text", "tail"),
    [
        ("a **bol", ["a bol"]),
        ("a **bold*", ["a bold"]),
        ("a `cod", ["a cod"]),
        ("a [b](http://c", ["a b (http://c)"]),
        ("a\n\n##", []),
        ("```py\nx\n``", []),
        ("| a | b", ["a  b", "─  ─"]),
        ("| a | b |\n|--", ["a  b", "─  ─"]),
        ("| a | b |\n|-|-|\n| **c", ["a  b", "─  ─", "c"]),
    ],
)
def test_unfinished_markup_does_not_flash_its_marks(text, tail):
    assert bare(tail_after(text)) == tail


def test_the_cell_being_written_shows_beside_a_taller_one():
    tail = tail_after(f"| a | b |\n|-|-|\n| {'word ' * 60} | newest", width=30, room=3)
    assert "newest" in "".join(tail)


def test_a_frame_with_nothing_new_repeats_no_final_row():
    stream = AnsiStream(80)
    stream.feed("- one\n- two")
    final, tail = stream.frame(5)
    assert (bare(final), bare(tail)) == (["• one"], ["• two"])
    assert stream.frame(5) == ([], tail)


@pytest.mark.parametrize("shape", ["", "- ", "| a |\n|-|\n| ", "| "])
def test_if_rendering_fails_the_rest_is_plain_text(shape, monkeypatch):
    def fail(tex):
        raise ValueError(tex)

    monkeypatch.setattr(inline, "to_unicode", fail)
    words = [f"Q{n}Z" for n in range(120)]
    text = f"# Title\n\n{shape}{' '.join(words[:60])} $x$ **{' '.join(words[60:])}**\x1b\n\n\n"
    stream, rows = AnsiStream(30), []
    for at in range(0, len(text), 7):
        stream.feed(text[at : at + 7])
        rows += stream.frame(5)[0]
    rows += stream.finish()
    assert stream.failed
    assert re.findall(r"Q\d+Z", " ".join(rows)) == words
    assert rows[-1].endswith("Q119Z**␛")
    assert max(map(width, bare(rows))) <= 30


def test_preloading_changes_no_row():
    before = render("```python\nx = 1\n```", 80)
    preload()
    assert render("```python\nx = 1\n```", 80) == before
