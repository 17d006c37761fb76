import os
import re
import stat

import pytest

from sessions.messages import Attachment, Message
from sessions.store import Store
from tests.sessions.samples import chat, contents, every_kind, fails_with, fields


def test_everything_in_a_session_comes_back(store, path):
    session = store.new("/project")
    session.settings, session.system = {"model": "qwen3:4b", "think": True}, "Be brief."
    for message in every_kind():
        session.append(message)
    session.close()
    again = Store(path).open(session.id)
    assert fields(again.messages) == fields(every_kind())
    assert [(m.id, m.created) for m in again.messages] == [
        (m.id, m.created) for m in session.messages
    ]
    assert (again.settings, again.system) == (session.settings, "Be brief.")
    assert (again.title, again.folder, again.summary) == ("檢查系統狀態", "/project", None)
    [info] = store.recent(5)
    assert (info.id, info.model, info.message_count) == (session.id, "qwen3:4b", 6)


def test_line_separators_nul_and_surrogates_do_not_block_resume(store):
    session = chat(store.new("/caf\udce9"), "a\u2028b\x00c\r\n", "\ud83d\udc3a \udce4")
    session.append(Message("user", details={"odd": "\udce4"}))
    session.close()
    again = store.open(session.id)
    assert contents(again.messages) == ["a\u2028b\x00c\r\n", "🐺 \ufffd", ""]
    assert store.search("\x00c", 5)[0].match == "\x00c"


def test_nothing_is_written_before_the_first_message(store):
    session = store.new("/")
    session.rename("Plans")
    session.save()
    assert re.fullmatch("[0-9a-f]{6}", session.id)
    assert (session.stored, store.recent(5), store.latest()) == (False, [], None)
    chat(session, "hi")
    assert (session.stored, store.recent(5)[0].title) == (True, "Plans")


def test_ids_match_exactly_then_by_unique_prefix(store):
    for name in ("cli", "client", "clinic", "工作筆記", "50%"):
        chat(store.new("/", name=name), name).close()
    for given, found in (("cli", "cli"), (" CLIE ", "client"), ("工作", "工作筆記"), ("5", "50%")):
        assert store.info(given).id == found
    with fails_with("store.ambiguous") as caught:
        store.open("cl")
    assert caught.value.values["choices"] == "cli, client, clinic"
    for unknown in ("", "%", "c_i", "clients", "\udce4"):
        with fails_with("store.unknown"):
            store.open(unknown)
    assert not store.open_or_new("clie", "/").stored
    assert contents(store.open_or_new("CLI", "/").messages) == ["cli"]


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 101, "\udce4"])
def test_unusable_names_are_refused(store, name):
    with fails_with("store.bad_name"):
        store.open_or_new(name, "/")


def test_a_name_is_never_a_path(store, home):
    chat(store.new("/", name="../../escape"), "hi")
    assert {file.name.split(".")[0] for file in home.iterdir()} == {"sessions"}
    with fails_with("store.exists"):
        store.new("/").fork("../../escape")


def test_a_one_shot_run_is_latest_only_once_continued(store):
    first = chat(store.new("/"), "one")
    run = chat(store.new("/", listed=False), "two", "answer")
    run.close()
    assert [info.id for info in store.recent(5)] == [run.id, first.id]
    again = store.open(run.id)
    again.save()
    assert store.latest() == first.id
    chat(again, "three")
    assert store.latest() == run.id


def test_titles(store):
    assert chat(store.new("/"), "  two\n lines ", "a", "later").title == "two lines"
    assert chat(store.new("/"), "長" * 500).title == "長" * 79 + "…"
    session = store.new("/")
    session.append(Message("user", attachments=(Attachment("a.diff", "text", "+"),)))
    assert session.title == "a.diff"
    session.rewind(session.messages[0])
    assert chat(session, "edited").title == "edited"
    with fails_with("store.empty_title"):
        session.rename(" \n")


def test_a_detached_session_goes_on_without_writing(store):
    live = chat(store.new("/"), "one", "two")
    copy = chat(store.detached(live.id), "three", "four")
    copy.rename("Other")
    copy.rewind(copy.messages[-1])
    twin = chat(copy.fork(), "five")
    assert contents(twin.transcript().messages) == ["one", "two", "three", "five"]
    copy.close()
    assert [(info.title, info.message_count) for info in store.recent(5)] == [("one", 2)]
    assert store.search("three", 5) == []


def test_a_store_in_memory_leaves_no_file(home, monkeypatch):
    monkeypatch.chdir(home)
    store = Store(None)
    session = chat(store.new("/", name="x"), "hello " * 3000)
    store.add_input(session.id, "hello")
    session.close()
    assert store.search("hello", 5)[0].session.id == "x"
    assert store.delete("x") == "x"
    assert list(home.iterdir()) == []


def test_inputs_and_last_models(store, monkeypatch):
    monkeypatch.setattr("sessions.store.INPUTS_KEPT", 4)
    for text in ("gone", "a", "b\nb", "a", "c"):
        store.add_input("id", text)
    assert (store.inputs(10), store.inputs(1)) == (["c", "a", "b\nb"], ["c"])
    store.set_last_model("here", "old")
    store.set_last_model("here", "new")
    assert (store.last_model("here"), store.last_model("there")) == ("new", None)


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_all_files_are_private(tmp_path):
    path = tmp_path / "data" / "sessions.db"

    def modes():
        files = (path.parent, *path.parent.rglob("*"))
        return {(file.is_dir(), stat.S_IMODE(file.stat().st_mode)) for file in files}

    store = Store(path)
    chat(store.new("/"), "hi")
    assert modes() == {(True, 0o700), (False, 0o600)}
    store.close()
    path.chmod(0o644)  # as a backup might bring it back
    store = Store(path)
    assert modes() == {(True, 0o700), (False, 0o600)}
    store.close()


def test_a_new_chat_imports_nothing_heavy(spawn):
    child = spawn("""
        Store(path).new("/")
        print({"filelock", "hashlib", "asyncio", "pyfastcdc"} & set(sys.modules))
    """)
    assert child.stdout.read() == "set()\n"
