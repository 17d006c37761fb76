import asyncio
import os

import pytest

from chat.feishu.receiving import wakeups
from chat.feishu.receiving.wakeups import wake_all, watch
from sessions.locks import locks_folder

pytestmark = pytest.mark.anyio


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(wakeups, "_CHECK_SECONDS", 3600)
    return tmp_path / "sessions.db"


async def watcher(store):
    woken = asyncio.Queue()
    task = asyncio.create_task(watch(store, lambda: woken.put_nowait(None)))
    await woken.get()
    return task, woken


async def test_every_watcher_is_woken_each_time_and_no_pipe_is_left(store):
    wake_all(store)
    watchers = [await watcher(store) for _ in range(2)]
    os.mkfifo(locks_folder(store) / "of a killed process.pipe")
    for _ in range(3):
        wake_all(store)
        for _, woken in watchers:
            await woken.get()
            assert woken.empty()
    for task, _ in watchers:
        task.cancel()
        await asyncio.wait([task])
    assert list(locks_folder(store).iterdir()) == []


def test_a_watcher_that_reads_nothing_holds_up_nobody(store):
    locks_folder(store).mkdir()
    os.mkfifo(pipe := locks_folder(store) / "stopped.pipe")
    with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as file:
        while file.write(b"\n" * 4096):
            pass
        wake_all(store)
    assert pipe.exists()


async def test_without_a_pipe_it_polls(store):
    locks_folder(store).touch()
    task, woken = await watcher(store)
    wake_all(store)
    await woken.get()
    task.cancel()
