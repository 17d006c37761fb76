import json
import sys

import pytest

from chat.cli import doctor
from chat.config.settings import FeishuSettings, Settings
from chat.text.catalogue import Problem, use_language
from tests.chat.firstrun.conftest import needs_posix


@pytest.fixture
def examine(folders, capsys):
    def examine(load=None, **settings):
        status = doctor.run(folders, load or (lambda: Settings(copy=False, **settings)))
        lines = capsys.readouterr().out.splitlines()
        failures = [line for line in lines if line.startswith("✗")]
        assert status == bool(failures)
        return "\n".join(lines), failures

    return examine


def test_all_is_well(examine, server, folders):
    server.context = 4096
    report, failures = examine(host=server.url.replace("//", "//me:hunter2@"))
    assert not failures
    for words in (f"Ollama 0.24.0 at {server.url}", "calls tools", "4,096 tokens", "All is well."):
        assert words in report
    assert "hunter2" not in report
    assert not server.requests
    assert not folders.store_file.exists()


def test_it_says_why_there_is_no_sandbox(examine, server, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "platform", "linux")
    report, failures = examine(host=server.url)
    assert "bubblewrap is not installed" in report
    assert not failures


def test_it_speaks_chinese(examine, server):
    use_language("zh-Hant")
    try:
        assert "一切正常" in examine(host=server.url)[0]
    finally:
        use_language("en")


def test_a_bare_machine(examine):
    report, [failure] = examine()
    assert "Ollama is not installed" in failure
    assert "- Model      Not checked" in report
    assert report.endswith("1 problem to fix.")


@needs_posix
def test_an_ollama_that_is_not_running(examine, installed):
    assert "ollama serve" in examine()[1][0]


def test_model_and_window_faults(examine, server):
    assert "Available: replay:latest" in examine(host=server.url, model="nope")[1][0]
    assert "Raise num_ctx" in examine(host=server.url, num_ctx=512)[1][0]
    server.routes["/api/version"] = {}
    assert "Set num_ctx" in examine(host=f"{server.url}/v1")[1][0]
    server.models = []
    assert "No chat model" in examine(host=server.url)[1][0]
    assert not server.pulls


def test_bad_settings_do_not_stop_the_checks_that_need_none(examine):
    def load():
        raise Problem("backend.bad_host", host="box:port")

    report, failures = examine(load)
    assert "box:port" in failures[0]
    assert "- Server" in report
    assert "✓ Sessions" in report


def test_each_broken_part_is_named(examine, server, folders):
    folders.store_file.write_text("This is no database." * 100)
    broken = {"command": sys.executable, "args": ["-c", "exit(1)"]}
    folders.mcp_file.write_text(json.dumps({"mcpServers": {"weather": broken}}))
    _, failures = examine(host=server.url, feishu=FeishuSettings(enabled=True))
    assert [failure.split()[1] for failure in failures] == ["Sessions", "Tools", "Feishu"]
    assert "weather" in failures[1]


@pytest.mark.skipif(sys.platform != "linux", reason="other desktops always have a clipboard")
def test_a_missing_clipboard_program(examine, server, monkeypatch):
    for name in ("DISPLAY", "SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY", "WSL_DISTRO_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    assert "wl-clipboard" in examine(lambda: Settings(host=server.url))[1][0]
