import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sandbox import needs_sandbox
from tests.tools.conftest import until, write
from tools.checkpoints import checkpoint
from tools.checkpoints.checkpoint import Checkpoint
from tools.files.revert import revert

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "中"])
STEPS = st.lists(
    st.tuples(st.sampled_from(["write", "mkdir", "remove", "move", "link", "chmod"]), NAMES, NAMES),
    max_size=8,
)


def perform(folder, steps):
    for action, name, other in steps:
        path = folder / name
        with suppress(OSError, RuntimeError):
            if action == "write":
                path.write_text(other)
            elif action == "mkdir":
                path.mkdir(parents=True)
            elif action == "remove":
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            elif action == "move":
                path.rename(folder / other)
            elif action == "link":
                path.symlink_to(other)
            else:
                path.chmod(0o700)


def state(folder):
    found = {}
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        found[path] = mode, path.read_bytes() if stat.S_ISREG(mode) else None
        if stat.S_ISLNK(mode):
            found[path] = mode, path.readlink()
    return found


@given(STEPS, STEPS)
def test_reverting_its_changes_gives_the_folder_back(before, after):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write(folder, {"a": "1", "d/a": "2"})
        perform(folder, before)
        taken, expected = Checkpoint(folder, None), state(folder)
        assert taken.take([]) == []
        perform(folder, after)
        changes = taken.changes()
        new = [change for change in changes if change.before is None]
        for change in (*new[::-1], *(each for each in changes if each not in new)):
            assert revert(change, change.path)[1] == "done"
        assert state(folder) == expected


def test_a_change_that_keeps_size_and_time_is_found(tmp_path):
    write(tmp_path, {"a": "1"})
    taken, was = Checkpoint(tmp_path, None), (tmp_path / "a").stat()
    taken.take([])
    write(tmp_path, {"a": "2"})
    os.utime(tmp_path / "a", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert [change.before for change in taken.changes()] == [b"1"]


def test_nothing_is_restored_through_a_link(tmp_path):
    write(tmp_path, {"work/d/a": "1", "other/b": ""})
    taken = Checkpoint(tmp_path / "work", None)
    taken.take([])
    shutil.rmtree(tmp_path / "work/d")
    (tmp_path / "work/d").symlink_to(tmp_path / "other")
    assert revert(taken.changes()[-1], "d/a")[1] == "failed"
    assert not (tmp_path / "other/a").exists()


@needs_sandbox
@pytest.mark.anyio
async def test_what_it_cannot_cover_is_protected(box, work, user, monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(checkpoint, "MAX_FILES", 20)
    kept = {"data/big": "x" * 1001, "node_modules/m": "1"} | {f"many/{n}": "1" for n in range(30)}
    write(work, kept | {".gitignore": "ignored", "ignored": "2", "../shared": "3"})
    (work / "shared").hardlink_to(user / "shared")
    await box.permissions.start_auto()
    result = await box.call("run_command", command="echo >shared; mv data moved; rm -rf *")
    assert result.was_stopped
    assert {name: (work / name).read_text() for name in kept} == kept
    assert (user / "shared").read_text() == "3"
    assert [(Path(c.path).name, c.before) for c in await box.take_changes()] == [("ignored", b"2")]


@needs_sandbox
@pytest.mark.anyio
async def test_the_users_own_work_is_never_reverted_unasked(box, work):
    await box.permissions.start_auto()
    await box.call("run_command", command="touch a")
    await box.take_changes()
    write(work, {"mine": "1"})
    await box.call(
        "run_command", command="until [ -e go ]; do sleep 0.02; done; touch late &", background=True
    )
    assert await box.take_changes() == []
    write(work, {"mine": "2", "go": ""})
    await until(lambda: box.endings)
    changes = await box.take_changes()
    assert [Path(change.path).name for change in changes] == ["go", "late", "mine"]
    assert {revert(change, "")[1] for change in changes} == {"conflict"}
    assert not box.may_have_changes
