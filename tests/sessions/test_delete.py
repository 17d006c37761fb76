import random
import sqlite3
from contextlib import closing, nullcontext
from itertools import count
from types import SimpleNamespace

import pytest

from sessions.messages import Attachment, Message, ToolCall
from sessions.store import Store
from tests.sessions.samples import chat, contents, fails_with


@pytest.fixture
def disk(spawn):
    """Read by another process: closing the store's files here would drop SQLite's locks."""
    code = """
        files = (file for file in path.parent.rglob("*") if file.is_file())
        print(b"".join(file.read_bytes() for file in files))
    """
    return lambda: spawn(code).stdout.read()


def test_nothing_stays_even_while_another_terminal_is_open(store, path, disk):
    other = chat(Store(path).new("/"), "innocent")
    session = store.new("/secret-folder", name="secret-name")
    session.system, session.settings = "secret-system", {"model": "secret-model"}
    files = (Attachment("secret-file", "text", "secret-data " * 2000),)
    session.append(Message("user", "secret-text " * 2000, typed="secret-typo", attachments=files))
    calls = (ToolCall("1", "edit", {"new": "secret-argument"}),)
    session.append(Message("assistant", thinking="secret-thought", calls=calls))
    session.changes.record("/secret-path", b"secret-backup", "")
    session.append(Message("tool", call_id="1"))
    session.compact("secret-summary", None)
    session.rewind(session.last_turns(1)[0])
    session.rename("secret-title")
    store.add_input(session.id, "secret-input")
    store.add_input(other.id, "innocent")
    session.close()
    assert "secret-backup" in disk()
    assert store.delete("secret") == "secret-name"
    assert "secret" not in disk()
    assert store.inputs(9) == ["innocent"]
    assert contents(store.transcript(chat(other, "goes on").id).messages) == ["innocent", "goes on"]


def test_copies_left_by_rows_that_changed_pages_go_too(store, disk):
    dice = random.Random(8)  # without the rewrite, this seed leaves text behind
    sessions = [store.new("/") for _ in range(8)]
    for _ in range(600):
        number = dice.randrange(8)
        session = sessions[number]
        if session.messages and dice.random() < 0.5:
            session.messages[-1].content += f"mark{number}x" * dice.randrange(1, 40)
            session.update(session.messages[-1])
        else:
            chat(session, f"mark{number}x" * dice.randrange(1, 30))
            store.add_input(session.id, session.messages[-1].content)
            session.changes.record(f"/mark{number}x", session.messages[-1].content.encode(), "")
    for number, session in enumerate(sessions[:6]):
        session.close()
        store.delete(session.id)
        assert f"mark{number}x" not in disk()


def test_only_what_a_fork_shares_is_spared(store, disk):
    first = chat(store.new("/"), "shared-by-all", "answer", "undone-early")
    first.rewind(first.messages[-1])
    second = chat(first.fork(), "shared-by-two")
    third = second.fork()
    chat(first, "only-first")
    chat(second, "only-second")
    for session in (first, second):
        session.close()
        store.delete(session.id)
    left = disk()
    assert not any(text in left for text in ("undone-early", "only-first", "only-second"))
    assert contents(store.transcript(third.id).messages)[::2] == ["shared-by-all", "shared-by-two"]
    assert store.search("shared-by-all", 5)[0].session.id == third.id
    third.close()
    store.delete(third.id)
    assert "shared-by" not in disk()


def test_copies_go_unless_a_fork_or_another_session_needs_them(store, disk):
    def edit(session, content):
        chat(session, "go").changes.record("/file", content, "")
        session.save()
        return session

    first = edit(store.new("/"), b"copy-before-fork")
    fork, other = first.fork(), edit(store.new("/"), b"copy-in-both")
    edit(edit(first, b"copy-in-both"), b"copy-only-first").close()
    store.delete(first.id)
    assert "copy-only-first" not in disk()
    for session, content in ((fork, b"copy-before-fork"), (other, b"copy-in-both")):
        assert list(map(session.changes.content_before, session.changes.pending())) == [content]
        session.close()
        store.delete(session.id)
    assert "copy-" not in disk()


@pytest.mark.parametrize("stop_at", [None, 1, 4, 7])
def test_others_write_between_the_steps_of_a_deletion(store, path, disk, monkeypatch, stop_at):
    """Also when it is interrupted, and the next one has to finish its work."""
    other = chat(Store(path).new("/"), *(f"text {number}" for number in range(450)))
    for name in ("one", "two"):
        chat(store.new("/", name=name), "doomed " * 99).close()
    pauses = []

    def write(seconds):
        pauses.append(seconds)
        other.messages[0].content += "!"
        other.update(other.messages[0])
        chat(other, "more")
        if len(pauses) == stop_at:
            raise KeyboardInterrupt

    clock = SimpleNamespace(monotonic=count(0, 0.05).__next__, sleep=write)  # one batch a step
    monkeypatch.setattr("sessions.wipe.time", clock)
    with pytest.raises(KeyboardInterrupt) if stop_at else nullcontext():
        store.delete("one")
    assert contents(store.transcript(other.id).messages) == contents(other.messages)
    store.delete("two")
    assert len(pauses) > 8
    assert contents(store.transcript(other.id).messages) == contents(other.messages)
    assert "doomed" not in disk()


def test_an_open_session_cannot_be_deleted(store, path):
    session = chat(Store(path).new("/"), "mine")
    with fails_with("store.in_use"):
        store.delete(session.id)
    assert store.latest() == session.id


def test_it_says_so_when_a_reader_keeps_the_journal(path, monkeypatch):
    monkeypatch.setattr("sessions.database.BUSY_SECONDS", 0.05)
    store = Store(path)
    chat(store.new("/", name="x"), "text").close()
    with closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM messages")
        with fails_with("store.not_wiped"):
            store.delete("x")
    assert store.recent(5) == []
