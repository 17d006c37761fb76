import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.core.parsing.wrappers import Unwrapper

cuts = st.lists(st.integers(0, 60), max_size=8)
PIECES = [*'{}":, \n\\a中', '{"answer":', '{ "reply" : "', '"kind"', '"x"', '"}']


def unwrapped(text, cuts, **options):
    unwrapper = Unwrapper(**options)
    shown = [unwrapper.feed(text[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    return "".join(shown) + unwrapper.finish()


@given(st.text(max_size=50), st.sampled_from(["", '{"kind": "general"}\n']), st.booleans(), cuts)
def test_a_wrapped_answer_comes_out_exactly(answer, kind, is_indented, cuts):
    wrapped = json.dumps({"answer": answer}, indent=4 if is_indented else None)
    assert unwrapped(kind + wrapped, cuts) == answer


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), cuts)
def test_any_other_text_is_untouched(text, cuts):
    shown = unwrapped(text, cuts)
    assert shown == unwrapped(text, [])
    assert shown == text or list(json.loads(text, strict=False).values()) == [shown]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Which port is set? Port 80.", "Port 80."),
        ("Which port is set?\n\n.env says 80.", ".env says 80."),
        ("Which port is set depends on it.", "Which port is set depends on it."),
        ("Which port is set?", ""),
        ("Which", "Which"),
        ('"端口是 80。"\n', "端口是 80。"),
        ('"80"', '"80"'),
        ('"Port." is all it says.', '"Port." is all it says.'),
    ],
)
@given(cuts=cuts)
def test_a_repeated_question_and_quotes_around_a_sentence_are_taken_off(text, shown, cuts):
    assert unwrapped(text, cuts, question="Which port is set?", unquotes=True) == shown
