"""The record of changes, and restoring files from it."""

import random
import stat
import tracemalloc

import pytest

from chat.repl.commands.revert import latest_changes, restore_file
from sessions.store import Store
from tests.sessions.samples import chat
from tests.sessions.test_format import change as run_sql
from tools.files.saving import digest


def edit(session, file, content):
    """Changes the file as a tool would; None deletes it."""
    before, mode = (file.read_bytes(), file.stat().st_mode) if file.exists() else (None, None)
    if content is None:
        file.unlink()
    else:
        file.write_bytes(content)
    session.changes.record(str(file), before, None if content is None else digest(content), mode)
    session.save()


def revert(session, folder, overwrite=False):
    files = latest_changes(session, folder)
    outcomes = {name: restore_file(session, name, files[name], overwrite)[1] for name in files}
    session.save()
    return outcomes


def test_versions_share_their_content_and_resuming_loads_none(store, path):
    dice = random.Random(1)
    session, data, digests = chat(store.new("/", name="x"), "go"), dice.randbytes(10**7), []
    for _ in range(20):
        digests.append(digest(data))
        session.changes.record("/big", data, "")
        session.save()
        place = dice.randrange(len(data))
        data = data[:place] + b"inserted" + data[place + 3 :]
    store.close()
    assert path.stat().st_size < 12_000_000
    tracemalloc.start()
    session = Store(path).open("x")
    changes = session.changes.pending()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
    assert [digest(session.changes.content_before(each)) for each in changes] == digests


def test_one_turn_can_make_edit_and_delete_many_files(store, tmp_path):
    files = {tmp_path / f"{number} \udcff": b"x" * number for number in range(30)}
    session = chat(store.new("/"), "go")
    for number, (file, content) in enumerate(files.items()):
        file.write_bytes(content)
        file.chmod(0o750)
        edit(session, file, b"edited")
        edit(session, file, None if number % 2 else b"again")
    edit(session, tmp_path / "new", b"")
    assert set(revert(session, tmp_path).values()) == {"done"}
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o750}
    assert session.changes.pending() == []


@pytest.mark.parametrize("when", ["after", "between", "deleted"])
def test_other_work_is_overwritten_only_on_request_and_is_kept(store, tmp_path, when):
    session, file = chat(store.new("/"), "go"), tmp_path / "a"
    file.write_bytes(b"one")
    edit(session, file, b"two")
    file.write_bytes(b"two, and mine")
    if when == "between":
        edit(session, file, b"three, and mine")
    elif when == "deleted":
        file.unlink()

    def content():
        return file.read_bytes() if file.exists() else None

    mine = content()
    assert (revert(session, tmp_path), content()) == ({"a": "conflict"}, mine)
    assert (revert(session, tmp_path, True), content()) == ({"a": "done"}, b"one")
    assert not session.changes.is_of_last_turn(session.changes.pending()[-1])
    assert (revert(session, tmp_path), content()) == ({"a": "done"}, mine)


def test_a_link_put_in_a_files_place_is_never_written_through(store, tmp_path):
    session, file = chat(store.new("/"), "go"), tmp_path / "a"
    edit(session, file, b"same")
    file.symlink_to(file.rename(tmp_path / "b"))
    assert revert(session, tmp_path, True) == {"a": "failed"}
    assert file.read_bytes() == b"same"


def test_a_damaged_copy_is_never_restored(store, path, tmp_path):
    session, file = chat(store.new("/"), "go"), tmp_path / "a"
    file.write_bytes(b"one")
    edit(session, file, b"two")
    run_sql(path, "UPDATE chunks SET data = x'00'")
    assert (revert(session, tmp_path), file.read_bytes()) == ({"a": "failed"}, b"two")


def test_a_session_that_never_writes_reverts_from_memory(store, tmp_path):
    session = chat(store.new("/"), "go")
    edit(session, tmp_path / "stored", b"x")
    detached = chat(store.detached(session.id), "more")
    edit(detached, tmp_path / "unsaved", b"x")
    fork = detached.fork()
    assert [revert(fork, tmp_path) for _ in range(2)] == [{"unsaved": "done"}, {"stored": "done"}]
    assert (len(fork.changes.pending()), len(session.changes.pending())) == (0, 1)
