import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import settings

from sessions.store import Store
from tests.support.running import OLLARK, Command
from tests.support.server import Replay
from tests.support.terminal import Terminal

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the settings, sessions or servers of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("OLLAMA_", "FEISHU_", "OLLARK_API_KEY", "OLLARK_DEBUG", "NO_COLOR")):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("OLLARK_HOME", str(folder))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    """The scripted model server. A test sets its `script`."""
    with Replay(rate=5000) as server:
        yield server


@pytest.fixture
def ollark(model, tmp_path):
    return Command(model, tmp_path)


@pytest.fixture
def launch(model, home, tmp_path):
    """Starts `ollark`, or a shell line that uses it, in tmux."""
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    with ExitStack() as terminals:

        def start(*arguments, size=(80, 24), shell=None, **env):
            env = {"OLLARK_HOME": home, "HOME": home, "OLLAMA_HOST": model.url} | env
            argv = ["bash", "-c", shell, OLLARK] if shell else [OLLARK, *arguments]
            return terminals.enter_context(Terminal(argv, env, tmp_path, size))

        yield start
    log = home / "logs" / "errors.log"
    assert not log.exists(), log.read_text()


@pytest.fixture
def chat(launch):
    """Starts a chat, and waits until it knows its model's window."""

    def start(*arguments, **options):
        terminal = launch(*arguments, **options)
        terminal.until(lambda: "%" in terminal.screen())
        return terminal

    return start


@pytest.fixture
def path(home):
    """Of the store."""
    return home / "sessions.db"


@pytest.fixture
def store(path):
    opened = Store(path)
    yield opened
    opened.close()
