"""Kills, a full disk, and many processes at once."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from sessions.messages import Message, ToolCall
from sessions.store import Store
from tests.sessions.samples import chat, contents, fails_with


def is_sound(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


TALKER = """
    session = Store(path).open_or_new(sys.argv[2], "/")
    def saved():
        print(len(session.messages), len(session.messages[-1].content))
    while True:
        session.append(Message("user", "go")); saved()
        answer = Message("assistant", status="streaming")
        session.append(answer); saved()
        for _ in range(5):
            answer.content += "字" * 200
            session.update(answer); saved()
        answer.calls = (ToolCall("1", "first", {}), ToolCall("2", "second", {}))
        answer.status = "complete"
        session.update(answer)
        for call in answer.calls:
            session.append(Message("tool", "ok", call_id=call.id)); saved()
"""


def test_a_kill_at_any_moment_loses_nothing_that_was_saved(spawn, path):
    dice = random.Random(5)
    for number in range(15):
        child = spawn(TALKER, f"chat{number}")
        lines = [child.stdout.readline() for _ in range(dice.randint(1, 60))]
        time.sleep(dice.random() / 500)
        child.kill()
        whole = [line for line in (*lines, *child.stdout) if line.endswith("\n")]
        count, length = map(int, whole[-1].split())
        child.wait()
        store = Store(path)
        messages = store.open(f"chat{number}").messages
        assert len(messages[count - 1].content) >= length
        for message in messages:
            if message.role == "assistant":
                assert message.status == ("complete" if message.calls else "cut_off")
        calls = [call.id for message in messages for call in message.calls]
        assert calls == [message.call_id for message in messages if message.role == "tool"]
        store.close()
    assert is_sound(path)


def test_a_call_left_open_gets_one_cancelled_result(store):
    session = chat(store.new("/", name="x"), "go")
    calls = tuple(ToolCall(call_id, "tool", {}) for call_id in "aab")
    session.append(Message("assistant", calls=calls))
    session.append(Message("tool", call_id="a"))
    assert len(store.transcript("x").messages) == 3  # still running, for all a reader knows
    session.close()
    for _ in range(2):
        again = store.open("x")
        results = [(message.call_id, message.status) for message in again.messages[2:]]
        assert results == [("a", "complete"), ("a", "cancelled"), ("b", "cancelled")]
        again.close()


def test_one_writer_until_it_dies(spawn, store):
    child = spawn("""
        session = Store(path).open_or_new("x", "/")
        print("named"); input()
        session.append(Message("assistant", "half", status="streaming"))
        print("stored"); input()
    """)
    child.stdout.readline()
    with fails_with("store.in_use"):
        store.open_or_new("X", "/")
    print(file=child.stdin, flush=True)
    child.stdout.readline()
    with fails_with("store.in_use"):
        store.open("x")
    assert store.transcript("x").messages[0].status == "streaming"
    child.kill()
    child.wait()
    assert store.transcript("x").messages[0].status == "cut_off"
    assert store.open("x").messages[0].status == "cut_off"


def test_finished_messages_are_synced_and_partial_ones_are_not(store):
    def is_synced():
        return store._database.query("PRAGMA synchronous") == [(2,)]

    session = chat(store.new("/"), "question")
    assert is_synced()
    answer = Message("assistant", "half", status="streaming")
    session.append(answer)
    assert not is_synced()
    answer.status = "complete"
    session.update(answer)
    assert is_synced()


def test_a_closed_session_writes_no_more(store):
    session = chat(store.new("/"), "one")
    session.close()
    with fails_with("store.closed"):
        chat(session, "two")
    session.close()
    assert contents(store.open(session.id).messages) == ["one"]


def test_many_processes_create_and_share_one_store(spawn, path):
    code = """
        print("ready"); input()
        store = Store(path)
        session = store.new("/", name=sys.argv[2])
        for number in range(40):
            session.append(Message("user", f"{session.id}:{number}:" + "." * 500))
            store.add_input(session.id, "typed")
            assert store.search(f"{session.id}:{number}:", 5)[0].session.id == session.id
        spare = session.fork()
        spare.close()
        store.delete(spare.id)
    """
    children = [spawn(code, f"p{number}") for number in range(6)]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    assert [child.wait() for child in children] == [0] * 6
    store = Store(path)
    assert len(store.recent(99)) == 6
    for info in store.recent(99):
        said = [text.rstrip(".") for text in contents(store.transcript(info.id).messages)]
        assert said == [f"{info.id}:{number}:" for number in range(40)]
    assert is_sound(path)


@pytest.mark.parametrize("stored_before", [False, True])
def test_what_a_full_disk_refused_is_written_once_there_is_room(spawn, store, stored_before):
    pytest.importorskip("resource")
    code = """
        import resource
        def room(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        session = Store(path).new("/", name="x")
        if sys.argv[2] == "True":
            session.append(Message("user", "before"))
        room(1)
        answer = Message("assistant", "half", status="streaming")
        def finish():
            answer.content, answer.status = "whole" * 9000, "complete"
            session.update(answer)
        for step in (
            lambda: session.append(Message("user", "undone")),
            lambda: session.rewind(session.messages[-1]),
            lambda: session.append(Message("user", "question")),
            lambda: session.append(answer),
            finish,
            lambda: session.compact("summary", answer),
            lambda: session.fork("twin"),
        ):
            try:
                step()
            except StoreError as error:
                print(error.key)
        print(len(session.transcript().parents))
        room(resource.RLIM_INFINITY)
        session.append(Message("user", "after"))
    """
    output = spawn(code, stored_before).stdout.read().split()
    assert output == ["store.failed"] * 7 + [str(4 + stored_before)]
    transcript = store.transcript("x")
    wanted = ["before"] * stored_before + ["question", "whole" * 9000, "summary", "after"]
    assert contents(transcript.messages) == wanted
    assert {message.status for message in transcript.messages} == {"complete"}
    assert [hit.session.id for hit in store.search("undone", 5)] == ["x"]
    assert len(store.recent(5)) == 1


@pytest.mark.parametrize("ending", ["store.close()", "os._exit(0)"])
def test_a_session_opens_on_a_disk_that_is_full_from_the_start(spawn, path, ending):
    pytest.importorskip("resource")
    spawn(f"""
        import os
        store = Store(path)
        store.new("/", name="x").append(Message("assistant", "half", status="streaming"))
        {ending}
    """).wait()
    child = spawn("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        store = Store(path)
        session = store.open("x")
        print(session.messages[0].status, len(store.search("half", 5))); input()
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        session.append(Message("user", "after"))
    """)
    assert child.stdout.readline() == "cut_off 1\n"
    other = Store(path)  # is not locked out meanwhile
    print(file=child.stdin, flush=True)
    assert child.wait() == 0
    assert contents(other.transcript("x").messages) == ["half", "after"]
    assert is_sound(path)


def test_a_locked_store_is_named_and_closing_makes_up_for_it(path, monkeypatch):
    monkeypatch.setattr("sessions.database.BUSY_SECONDS", 0.05)
    store = Store(path)
    session = store.new("/", name="x")
    session.append(Message("assistant", "half", status="streaming"))
    session.close()
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        session = Store(path).open("x")  # opens, though the mark cannot be written yet
        with fails_with("store.busy"):
            chat(session, "kept")
    session.close()
    assert [message.status for message in store.open("x").messages] == ["cut_off", "complete"]
