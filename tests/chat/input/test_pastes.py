"""Pasted spans under any sequence of edits."""

from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.buffer import Buffer

from chat.input.draft import Draft
from chat.input.pastes import Pastes

# Capitals are pasted and small letters typed, so each character shows where it came from.
edits = st.lists(
    st.tuples(st.sampled_from(["type", "paste", "delete"]), st.integers(0, 30), st.integers(1, 4))
)


@given(edits)
def test_every_pasted_character_stays_protected_and_survives_history(edits):
    buffer = Buffer()
    pastes = Pastes(buffer)
    for kind, place, size in edits:
        buffer.cursor_position = place
        if kind == "paste":
            pastes.insert("ABAB"[:size])
        elif kind == "type":
            buffer.insert_text("abab"[:size])
        else:
            buffer.delete(size)
    draft = pastes.draft()
    assert draft.text == buffer.text
    assert all(is_pasted or text == text.lower() for text, is_pasted in draft.pieces())
    assert Draft.from_history(draft.for_history()) == draft
