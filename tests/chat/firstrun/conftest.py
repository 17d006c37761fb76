import asyncio
import os
import socket
import sys
import time
from pathlib import Path

import pytest

from chat.backends.connect import connect
from chat.config.folders import Folders
from chat.config.settings import Settings
from tests.chat.backends.conftest import no_proxies, server  # noqa: F401

# Stands in for the program: it serves the scripted API where OLLAMA_HOST says, and owns a runner.
STAND_IN = f"""#!{sys.executable}
import os, subprocess, sys, threading
sys.path.insert(0, {str(Path(__file__).parents[3])!r})
from tests.support.server import Replay

runner = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=-1)
server = Replay(port=int(os.environ["OLLAMA_HOST"].rpartition(":")[2]))
server.routes["/self"] = {{"pids": [os.getpid(), runner.pid], "environment": dict(os.environ)}}
threading.Event().wait()
"""
needs_posix = pytest.mark.skipif(os.name != "posix", reason="the stand-in is a script")


class User:
    """A dialogue that gives the prepared answers in turn, and fails if asked for more."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.asked, self.options, self.told, self.bars = [], [], [], []

    def notify(self, text):
        self.told.append(text)

    async def confirm(self, question, *, download):
        self.asked.append((question, download))
        return self.answers.pop(0)

    async def choose(self, question, options):
        self.options.append(options)
        return self.answers.pop(0)

    def progress(self, label, done, total):
        self.bars.append((label, done, total))


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.02)


@pytest.fixture
def folders():
    return Folders.find()


@pytest.fixture
def backend(server):  # noqa: F811
    return connect(Settings(host=server.url))


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    """No Ollama on the PATH or at the default address, and no download from outside."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setattr("chat.firstrun.programs.DESKTOP_APPS", ())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        monkeypatch.setattr("chat.backends.address.DEFAULT_PORT", port)
        for name in ("HF_ENDPOINT", "CONDA_CHANNEL_ALIAS"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        yield


@pytest.fixture
def installed(tmp_path, bare_machine):
    program = tmp_path / "bin" / "ollama"
    program.write_text(STAND_IN)
    program.chmod(0o755)
    return program
