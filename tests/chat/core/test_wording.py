"""What reads a message's wording takes any text, and only a bounded stretch of it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from chat.core.memory import asks_to_remember
from chat.core.prompting.intent import Intent
from chat.core.prompting.language import reply_language
from chat.core.prompting.long_text import is_about_whole, target_language, transform_of
from sessions.messages import Message

PIECES = [*"a_A ./`@?，\n中", "translate ", "to ", "remember ", "翻译", "add ", "run ", "what "]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def read(text):
    message = Message("user", text)
    readers = reply_language, is_about_whole, target_language, transform_of
    return Intent.of(message), asks_to_remember(message), *(reader(text) for reader in readers)


@given(texts, texts, texts)
@settings(max_examples=40)
def test_the_middle_of_a_long_message_is_never_scanned(start, middle, other):
    start, end = start + " ok" * 700, " ok" * 100
    assert read(start + middle * 20_000 + end) == read(start + other + end)
