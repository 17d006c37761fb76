"""`ollark models`, `config` and `mcp`."""

import json
import socket
import tomllib

import pytest

from chat.config.settings_editing import set_setting, unset_setting
from chat.text.catalogue import Problem
from tests.support.server import MODEL, Replay

SETTINGS = """# Mine.
Num-Ctx = 4096  # small
typos = false

[options]
# Calm.
temperature   = 0.2
"""


def test_models_of_every_server(ollark, model, home):
    with Replay() as gpu, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        (home / "config.toml").write_text(f'[servers]\ndown = "{down}"\ngpu = "{gpu.url}/v1"')
        listed = ollark("models")
    assert sorted(listed.stdout.split()) == [MODEL, f"{MODEL}@gpu"]
    assert (listed.returncode, listed.stderr[:14], model.requests) == (1, "ollark: down: ", [])


def test_the_new_words_can_still_be_asked(ollark, model):
    assert ollark("--", "mcp", "add", "means?").stdout == "Hello.\n"
    assert ollark("is", "mcp", "add", "-m", MODEL, "safe?").stdout == "Hello.\n"
    assert model.requests[1]["messages"][-1]["content"].endswith("is mcp add safe?")


def test_config_shows_no_secret(ollark, home):
    ollark.env |= {"OLLAMA_HOST": "https://me:hush1@box", "GPU_KEY": "hush2"}
    (home / "config.toml").write_text(
        'keys = {"a.example" = "hush3"}\nfeishu.webhook_url = "https://x/hush4"\n'
        'servers.gpu = {host = "hush5@gpu", key_env = "GPU_KEY"}\n'
    )
    assert ollark("config", "set", "model", "qwen3:4b").returncode == 0
    shown = ollark("config").stdout
    assert "hush" not in shown
    assert 'model = "qwen3:4b"\nhost = "https://[secret hidden]@box"' in shown
    assert ollark("config", "get", "servers.gpu.key").stdout == "[secret hidden]\n"


def test_a_change_keeps_the_rest_of_the_file(home):
    (file := home / "config.toml").write_bytes(SETTINGS.replace("\n", "\r\n").encode())
    set_setting(file, "num_ctx", "8192")
    set_setting(file, "options.temperature", "0")
    changed = SETTINGS.replace("4096", "8192").replace("0.2", "0")
    assert file.read_bytes() == changed.replace("\n", "\r\n").encode()
    for name, value in [("modle", "x"), ("num_ctx", "big"), ("tools", "perhaps"), ("model.a", "1")]:
        with pytest.raises(Problem):
            set_setting(file, name, value)
    assert file.read_text() == changed

    set_setting(file, "model", "7")
    set_setting(file, "servers.GPU.host", "box:8000/v1")
    set_setting(file, "keys.api.example.com", "123")
    set_setting(file, "typos.keep", '["teh"]')
    unset_setting(file, "num_ctx")
    assert tomllib.loads(file.read_text()) == {
        "model": "7",
        "typos": {"enabled": False, "keep": ["teh"]},
        "options": {"temperature": 0},
        "servers": {"GPU": {"host": "box:8000/v1"}},
        "keys": {"api.example.com": "123"},
    }
    assert "# Calm." in file.read_text()


def test_a_large_settings_file_is_read_but_not_changed(ollark, home):
    text = 'model = "a"\n' + "# A comment.\n" * 10_000
    (home / "config.toml").write_text(text)
    for words in (("set", "model", "b"), ("unset", "model")):
        done = ollark("config", *words)
        assert done.returncode == 1 and "over 100 KB" in done.stderr
    assert ollark("config", "get", "model").stdout == "a\n"


def test_mcp_add_list_and_remove(ollark, home, tmp_path):
    file, url = home / "mcp.json", "https://me:hush1@a.example/hush2?key=hush3"
    runs = [
        ollark("mcp", "add", "py", "-e", "K=hush4", "python", "-m", "srv", ".", "--lang", "hush5"),
        ollark("mcp", "add", "-t", "sse", "维基", url, "-H", "Authorization: Bearer hush6"),
        ollark("mcp", "add", "own", "--", "srv", "hush7", "--", "-e"),
        ollark("mcp", "add", "py", "again"),
        ollark("mcp", "add", "bad", "-e", "hush8", "srv"),
        ollark("mcp", "list"),
    ]
    assert [run.returncode for run in runs] == [0, 0, 0, 1, 2, 0]
    assert not any("hush" in run.stdout + run.stderr for run in runs)
    assert runs[-1].stdout == "py\tpython -m srv …\n维基\thttps://a.example\nown\tsrv …\n"
    arguments = ["-m", "srv", str(tmp_path), "--lang", "hush5"]
    assert json.loads(file.read_text())["mcpServers"] == {
        "py": {"command": "python", "args": arguments, "env": {"K": "hush4"}},
        "维基": {"type": "sse", "url": url, "headers": {"Authorization": "Bearer hush6"}},
        "own": {"command": "srv", "args": ["hush7", "--", "-e"]},
    }
    assert file.stat().st_mode & 0o077 == 0
    assert ollark("mcp", "remove", "py").returncode == 0
    assert list(json.loads(file.read_text())["mcpServers"]) == ["维基", "own"]
