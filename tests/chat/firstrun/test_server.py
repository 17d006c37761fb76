import asyncio
import hashlib
import io
import json
import sys
import tarfile
import threading

import httpx
import psutil
import pytest

from chat.firstrun.locks import is_locked
from chat.firstrun.programs import private_home, private_ollama
from chat.firstrun.server import ensure_server
from chat.firstrun.supervisor import SUPERVISOR_LOCK
from chat.text.catalogue import Problem
from tests.chat.firstrun.conftest import STAND_IN, User, needs_posix, until

pytestmark = [pytest.mark.anyio, needs_posix]
PACKAGE = "/conda-forge/noarch/ollama-1.0-cpu_0.tar.bz2"


def inspect(url):
    facts = httpx.get(f"{url}/self", trust_env=False).json()
    return [psutil.Process(pid) for pid in facts["pids"]], facts["environment"]


def all_ended(processes):
    try:
        return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)
    except psutil.NoSuchProcess:
        return False  # it ended just now; the others are looked at next time


@pytest.fixture
def channel(server, monkeypatch):
    """A conda channel with one package, which holds the stand-in."""
    record = {"name": "ollama", "version": "1.0", "build": "cpu_0", "build_number": 0}
    record |= {"depends": [], "subdir": "noarch", "noarch": "generic"}
    paths = {"paths": [{"_path": "bin/ollama", "path_type": "hardlink"}], "paths_version": 1}
    members = {"info/index.json": json.dumps(record), "info/paths.json": json.dumps(paths)}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, text in (members | {"bin/ollama": STAND_IN}).items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    package = packed.getvalue()
    record |= {"size": len(package), "sha256": hashlib.sha256(package).hexdigest()}
    server.routes[PACKAGE] = package
    server.routes["/conda-forge/noarch/repodata.json"] = {
        "info": {"subdir": "noarch"},
        "packages": {PACKAGE.rpartition("/")[2]: record},
    }
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", server.url)
    return server


async def test_an_installed_ollama_is_run_only_after_a_yes(folders, installed):
    user = User(False)
    with pytest.raises(Problem, match="ollama serve"):
        await ensure_server(folders, user)
    assert [download for _, download in user.asked] == [False]
    assert not private_home(folders).exists()


async def test_chats_share_a_server_that_ends_with_the_last(folders, installed, monkeypatch):
    for name in ("FEISHU_APP_SECRET", "FEISHU_WEBHOOK_URL", "OLLARK_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("OLLAMA_MODELS", "/my/models")
    first, second = await asyncio.gather(*(ensure_server(folders, User(True)) for _ in range(2)))
    assert first.url == second.url
    assert first.url.startswith("http://127.0.0.1:")
    processes, environment = inspect(first.url)
    assert "hunter2" not in environment.values()
    assert environment["OLLAMA_MODELS"] == "/my/models"
    first.close()
    wakeups = processes[0].parent().num_ctx_switches  # the supervisor looks each time it wakes
    before = wakeups().voluntary
    await until(lambda: wakeups().voluntary >= before + 3)
    third = await ensure_server(folders, User())
    assert inspect(third.url)[0] == processes
    second.close()
    third.close()
    await until(lambda: all_ended(processes))


async def test_the_server_does_not_outlive_a_killed_chat(folders, installed):
    program = """
import asyncio, sys
from chat.firstrun.server import ensure_server
from chat.config.folders import Folders
class Yes:
    async def confirm(self, question, download): return True
    notify = progress = lambda *arguments: None
print(asyncio.run(ensure_server(Folders.find(), Yes())).url, flush=True)
sys.stdin.read()
"""
    chat = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdin=-1, stdout=-1)
    processes, _ = inspect((await chat.stdout.readline()).decode().strip())
    chat.kill()
    await chat.communicate()
    await until(lambda: all_ended(processes))


async def test_the_server_does_not_outlive_a_killed_supervisor(folders, installed):
    first = await ensure_server(folders, User(True))
    processes, _ = inspect(first.url)
    processes[0].parent().kill()
    await until(lambda: all_ended(processes) and not is_locked(first.folder / SUPERVISOR_LOCK))
    second = await ensure_server(folders, User(True))
    assert inspect(second.url)[0] != processes
    first.close()
    second.close()


async def test_a_server_that_cannot_start_says_why(folders, installed):
    installed.write_text("#!/bin/sh\necho 'Error: no such device' >&2; exit 1")
    with pytest.raises(Problem, match=r"no such device.*ollama\.log"):
        await ensure_server(folders, User(True))


async def test_no_program_is_taken_from_the_working_directory(folders, installed, monkeypatch):
    monkeypatch.chdir(installed.parent)
    monkeypatch.setenv("PATH", ".:")
    with pytest.raises(Problem, match="Install Ollama"):
        await ensure_server(folders, User(False))


async def test_nothing_is_downloaded_without_a_yes(folders, channel):
    user = User(False)
    with pytest.raises(Problem, match="--download"):
        await ensure_server(folders, user)
    [(question, download)] = user.asked
    assert download
    assert all(words in question for words in ("25 MB", "GPU", "ollama.com/download"))
    assert not channel.visits


async def test_a_private_copy_survives_an_interruption_and_is_asked_for_once(folders, channel):
    package = channel.routes[PACKAGE]
    channel.routes[PACKAGE] = lambda handler: handler.wait_for(threading.Event())
    attempt = asyncio.create_task(ensure_server(folders, User(True)))
    await until(lambda: any(path == PACKAGE for path, _ in channel.visits))
    attempt.cancel()
    await until(lambda: attempt.cancelled() and channel.hangups)
    assert private_ollama(folders) is None

    channel.routes[PACKAGE] = package
    user = User(True)
    server = await ensure_server(folders, user)
    processes, environment = inspect(server.url)
    assert ("Downloading Ollama", len(package), len(package)) in user.bars
    assert environment["HOME"] == str(private_home(folders))
    server.close()
    await until(lambda: all_ended(processes))
    (await ensure_server(folders, User())).close()


async def test_a_failed_download_names_the_other_route(folders, channel):
    channel.routes.clear()
    with pytest.raises(Problem, match=r"conda-forge.*ollama\.com/download"):
        await ensure_server(folders, User(True))


async def test_a_data_folder_that_cannot_be_made(folders, installed):
    private_home(folders).write_text("a file is in the way")
    with pytest.raises(Problem, match="Cannot use the data folder"):
        await ensure_server(folders, User(True))
