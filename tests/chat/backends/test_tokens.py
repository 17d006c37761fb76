import json
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.backends.tokens import Estimator


class Sample(NamedTuple):
    """The counts are of `text`, by the tokenizers of SmolLM2 and Qwen."""

    line: str
    smol: int
    qwen: int

    @property
    def text(self):
        return self.line * 10


SAMPLES = {
    "english": Sample(
        "The kettle had only just boiled when the lights went out, so we drank our tea in the dark "
        "and argued about whose turn it was to find the candles. ",
        smol=321,
        qwen=321,
    ),
    "simplified": Sample(
        "请帮我看看为什么这台电脑的磁盘空间总是不够用，并且告诉我哪些文件可以放心删除。",
        smol=700,
        qwen=230,
    ),
    "traditional": Sample(
        "請幫我看看為什麼這臺電腦的磁碟空間總是不夠用，並且告訴我哪些檔案可以放心刪除。",
        smol=840,
        qwen=260,
    ),
    "code": Sample(
        "def total(rows):\n    prices = [row['price'] * row.get('count', 1) "
        "for row in rows]\n    return round(sum(prices), 2)\n\n",
        smol=419,
        qwen=360,
    ),
    "numbers": Sample("2031-04-17,48213.75,0.0931,77,-12.5\n", smol=350, qwen=350),
    "json": Sample(
        '{"id":48213,"name":"Mei Lin","active":true,"tags":["admin","ops"],"score":91.5}\n',
        smol=350,
        qwen=320,
    ),
}
ENGLISH, CHINESE = SAMPLES["english"], SAMPLES["simplified"]


def taught(*samples):
    """An estimator that has seen a chat with Qwen grow by each sample."""
    estimator = Estimator()
    for length in range(1, len(samples) + 1):
        prompt = samples[:length]
        estimator.learn([s.text for s in prompt], 10 + sum(s.qwen + 5 for s in prompt))
    return estimator


@pytest.mark.parametrize("kind", SAMPLES)
def test_estimates_lean_high_but_not_far(kind):
    sample = SAMPLES[kind]
    real = max(sample.smol, sample.qwen)
    assert real <= Estimator().count(sample.text) <= 1.35 * real


def test_one_count_teaches_the_price_of_chinese():
    assert taught(ENGLISH, CHINESE).count(CHINESE.text) == pytest.approx(CHINESE.qwen, rel=0.2)


def test_an_english_start_leaves_the_price_of_chinese_alone():
    estimator = taught(*[ENGLISH] * 10)
    assert estimator.count(ENGLISH.text) == pytest.approx(ENGLISH.qwen, rel=0.1)
    assert estimator.count(CHINESE.text) == pytest.approx(Estimator().count(CHINESE.text), abs=1)


def test_a_chinese_start_does_not_cheapen_english():
    assert taught(*[CHINESE] * 10).count(ENGLISH.text) >= ENGLISH.qwen


def test_a_templates_tokens_are_not_blamed_on_a_short_message():
    estimator = Estimator()
    estimator.learn(["Hi"], 200)
    assert estimator.count(ENGLISH.text) < 1.05 * Estimator().count(ENGLISH.text)


@pytest.mark.parametrize("count", [0, -1, 12])
def test_a_count_too_low_to_be_true_teaches_nothing(count):
    estimator = Estimator()
    estimator.learn([ENGLISH.text], count)
    assert estimator.state() == Estimator().state()


def test_what_was_learnt_survives_as_json():
    estimator = taught(ENGLISH, CHINESE)
    restored = Estimator(json.loads(json.dumps(estimator.state())))
    assert restored.count(CHINESE.text) == estimator.count(CHINESE.text)
    assert Estimator({"mean": [0.5] * 5, "covariance": []}).state() == Estimator().state()


texts = st.text(st.characters() | st.sampled_from(" aA0.\n中\ud800"), max_size=80)


@given(st.lists(st.tuples(st.lists(texts, max_size=3), st.integers(0, 10**6)), max_size=6))
def test_no_counts_make_an_estimator_absurd(lessons):
    estimator = Estimator()
    for prompt, tokens in lessons:
        estimator.learn(prompt, tokens)
    assert ENGLISH.qwen / 2 < estimator.count(ENGLISH.text) < ENGLISH.qwen * 3
