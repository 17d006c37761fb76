from hypothesis import given
from hypothesis import strategies as st

from chat.backends.tokens import Estimator
from chat.core.parts.splitting import Outline, Span


def split(text, tokens, count=len):
    return [text[a:b] for a, b in Outline(text).split(Span(0, len(text)), tokens, count)]


def lines_of(*choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=12)


@st.composite
def fences(draw):
    mark = draw(st.sampled_from(["```", "````", "~~~"]))
    first, margin = draw(st.sampled_from([("", ""), ("> ", "> "), ("- ", "  "), ("1. ", "   ")]))
    inner = ["```"] * (mark != "```")
    body = draw(lines_of("x = 1", "", "# comment", "Done. Next.", "| a | b |", "中文。", *inner))
    return f"\n{margin}".join([f"{first}{mark}py", *body, mark])


TABLES = st.builds(
    lambda head, rows: "\n".join([head, *rows]),
    st.sampled_from(["| a | b |\n|---|:-:|", "名 | 值\n--- | ---"]),
    lines_of("| One. Two. | 三。四 |", "x | y"),
)
OTHERS = st.sampled_from(
    [
        "<table>\n<tr><td>One.</td></tr>\n\n<tr><td>Two.</td></tr>\n</table>",
        "$$\na = b\n- c\n$$",
        "Run:\n\n    a = 1\n\n    b = 2",
    ]
)
PROSE = st.one_of(
    lines_of("A sentence. ", "一句话。", "word ", "a | b ", "\n").map(lambda w: "So " + "".join(w)),
    st.sampled_from(["# Title", "## 标题", "- one\n- two", "---"]),
)
BLOCKS = st.one_of(
    st.tuples(fences() | TABLES | OTHERS, st.just(True)), st.tuples(PROSE, st.none())
)


@given(st.lists(BLOCKS, max_size=12), st.integers(1, 200), st.sampled_from(["\n", "\r\n"]))
def test_no_fence_or_table_is_cut(blocks, tokens, newline):
    text, kept = "", []
    for block, is_whole in blocks:
        block = block.replace("\n", newline)
        if is_whole:
            start = block.find("    ") if block.startswith("Run") else 0
            kept.append((len(text) + start, len(text) + len(block)))
        text += block + newline * 2
    parts = Outline(text).split(Span(0, len(text)), tokens, len)
    assert "".join(text[a:b] for a, b in parts) == text
    assert not any(start < cut < end for cut, _ in parts for start, end in kept)
    for a, b in parts:
        assert b - a <= tokens or any(a <= start < b for start, _ in kept) or "|" in text[a:b]


@given(
    st.lists(st.sampled_from([*"`~|-#>$ \t\r\n\na.。中", "```", "    ", "<pre>"])).map("".join),
    st.integers(0, 30),
)
def test_the_parts_of_any_text_join_to_it(text, tokens):
    parts = split(text, tokens, Estimator().count)
    assert "".join(parts) == text
    assert all(parts)


def test_a_cut_prefers_a_heading_and_never_follows_one():
    one, two = "# One\n\n" + "First words.\n\n" * 4, "# Two\n\n" + "Second words.\n\n" * 4
    assert split(one + two, 100) == [one, two]
    assert split(one + two, len(one) + 10) == [one, two]


def test_a_long_paragraph_is_cut_after_sentences():
    assert set(split("这是一句话。" * 100, 64)) == {"这是一句话。" * 10}


def test_an_indented_novel_is_not_code():
    assert max(map(len, split("    他走进了房间。\n" * 100, 60))) <= 60
