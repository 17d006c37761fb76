"""Stores that are old, too new, damaged or not ours."""

import gzip
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from sessions.errors import StoreError
from sessions.mailbox import Mailbox
from sessions.schema import MIGRATIONS
from sessions.store import Store
from tests.sessions.samples import chat, contents, every_kind, fails_with, fields
from tests.support.running import OLLARK

# Written by the first release, and never to be made again: every later version must read it.
FORMAT_1 = gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes())


def change(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_store_of_the_first_format_is_read_whole(path):
    path.write_bytes(FORMAT_1)
    store = Store(path)
    assert [info.id for info in store.recent(9)] == ["one-shot", "killed", "fork", "first"]
    assert store.latest() == "killed"
    first = store.open("first")
    assert (first.title, first.system, first.folder) == ("第一次", "Be brief.", "/project")
    assert first.settings == {"model": "qwen3:4b", "options": {"num_ctx": 8192}, "think": True}
    assert (first.summary, contents(first.messages)) == ("A summary.", ["kept", "second try"])
    assert fields(first.transcript().messages[:6]) == fields(every_kind())
    assert "first try" in contents(first.transcript().parents)
    assert contents(store.open("fork").messages) == ["kept", "second try", "forked"]
    assert [m.status for m in store.open("killed").messages] == ["complete", "cut_off", "cancelled"]
    for text in ("系", "目統", "sho", "should edit it", "padding"):
        assert [hit.session.id for hit in store.search(text, 9)] == ["first"]
    copies = [(each.path, first.changes.content_before(each)) for each in first.changes.pending()]
    assert copies == [("/project/notes.md", b"old\x00\xff"), ("/project/new.md", None)]
    assert (store.inputs(9), store.last_model("local")) == (["檢察目統狀態"], "qwen3:4b")
    assert Mailbox(path).collect("approval") == "once"
    assert len(store.transcript(chat(first, "more").id).messages) == 12


def test_a_migration_runs_once_and_wholly_or_not_at_all(path, monkeypatch):
    path.write_bytes(FORMAT_1)
    step = "ALTER TABLE sessions ADD COLUMN pinned"
    monkeypatch.setattr("sessions.store.MIGRATIONS", (*MIGRATIONS, (step, "NONSENSE")))
    with closing(Store(path)) as store, fails_with("store.failed"):
        assert len(store.transcript("first").messages) == 11  # it can still be read
        store.add_input("first", "more")
    assert path.read_bytes() == FORMAT_1
    monkeypatch.setattr("sessions.store.MIGRATIONS", (*MIGRATIONS, (step,)))
    assert Store(path).latest() == Store(path).latest() == "killed"


@pytest.mark.parametrize(
    "data",
    [b"not a database" * 50, FORMAT_1[:50_000], FORMAT_1[:100] + b"\xff" * 3996 + FORMAT_1[4096:]],
    ids=["text", "truncated", "first page"],
)
def test_a_damaged_store_is_named_and_untouched(path, data):
    path.write_bytes(data)
    with fails_with("store.damaged") as caught:
        Store(path)
    assert caught.value.values["path"] == str(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize("harm", ["extras = '{'", "content = CAST(x'ff' AS TEXT)"])
def test_damage_found_later_stops_all_writing(path, harm):
    path.write_bytes(FORMAT_1)
    Store(path).close()
    change(path, f"UPDATE messages SET {harm}")
    before = path.read_bytes()
    store = Store(path)
    for _ in range(2):  # the second would say "in use" if the first had kept the lock
        with fails_with("store.damaged"):
            store.open("first")
    with fails_with("store.damaged"):
        store.add_input("first", "more")
    store.close()
    assert path.read_bytes() == before


def test_any_lost_page_gives_a_clear_error_or_no_harm(tmp_path):
    keys = set()
    for start in range(0, 40 * 4096, 4096):
        path = tmp_path / f"{start}.db"
        path.write_bytes(FORMAT_1[:start] + bytes(4096) + FORMAT_1[start + 4096 :])
        try:
            with closing(Store(path)) as store:
                store.search("系", 9)
                for info in store.recent(9):
                    store.transcript(info.id)
        except StoreError as error:
            keys.add(error.key)
    assert keys == {"store.damaged"}


def test_a_newer_store_is_untouched_even_with_its_journal_pending(path, spawn):
    path.write_bytes(FORMAT_1)
    spawn("""
        import os, sqlite3
        connection = sqlite3.connect(path)
        connection.execute("PRAGMA user_version = 99")
        os._exit(0)
    """).wait()
    journal = Path(f"{path}-wal")
    before = path.read_bytes(), journal.read_bytes()
    with fails_with("store.newer"):
        Store(path)
    assert (path.read_bytes(), journal.read_bytes()) == before


def test_writing_stops_when_a_newer_version_takes_over(store, path):
    session = chat(store.new("/"), "one")
    change(path, "PRAGMA user_version = 99")
    with fails_with("store.newer"):
        chat(session, "two")


def test_migrating_gives_back_the_room_of_the_index(path):
    path.write_bytes(FORMAT_1)
    Store(path).close()
    assert path.stat().st_size < len(FORMAT_1) / 4


def test_with_no_room_to_migrate_it_is_read_and_migrates_later(path, spawn):
    pytest.importorskip("resource")
    path.write_bytes(FORMAT_1)
    child = spawn("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        session = Store(path).open("first")
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        session.append(Message("user", "after"))
        print(len(session.messages), len(session.changes.pending()))
    """)
    assert child.stdout.read() == "3 2\n"


@pytest.mark.parametrize("state", ["format 1", "closed", "journal", "journal without -shm"])
def test_a_store_on_a_read_only_disk_is_read(path, spawn, state):
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    read_only = ["unshare", "-rm", "sh", "-c", mount, path.parent]
    if not shutil.which("unshare") or subprocess.run([*read_only, "true"]).returncode:
        pytest.skip("needs a read-only bind mount, made with unshare")
    path.write_bytes(FORMAT_1)
    if state != "format 1":
        spawn(f"""
            import os
            store = Store(path)
            store.open("first").append(Message("user", "the latest"))
            {"store.close()" if state == "closed" else "os._exit(0)"}
        """).wait()
    if state == "journal without -shm":
        Path(f"{path}-shm").unlink()

    def run(*arguments):
        command = [*read_only, OLLARK, "sessions", *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    latest = "second try" if state == "format 1" else "the latest"
    assert "第一次" in run("list").stdout
    assert "[cut off]" in run("show", "killed").stdout
    assert run("search", latest).stdout.startswith("first")
    assert latest in run("export", "first").stdout
    refused = run("delete", "first")
    assert (refused.returncode, str(path) in refused.stderr) == (1, True)


def test_another_programs_database_is_untouched(path):
    change(path, "CREATE TABLE theirs (x)")
    before = path.read_bytes()
    with fails_with("store.foreign"):
        Store(path)
    assert path.read_bytes() == before


def test_a_place_where_no_store_can_be_is_named(path):
    path.mkdir()
    (path / "file").touch()
    for place in (path, path / "file" / "sessions.db"):
        with fails_with("store.failed"):
            Store(place)
