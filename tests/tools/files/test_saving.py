import asyncio
import errno
import os
import struct
import subprocess
import sys
import threading

import pytest

from tests.tools.conftest import until, write
from tools.files.saving import save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ACLs are set as Linux has them")

# user::rw, user:1234:rw, group::---, mask::rw, other::---
ENTRIES = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ENTRIES)


def metadata(path):
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, attributes


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a").write_text("old text")
    return tmp_path / "a"


@pytest.mark.parametrize("linked", [False, True])
def test_who_may_read_a_file_stays_the_same(file, linked):
    if os.getuid() == 0:
        os.chown(file, 4321, 4322)
    os.setxattr(file, "system.posix_acl_access", ACL)
    os.setxattr(file, "user.note", b"mine")
    if linked:
        file.with_name("b").hardlink_to(file)
    before = metadata(file)
    save(file, b"new")
    assert metadata(file) == before
    assert [path.read_text() for path in file.parent.iterdir()] == ["new"] * (1 + linked)


def test_the_folder_s_default_acl_is_not_added(file):
    os.setxattr(file.parent, "system.posix_acl_default", ACL)
    before = metadata(file)
    save(file, b"new")
    assert metadata(file) == before


@pytest.mark.parametrize("failing_write", [1, 2, 3])  # the draft, the backup, the file
def test_a_full_disk_leaves_a_linked_file_whole(file, monkeypatch, failing_write):
    writes = []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    file.with_name("b").hardlink_to(file)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        save(file, b"new")
    assert [path.read_text() for path in file.parent.iterdir()] == ["old text"] * 2


def test_a_crash_while_writing_in_place_leaves_a_copy(file):
    script = """
import os, pathlib, sys
from tools.files.saving import save
file = pathlib.Path(sys.argv[1])
os.fsync = lambda descriptor: file.read_text() == "new" and os._exit(9)
save(file, b"new")
"""
    file.with_name("b").hardlink_to(file)
    assert subprocess.run([sys.executable, "-c", script, file]).returncode == 9
    assert [path.read_text() for path in file.parent.glob("a.*.bak")] == ["old text"]


@pytest.mark.anyio
async def test_a_write_cancelled_midway_finishes_and_is_recorded(box, work, monkeypatch):
    writing, proceed = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (writing.set(), proceed.wait(30)))
    write(work, {"a": "old"})
    prepared = await box.prepare("edit_file", {"path": "a", "old_text": "old", "new_text": "new"})
    running = asyncio.create_task(prepared.run(1000, print))
    await until(writing.is_set)  # so the loop runs while the disk is busy
    running.cancel()
    proceed.set()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert prepared.cancelled().change
    assert (work / "a").read_text() == "new"
