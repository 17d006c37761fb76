from hypothesis import given
from hypothesis import strategies as st

from sessions.messages import Message
from sessions.store import Scope, Store
from tests.sessions.samples import chat, every_kind

FILLER = "padding 填充 " * 700


def found(store, text, limit=99):
    return [hit.session.id for hit in store.search(text, limit)]


def test_any_query_is_text(store):
    text = """請檢查系統。Straße İs 50%_off "a" OR b* NEAR(x) it's C++ a\\b 🐺 ПРИВЕТ -n"""
    chat(store.new("/", name="one"), text)
    chat(store.new("/", name="two"), "50 off or near")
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


def test_an_answer_that_grows_is_found(store):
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
def test_any_part_of_any_text_is_found(text, data):
    start = data.draw(st.integers(0, len(text)))
    query = text[start : data.draw(st.integers(start, len(text)))]
    store = Store(None)
    chat(store.new("/", name="it"), "padding " * 1024 + text)
    assert found(store, query) == (["it"] if query.strip() else [])
    store.close()


def test_words_are_found_in_any_order_and_the_phrase_first(store):
    chat(store.new("/", name="phrase"), "the Red 狐狸", "狐狸 is red")
    chat(store.new("/", name="together"), "狐狸是 red 的", "red")
    chat(store.new("/", name="apart"), "red", "狐狸")
    chat(store.new("/", name="half"), "red red")
    assert found(store, "red 狐狸") == ["phrase", "together", "apart"]
    assert [hit.match for hit in store.search("red 狐狸", 2)] == ["Red 狐狸", "red"]


def test_a_scope_keeps_to_a_folder_and_a_time(store):
    for name, folder in {"top": "/a", "below": "/a/b", "beside": "/ab"}.items():
        chat(store.new(folder, name=name), "needle")
    for scope, names in {
        Scope(folder="/a"): ["below", "top"],
        Scope(folder="/"): ["beside", "below", "top"],
        Scope(store.info("below").updated, "/a"): ["below"],
    }.items():
        assert [hit.session.id for hit in store.search("needle", 9, scope)] == names
        assert [info.id for info in store.recent(9, scope)] == names
