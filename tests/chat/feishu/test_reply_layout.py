"""Whatever a model writes, every card is accepted, notifies nobody, and no text is lost."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.core.events import TurnEnded
from chat.feishu.cards import markdown
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.reply_layout import CardStart, ReplyLayout, ReplySnapshot
from chat.feishu.cards.templates import Templates, card_size
from tests.chat.feishu.driver import call
from tests.support.feishu import Message
from tests.support.feishu_cards import PARSER, as_read, check_card

TEMPLATES = Templates()
TABLE = "| a | b |\n|---|---|\n| 1 | 2 |\n\n"
FRAGMENTS = [
    *("\n", "\n", "\n\n", "\r\n", " ", "    ", "\t", "> ", "- ", "1. ", "# ", "---", "===", ":"),
    *("`", "``", "```", "\n```\n", "\n````\n", "\n~~~\n", "```py\n", "  ```\n", "\\", '"', "*"),
    *("|", "|---|", "-|-", TABLE, TABLE * 2, "> |a|\n> |-|\n", "!", "[", "]", "(", ")", "]: "),
    *("![", "](", "![a](http://x/y.png)", "![](https://x)", "<", ">", "<at id=all></at>", "<AT"),
    *("<person id=x>", "<font color=red>", "<a href=x>", "<br>", "&#60;", "{{answer}}", "\x00"),
    *("\x1b[31m", "\u202e", "\ud83d", "🐺", "中文。", "http://x", "<https://x>", "WORD", "WORD"),
]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=10, max_size=150).map("".join)


def lay_out(answer="", max_bytes=27_000, growing=(), **parts):
    """The cards of a reply that had each length in `growing` on its way."""
    cards, start, done = CardFactory(TEMPLATES, "zh-Hans", Path(), max_bytes), CardStart(), []
    for length in (*growing, None):
        end = TurnEnded("complete", "") if length is None else None
        reply = ReplySnapshot(
            "m", "complete" if end else "working", answer[:length], end=end, **parts
        )
        while True:
            page = ReplyLayout(cards, reply, start).render()
            assert check_card(page.card) == [] and card_size(page.card) <= max_bytes
            if page.next or end:
                done.append(Message("", [page.card]))
            if not page.next:
                break
            assert (page.next.offset, page.next.call) > (start.offset, start.call)
            start = page.next
    return done


def answers(*arguments, **options):
    found = (card.element("answer") for card in lay_out(*arguments, **options))
    return [element["content"] for element in found if element]


@given(hostile, st.sampled_from([1300, 1600, 27_000]), st.lists(st.integers(0, 900), max_size=3))
def test_any_answer_is_accepted_whole(answer, max_bytes, growing):
    numbers = iter(range(0x7000, 0x7600))
    answer = re.sub("WORD", lambda _: chr(next(numbers)), answer)
    shown = "".join(answers(answer, max_bytes, sorted(growing)))
    first_seen = dict.fromkeys(re.findall("[\u7000-\u75ff]", shown))  # a table's head may repeat
    assert list(first_seen) == re.findall("[\u7000-\u75ff]", answer)


@given(hostile, hostile, hostile)
def test_any_reasoning_name_and_output_stay_in_their_place(reasoning, name, output):
    [card] = lay_out(reasoning=reasoning, calls=(call(name, output=output + "."),))
    for panel, kinds in (("thinking", ["fence"]), ("calls", ["paragraph_open", "fence"])):
        tokens = PARSER.parse(card.element(panel)["elements"][0]["content"])
        assert [token.type for token in tokens if token.map and token.level == 0] == kinds


@given(hostile)
def test_literal_text_reads_as_it_was_written(text):
    assert as_read(markdown.literal(text)).split() == markdown.clean(text).split()


def test_ordinary_markdown_is_left_as_it_is():
    source = (
        "# 标题\n\n**注意：**`vec![1]` 和 `List<T>`，见[文档](https://example.com)！\n\n"
        f"- one\n  - two\n\n> quote\n\n{TABLE}---\n\n"
        '```html\n<a href="x">![</a>\n\n```\n\n|a|\n|-|\n|x<br>y|'
    )
    assert answers(source) == [source]


@pytest.mark.parametrize(
    "text",
    [
        "Use List<String> if 0<a or b>1",
        "<at id=all></at> <font color='red'>x</font>",
        "see [notes](docs/notes.md) and ![plot](plot.png)",
        "[1]: https://example.com",
    ],
)
def test_what_feishu_would_obey_or_hide_is_shown_as_written(text):
    assert as_read(*answers(text)).strip() == text


@pytest.mark.parametrize(
    "line", ["<at id=all></at>", "x = '<person id=1>' * 2", "![logo](a.png)", "if a <at and b_:"]
)
def test_code_that_feishu_would_act_on_copies_as_written(line):
    [block] = answers(f"```py\nbefore\n{line}\nafter\n```")
    assert as_read(block).split() == ["py", "before", *line.split(), "py", "after"]
    assert as_read(*answers(f"Use `{line}` here")).strip() == f"Use {line} here"


def test_a_mention_in_an_excerpt_is_broken_up_visibly():
    [card] = lay_out(reasoning="<at id=all> ![a](b)")
    assert "<·at id=all> !·[a](b)" in card.text


def test_an_image_becomes_a_link():
    [shown] = answers("![plot](https://x.test/p.png) ![](https://x.test/q.png)")
    assert as_read(shown).split() == ["!plot", "https://x.test/p.png", "!🖼", "https://x.test/q.png"]


def test_tables_past_the_third_are_fenced():
    kinds = [token.type for token in PARSER.parse(*answers(TABLE * 5))]
    assert (kinds.count("table_open"), kinds.count("fence")) == (3, 2)


def test_a_fence_inside_a_list_moves_to_the_start_of_its_line():
    source = "1. Run:\n    ```sh\n    make\n      all\n    ```\n    Then wait.\n2. Done"
    assert answers(source) == ["1. Run:\n```sh\nmake\n  all\n```\nThen wait.\n2. Done"]


def test_a_fence_that_is_still_open_or_holds_another_is_closed():
    assert answers("````md\n```py\nx\n```") == ["````md\n```py\nx\n```\n````"]


def test_a_block_that_fits_a_card_of_its_own_is_not_split():
    prose, code = "word " * 3000 + "end", "```py\n" + "x = 1\n\n" * 1500 + "```"
    assert answers(f"{prose}\n\n{code}") == [prose, code]


@pytest.mark.parametrize(
    ("opening", "line", "closing"),
    [("```py\n", "x = {}", "\n```"), ("| n |\n|---|\n", "| {} |", ""), ("", "- item {}", "")],
)
def test_a_block_longer_than_a_card_is_reopened_on_the_next(opening, line, closing):
    lines = [line.format(number) for number in range(900)]
    pages = answers(
        opening + "\n".join(lines) + closing, max_bytes=4000, growing=range(0, 9000, 700)
    )
    assert len(pages) > 2 and all(p.startswith(opening) and p.endswith(closing) for p in pages)
    bodies = (page.removeprefix(opening).removesuffix(closing) for page in pages)
    assert "\n".join(bodies).split("\n") == lines


@pytest.mark.parametrize("unit", ["长", "🐺", "\\", '"', "<", "![", "\x1b", "a`", "|\n"])
def test_one_endless_run_is_cut_anywhere_it_must_be(unit):
    pages = answers("x" + unit * 6000, max_bytes=4000)
    wanted = markdown.clean(unit).strip()[-1]
    shown = "".join(pages).replace(f"&#{ord(wanted)};", wanted)
    assert shown.count(wanted) >= 6000 and len(pages) < 20


def test_every_call_gets_its_row_however_many_there_are():
    calls = tuple(call(f"tool{n}", output="出" * 600, id=str(n)) for n in range(250))
    cards = lay_out("The answer.", calls=calls, reasoning="想" * 3000, max_bytes=18_500)
    names = re.findall(r"tool\d+", "".join(card.text for card in cards))
    assert names == [f"tool{n}" for n in range(250)]
    assert cards[-1].element("answer")["content"] == "The answer."


def test_a_reply_with_nothing_in_it_is_not_an_empty_card():
    assert answers("") == ["（没有内容）"]
