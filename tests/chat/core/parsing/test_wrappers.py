import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from chat.core.parsing.wrappers import Unwrapper

cuts = st.lists(st.integers(0, 60), max_size=8)
PIECES = [*'{}":, \n\\a中', '{"answer":', '{ "reply" : "', '"kind"', '"x"', '"}']


def unwrapped(text, cuts):
    unwrapper = Unwrapper()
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
