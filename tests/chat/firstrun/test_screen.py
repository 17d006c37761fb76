"""First-run questions and downloads inside the chat's screen."""

import os
import shutil
import sys
import threading
from contextlib import ExitStack

import pytest

from chat.backends import address
from chat.firstrun.recommended_models import REGISTRY
from tests.chat.firstrun.test_models import NO_ROUTE
from tests.support.screen import ask, draft, is_idle
from tests.support.server import MODEL, pulling
from tests.support.terminal import Terminal

PATH = os.environ["PATH"]  # before a fixture empties it
pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")

# The real program, but its default address is a closed port and it knows no desktop app.
PROGRAM = """
import sys
from chat.backends import address
from chat.cli.main import main
from chat.firstrun import programs
address.DEFAULT_PORT, programs.DESKTOP_APPS = int(sys.argv.pop(1)), ()
sys.exit(main())
"""
YES_OR_NO, PICKER = "y yes", "Enter choose"


@pytest.fixture
def start(home, tmp_path, monkeypatch, bare_machine):
    env = {name: os.environ[name] for name in ("PATH", "HF_ENDPOINT", "CONDA_CHANNEL_ALIAS")}
    env |= {"OLLARK_HOME": home, "HOME": home}
    monkeypatch.setenv("PATH", PATH)  # for tmux alone
    with ExitStack() as terminals:

        def start(*arguments):
            argv = [sys.executable, "-c", PROGRAM, address.DEFAULT_PORT, "--no-copy", *arguments]
            return terminals.enter_context(Terminal(argv, env, tmp_path, (80, 30)))

        yield start
    assert not (home / "logs" / "errors.log").exists()


def test_a_yes_runs_the_installed_ollama_and_a_no_is_asked_again(start, installed):
    terminal = start()
    terminal.wait(YES_OR_NO)
    assert "installed but not running" in terminal.screen()
    terminal.say("n")
    terminal.wait("Ollama is not running.")
    terminal.say("hello")
    terminal.wait(YES_OR_NO)
    terminal.say("y")
    terminal.wait("Hello.")
    assert "until the last chat ends" in terminal.history()


def test_the_yes_flag_does_not_allow_a_download(start, home):
    terminal = start("--yes")
    terminal.wait(YES_OR_NO)
    assert "25 MB" in terminal.screen()
    terminal.key("Escape")
    terminal.wait("There is no server to chat with.")
    assert not (home / "ollama").exists()


def test_a_model_is_picked_and_pulled_while_the_first_message_waits(start, server):
    go_on = threading.Event()
    server.models, server.registry = [], {offer.name: pulling(go_on) for offer in REGISTRY}
    terminal = start("--host", server.url)
    terminal.wait(PICKER)
    assert server.pulls == []
    terminal.type("qwen")
    terminal.wait_gone("gemma")
    terminal.key("Enter")
    terminal.wait("━━━━━━━━━━────────── 50%")
    terminal.say("hello")
    go_on.set()
    terminal.wait("Hello.")
    [pulled] = server.pulls
    assert pulled.startswith("qwen") and server.requests[0]["model"] == pulled
    assert f"{pulled} is ready." in terminal.history() and "Downloading" not in terminal.history()


def test_the_offers_from_hugging_face_show_their_size_and_esc_takes_none(start, server):
    server.models, server.registry = [], {offer.name: [NO_ROUTE] for offer in REGISTRY}
    terminal = start("--host", server.url)
    terminal.wait(PICKER)
    terminal.key("Enter")
    terminal.wait("SmolLM2-135M-Instruct · about 270 MB · no tools")
    terminal.key("Escape")
    terminal.wait("There is no model to chat with.")


def test_esc_stops_a_pull_says_so_and_keeps_the_draft(start, server):
    go_on = threading.Event()
    server.registry["tiny"] = pulling(go_on)
    terminal = start("--host", server.url)
    terminal.wait("context")
    terminal.type("/pull tiny\rmy draft")
    terminal.wait("50%")
    terminal.key("Escape")
    terminal.wait("The download of tiny was stopped")
    terminal.until(lambda: server.hangups and is_idle(terminal))
    assert "50%" not in terminal.history() and draft(terminal) == "my draft"
    assert server.models == [MODEL]

    go_on.set()
    terminal.key("C-u")
    ask(terminal, "/pull tiny")
    terminal.wait("Ctrl+G to chat with tiny")
    terminal.key("C-g")
    terminal.wait("tiny · ")


@pytest.mark.parametrize("flags", [(), ("--download",)])
def test_a_missing_model_is_pulled_only_with_a_yes(start, server, flags):
    server.registry["tiny"] = pulling()
    terminal = start("--host", server.url, "--model", "tiny", *flags)
    if not flags:
        terminal.wait(YES_OR_NO)
        assert server.pulls == []
        terminal.say("y")
    terminal.wait("tiny is ready.")
    assert server.pulls == ["tiny"]
