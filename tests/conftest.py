import os

import pytest
from hypothesis import settings

from tests.support.running import Command
from tests.support.server import Replay

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the settings, sessions or servers of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("OLLAMA_", "FEISHU_")) or name in ("OLLARK_API_KEY", "NO_COLOR"):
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
