import random

import pytest

from chat.core.parsing.repetition import CHECK_EVERY, RepetitionDetector
from tests.bench import workloads

PROSE = "".join(workloads.reply("paragraph", 1000))


def stops_at(text, size=4):
    detector = RepetitionDetector()
    ends = range(size, len(text) + size, size)
    return next((end for end in ends if detector.feed(text[end - size : end])), None)


@pytest.mark.parametrize(
    ("unit", "within"),
    [
        ("the ", 2000),
        ("的", 2000),
        ("我需要再检查一下这个文件。", 2600),
        ("Wait, let me check again. ", 5200),
        ("\n", 8000),
        ("!", 8000),
        pytest.param(PROSE[:500], 8000, id="paragraph"),
        pytest.param(PROSE[:1900], 11_400, id="page"),
    ],
)
def test_a_loop_is_found_whatever_the_chunks(unit, within):
    text = PROSE + unit * (20_000 // len(unit))
    end = stops_at(text, 1)
    assert len(PROSE) < end <= len(PROSE) + within + CHECK_EVERY
    for size in random.Random(0).sample(range(2, 3000), 3):
        assert end <= stops_at(text, size) < end + size


LEGITIMATE = {
    "table rule": "|" + "------------|" * 200,
    "zero matrix": ("[" + "0.0, " * 29 + "0.0],\n") * 30,
    "zero table": ("| 0 " * 30 + "|\n") * 30,
    "hello": "hello\n" * 100,
    "lines": "I will not talk in class, nor throw paper at my friends.\n" * 100,
    "Chinese lines": "我再也不迟到了。\n" * 100,
    "numbered": "".join(f"{number}. hello\n" for number in range(5000)),
    "chorus": PROSE[:600] * 5,
    **{shape: "".join(workloads.reply(shape, 30_000)) for shape in workloads.SHAPES},
}


@pytest.mark.parametrize("name", LEGITIMATE)
def test_what_people_ask_for_is_no_loop(name):
    assert stops_at(LEGITIMATE[name]) is None
