import asyncio
import base64
import os
import re
import subprocess
import sys

import psutil
import pytest

from chat.repl import clipboard
from chat.repl.clipboard import Copied, copy, diagnose
from chat.text.catalogue import tr
from tests.tools.conftest import is_running, until

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are for Linux's programs"),
]

TEXT = "你好 £\n**bold**"
OSC_52 = f"\x1b]52;c;{base64.b64encode(TEXT.encode()).decode()}\a"


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SSH_", "WSL_")) or name in (
            "DISPLAY",
            "WAYLAND_DISPLAY",
            "TMUX",
            "STY",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setattr(clipboard, "SECONDS", 30)  # a busy machine must not time out


@pytest.fixture
def install(tmp_path):
    def install(program, script="/bin/cat > copied"):
        (tmp_path / program).write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n")
        (tmp_path / program).chmod(0o755)

    return install


@pytest.fixture
def display(monkeypatch):
    monkeypatch.setenv("DISPLAY", ":77")


async def copy_text(text=TEXT):
    written = []
    return await copy(text, written.append), "".join(written)


@pytest.mark.parametrize(
    ("variable", "program"),
    [("DISPLAY", "xclip"), ("DISPLAY", "xsel"), ("WAYLAND_DISPLAY", "wl-copy")],
)
async def test_a_desktops_program_gets_the_text(install, tmp_path, monkeypatch, variable, program):
    monkeypatch.setenv(variable, ":77")
    install(program)
    install("wl-paste")
    assert await copy_text() == (Copied("copied"), "")
    assert (tmp_path / "copied").read_text("utf-8") == TEXT


async def test_clip_exe_is_never_given_utf_8(install, tmp_path, monkeypatch):
    # pyperclip knows WSL by the kernel's name, which only the child can be made to misread.
    (tmp_path / "sitecustomize.py").write_text(
        "import builtins, io\n"
        "real = open\n"
        "builtins.open = lambda path, *a, **k: (\n"
        "    io.StringIO('microsoft') if path == '/proc/version' else real(path, *a, **k))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    install("clip.exe")
    assert await copy_text() == (Copied("copied"), "")
    assert (tmp_path / "copied").read_bytes().decode("utf-16-le") == TEXT


async def test_without_a_display_the_terminal_is_asked_and_no_program_runs(install, tmp_path):
    install("xclip")
    assert await copy_text() == (Copied("sent"), OSC_52)
    assert not (tmp_path / "copied").exists()


@pytest.mark.parametrize(("display", "outcome"), [(":77", "sent"), ("localhost:77.0", "copied")])
async def test_over_ssh_only_a_forwarded_display_is_the_users(
    install, monkeypatch, display, outcome
):
    install("xclip")
    monkeypatch.setenv("SSH_TTY", "/dev/pts/9")
    monkeypatch.setenv("DISPLAY", display)
    assert (await copy_text())[0] == Copied(outcome)


@pytest.mark.parametrize(
    ("variable", "program"),
    [("DISPLAY", "xclip"), ("DISPLAY", "xsel"), ("WAYLAND_DISPLAY", "wl-copy")],
)
async def test_a_program_that_fails_is_not_called_copied(
    install, tmp_path, monkeypatch, capfd, variable, program
):
    """Fails if pyperclip stops using the `Popen.communicate` that the child patches."""
    monkeypatch.setenv(variable, ":77")
    install(program, "/bin/cat > copied; echo no display >&2; exit 1")
    install("wl-paste")
    copied, written = await copy_text()
    assert (tmp_path / "copied").read_text("utf-8") == TEXT
    assert (copied.outcome, written) == ("sent", OSC_52)
    assert program in tr(copied.hint)
    assert capfd.readouterr() == ("", "")


async def test_a_program_that_hangs_is_ended_while_the_loop_runs(
    install, display, tmp_path, monkeypatch
):
    monkeypatch.setattr(clipboard, "SECONDS", 2)
    install("xclip", "echo $$ > pid; exec /bin/sleep 60")
    copying = asyncio.create_task(copy_text("x" * 200_000))
    await until((tmp_path / "pid").exists)
    assert not copying.done()
    assert (await copying)[0].outcome == "sent"
    await until(lambda: not is_running((tmp_path / "pid").read_text()))


def test_a_program_that_stays_behind_does_not_hold_our_output(install, display, tmp_path):
    install("xclip", "/bin/cat > copied; /bin/sleep 60 & echo $! > pid")
    script = (
        "import asyncio, chat.repl.clipboard as c; print(asyncio.run(c.copy('a', print)).outcome)"
    )
    try:
        output = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    finally:
        psutil.Process(int((tmp_path / "pid").read_text())).kill()
    assert output.stdout == b"copied\n"


async def test_the_program_sees_no_secrets(install, display, tmp_path, monkeypatch):
    for name in ("FEISHU_APP_SECRET", "OLLARK_API_KEY", "OTHER_API_KEY", "OLLAMA_HOST"):
        monkeypatch.setenv(name, "hunter2")
    install("xclip", "/usr/bin/env > seen")
    await copy_text()
    seen = (tmp_path / "seen").read_text()
    assert "DISPLAY=:77" in seen
    assert "hunter2" not in seen


async def test_no_code_is_loaded_from_the_working_folder(install, display, tmp_path, monkeypatch):
    install("xclip")
    (tmp_path / "pyperclip.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert (await copy_text())[0] == Copied("copied")


@pytest.mark.parametrize(
    ("variable", "package"), [("WAYLAND_DISPLAY", "wl-clipboard"), ("DISPLAY", "xclip")]
)
async def test_the_hint_names_the_missing_package(monkeypatch, variable, package):
    monkeypatch.setenv(variable, ":77")
    copied, _ = await copy_text()
    assert copied.outcome == "sent"
    assert package in tr(copied.hint)
    assert diagnose() == (False, copied.hint)


async def test_a_terminal_that_cannot_copy_is_sent_nothing(monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    copied, written = await copy_text()
    assert (copied.outcome, written) == ("failed", "")
    assert diagnose() == (False, copied.hint)


async def test_text_too_long_for_a_terminal_is_not_cut():
    copied, written = await copy_text("字" * 300_000)
    assert (copied.outcome, written) == ("failed", "")
    assert "750 KB" in tr(copied.hint)


async def test_a_closed_terminal_is_a_failure_not_a_crash(tmp_path):
    with (tmp_path / "terminal").open("w") as closed:
        pass
    assert (await copy("a\ud800", closed.write)).outcome == "failed"


async def test_tmux_gets_a_hint_and_screen_gets_short_strings(monkeypatch):
    monkeypatch.setenv("STY", "1.pts")
    _, written = await copy_text("a" * 300)
    strings = re.findall("\x1bP(.{1,76}?)\x1b\\\\", written)
    assert "".join(strings) == f"\x1b]52;c;{'YWFh' * 100}\a"
    monkeypatch.setenv("TMUX", "1")
    assert "set-clipboard" in tr((await copy_text())[0].hint)


def test_diagnosis_leaves_the_clipboard_alone(install, display, tmp_path):
    install("xclip")
    works, notice = diagnose()
    assert works
    assert "xclip" in tr(notice)
    assert not (tmp_path / "copied").exists()
