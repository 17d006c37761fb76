import shutil
from contextlib import ExitStack

import pytest

from tests.support.running import OLLARK
from tests.support.terminal import Terminal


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
