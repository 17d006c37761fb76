import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions import index
from sessions.database import Database
from sessions.messages import Message
from sessions.store import Store
from tests.sessions.samples import chat, every_kind

FILLER = "padding 填充 " * 700  # enough to push what came before it into the index


def found(store, text, limit=99):
    return [hit.session.id for hit in store.search(text, limit)]


@pytest.mark.parametrize("indexed", [False, True])
def test_any_query_is_text(store, indexed):
    text = """請檢查系統。Straße İs 50%_off "a" OR b* NEAR(x) it's C++ a\\b 🐺 ПРИВЕТ -n"""
    chat(store.new("/", name="one"), text, FILLER * indexed)
    chat(store.new("/", name="two"), "50 off or near", FILLER * indexed)
    queries = "系統 查 檢查系統。 % _ \" * ' \\ 🐺 c++ NEAR( привет STRASSE tra -n"
    for query in (*queries.split(" "), '"a" OR b*', " 系統 "):
        [hit] = store.search(query, 9)
        assert hit.session.id == "one"
        assert hit.match.casefold() == query.strip().casefold()
        assert hit.before + hit.match + hit.after == text
    for query in ("系查", "", "  ", "5_", "'; DROP TABLE messages; --", "x" * 100_000, "\udce4"):
        assert found(store, query) == []


def test_reasoning_typed_text_results_titles_and_ids_are_searched(store):
    session = store.new("/", name="work")
    for message in every_kind():
        session.append(message)
    session.rename("Holiday plans")
    for query in ("should edit", "目統", "no room", "holiday", "WORK"):
        assert found(store, query) == ["work"]


def test_one_hit_for_each_session_newest_first(store):
    for name in "abc":
        chat(store.new("/", name=name), "needle", FILLER, "needle again", FILLER)
    assert found(store, "needle") == ["c", "b", "a"]
    assert [hit.after for hit in store.search("needle", 2)] == [" again"] * 2


def test_an_answer_that_grows_after_being_indexed_is_found(store):
    answer = Message("assistant", "start", status="streaming")
    session = store.new("/", name="slow")
    session.append(answer)
    chat(store.new("/"), FILLER)
    answer.content += " middle"
    session.update(answer)
    assert found(store, "middle") == ["slow"]
    answer.content, answer.status = "start middle finish", "complete"
    session.update(answer)
    assert found(store, "finish") == ["slow"]


def test_a_huge_message_is_searched_to_its_end(store):
    chat(store.new("/", name="big"), "x" * 2_000_000 + "尾巴")
    [hit] = store.search("尾巴", 5)
    assert (len(hit.before), hit.match, hit.after) == (80, "尾巴", "")


@given(st.text(st.sampled_from("abcdeFG ß\0系統🐺") | st.characters(codec="utf-8")), st.data())
def test_the_index_never_hides_a_match(text, data):
    start = data.draw(st.integers(0, len(text)))
    query = text[start : data.draw(st.integers(start, len(text)))]
    store = Store(None)
    chat(store.new("/", name="it"), "padding " * 1024 + text)
    assert found(store, query) == (["it"] if query.strip() else [])
    store.close()


def test_many_passages_agree_with_reading_everything(store, path):
    dice = random.Random(1)
    words = ["".join(dice.choices("abcdefgh系統檢查", k=dice.randint(1, 7))) for _ in range(20_000)]
    texts = {f"#{number}": [] for number in range(10)}
    sessions = {name: store.new("/", name=name) for name in texts}
    for name in dice.choices(list(texts), k=300):
        texts[name].append(" ".join(dice.choices(words, k=20)) + "." * 2500)
        chat(sessions[name], texts[name][-1])
    sessions["#3"].close()
    del texts[store.delete("#3")]
    for query in dice.sample(words, 150):
        wanted = {name for name, said in texts.items() if any(query in text for text in said)}
        assert set(found(store, query)) == wanted
    database = Database(path)
    with database.reading():
        assert database.run("SELECT count(*) FROM sheets").fetchone() == (3,)
        assert len(list(index.candidates(database, "無"))) == 1  # only what is not indexed yet
    database.close()
