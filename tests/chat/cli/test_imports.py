"""Imports are most of what a launch or a one-shot run costs, so each may load only what it uses.

To mend a failure, import the module inside the function that needs it. `python -X importtime` shows
who imported it.
"""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.feishu import APPROVER, Feishu
from tests.support.running import call, in_order

LISTS_MODULES = """
import sys
before = set(sys.modules)
from chat.cli.main import main
status = main()
with open("modules", "w") as file:
    print(*[name for name in sys.modules if name not in before], file=file)
sys.exit(status)
"""
OURS = {"chat", "prompts", "sessions", "tools"}
SLOW_STANDARD = ("email", "http.client", "multiprocessing", "urllib.request", "zipfile")

LAUNCH_LIBRARIES = {"prompt_toolkit", "rich", "wcwidth"}
NOT_AT_LAUNCH = (
    *SLOW_STANDARD,
    *("prompts", "sessions", "tools", "sqlite3", "rich.console", "rich.text"),
    *("chat.app", "chat.backends", "chat.core", "chat.feishu", "chat.firstrun", "chat.repl"),
    *("chat.pipe", "chat.terminal.markdown", "chat.terminal.screen"),
)

ONE_SHOT_LIBRARIES = {"docstring_parser", "filelock", "httptools", "jsonc"}
NOT_IN_A_ONE_SHOT = (
    *SLOW_STANDARD,
    *("chat.terminal", "chat.feishu", "chat.repl.commands.registry", "chat.repl.export"),
    *("chat.backends.httpx_client", "chat.backends.openai", "chat.backends.model_manager"),
    *("chat.firstrun.models", "chat.firstrun.server", "chat.core.turn.guided"),
    *("chat.core.parts.in_parts", "chat.core.retrieval.library", "prompts.literals"),
    *("tools.builtin.scanning", "tools.builtin.web_pages", "tools.checkpoints"),
    *("tools.documents.formats", "tools.documents.worker", "tools.index.store"),
    *("tools.mcp.session", "tools.sandbox.confinement"),
)

SETTINGS = """
model = "replay"
think = "off"
keep_alive = "10m"
[options]
temperature = 1
[typos]
keep = ["teh tarik"]
fixes = { olama = "Ollama" }
[feishu]
approval_wait = 60
"""


def libraries(modules):
    packages = {name.partition(".")[0] for name in modules if not name.startswith("_")}
    return packages - OURS - sys.stdlib_module_names - {"cython_runtime"}


def among(modules, packages):
    return [name for name in modules if f"{name}.".startswith(tuple(f"{p}." for p in packages))]


def test_the_prompt_is_up_before_the_rest_loads(chat, tmp_path):
    terminal = chat(shell=shlex.join([sys.executable, "-c", LISTS_MODULES]))
    terminal.key("C-d")
    assert terminal.exit_status() == 0
    modules = (tmp_path / "modules").read_text().split()
    early = modules[: modules.index("chat.config.folders")]  # the first that the settings load
    assert "chat.terminal.prompt" in early
    assert libraries(early) <= LAUNCH_LIBRARIES
    assert among(early, NOT_AT_LAUNCH) == []
    assert libraries(modules).isdisjoint({"httpx", "httpx2", "mcp", "ollama", "pydantic"})


@pytest.mark.parametrize("is_busy", [False, True], ids=["bare", "settings, a pipe and a call"])
def test_a_one_shot_loads_only_what_it_uses(model, home, tmp_path, is_busy):
    if is_busy:
        (home / "config.toml").write_text(SETTINGS)
        (tmp_path / "notes.txt").write_text("Open at 9.")
        model.script = in_order([call("read_file", path="notes.txt")], ["Hello."])
    done = subprocess.run(
        [sys.executable, "-c", LISTS_MODULES, "When does it open?"],
        input="A sign." * is_busy,
        env=os.environ | {"OLLAMA_HOST": model.url},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "Hello.\n"
    assert ("Open at 9." in str(model.requests)) == is_busy
    modules = (tmp_path / "modules").read_text().split()
    assert libraries(modules) <= ONE_SHOT_LIBRARIES
    assert among(modules, NOT_IN_A_ONE_SHOT) == []


def test_the_mirror_does_without_httpx_and_feishu_s_sdk(model, home, tmp_path):
    with Feishu() as feishu:
        subprocess.run(
            [sys.executable, "-c", LISTS_MODULES, "--feishu", "Hi"],
            input=b"",
            env=os.environ | feishu.environment(APPROVER) | {"OLLAMA_HOST": model.url},
            cwd=tmp_path,
        )
        assert "Hello." in feishu.messages[0].text
    loaded = libraries((tmp_path / "modules").read_text().split())
    assert loaded.isdisjoint({"httpx", "lark_channel", "pydantic", "rich"})
