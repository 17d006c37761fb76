import json
import threading

import pytest

from chat.config.environment import load_settings
from chat.firstrun.connection import Connection
from chat.text.catalogue import Problem
from tests.chat.firstrun.conftest import User, until
from tests.support.running import call, in_order, said
from tests.support.server import MODEL, Replay

KEY = "sk-for-the-gpu-alone"


@pytest.fixture
def bare_machine():
    """Every host is named here, and commands need the real PATH."""


@pytest.fixture
def gpu(home, monkeypatch):
    monkeypatch.setenv("GPU_LOGIN", KEY)
    with Replay(rate=5000) as server:
        server.models = ["big:70b"]
        entry = f'[servers.gpu]\nhost = "{server.url}"\nkey_env = "GPU_LOGIN"\n'
        (home / "config.toml").write_text(entry)
        yield server


def keys_seen(server):
    return {headers["Authorization"] for _, headers in server.visits}


def test_a_session_returns_to_its_server_and_a_new_one_does_not(ollark, model, gpu, home):
    assert ollark("-s", "work", "-m", "@gpu", "one").returncode == 0
    assert ollark("-s", "work", "two").returncode == 0
    assert [request["model"] for request in gpu.requests] == ["big:70b"] * 2
    assert not model.visits
    assert ollark("new").returncode == 0
    assert (keys_seen(gpu), keys_seen(model)) == ({f"Bearer {KEY}"}, {None})

    (home / "config.toml").unlink()
    gone = ollark("-s", "work", "--download", "three")
    assert "no server named gpu" in gone.stderr
    assert (gone.returncode, len(model.requests), model.pulls) == (1, 1, [])


def test_the_host_flag_wins_over_the_sessions_server(ollark, model, gpu):
    model.models.append("big:70b")
    ollark("-s", "work", "--host", "gpu", "one")
    ollark("-s", "work", "two")
    ollark("-s", "work", "--host", model.url, "three")
    assert (len(gpu.requests), len(model.requests), keys_seen(model)) == (2, 1, {None})


def test_the_key_reaches_no_command_and_no_model(ollark, model, gpu, tmp_path):
    (tmp_path / "note").write_text(KEY)
    model.script = in_order([call("run_command", command='echo "<$GPU_LOGIN>"; cat note')], ["Ok"])
    ollark("--yes", "Run the command")
    assert "<>\n[secret hidden]" in model.requests[-1]["messages"][-1]["content"]
    assert KEY not in json.dumps(model.requests)


def test_switching_in_a_chat(chat, model, gpu):
    terminal = chat(GPU_LOGIN=KEY)
    terminal.say("/model")
    terminal.until(lambda: "big:70b@gpu" in terminal.screen())
    terminal.type("big")
    terminal.key("Enter")
    terminal.until(lambda: "big:70b@gpu ·" in terminal.screen())
    terminal.say("one")
    terminal.until(lambda: "Hello." in terminal.screen())
    terminal.say(f"/model {MODEL}")
    terminal.until(lambda: f"{MODEL} ·" in terminal.screen())
    terminal.say("/compare big:70b@gpu")
    terminal.wait("Keep this answer")
    terminal.until(lambda: "›" in terminal.screen())
    terminal.say("n")
    terminal.wait_gone("›")
    gpu.script = lambda request: [{"status": 401, "error": f"bad key {KEY}"}]
    terminal.say("/compare @gpu")
    terminal.wait("wants a valid key")
    assert KEY not in terminal.history()
    terminal.say("two")
    terminal.until(lambda: model.requests)
    assert [text for _, text in said(model.requests[0])] == ["one", "Hello.", "two"]
    assert (len(gpu.requests), keys_seen(model)) == (3, {None})


@pytest.mark.anyio
async def test_a_silent_server_holds_up_no_list(model, gpu, folders, monkeypatch):
    def slowly(handler):
        handler.wait_for(awake)
        handler.serve_page()

    awake, gpu.routes["/api/tags"] = threading.Event(), slowly
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    monkeypatch.setattr("chat.firstrun.connection.LIST_SECONDS", 0)
    connection = Connection(load_settings(folders), folders)
    here, there = await connection.listings()
    assert (here, there.key) == ([MODEL], "servers.silent")
    awake.set()
    await until(lambda: len(gpu.visits) == 2)
    while isinstance(there := (await connection.listings())[1], Problem):
        pass
    assert there == ["big:70b@gpu"]
    await connection.close()


@pytest.mark.anyio
async def test_a_missing_key_fails_its_own_server_alone(model, gpu, folders, monkeypatch):
    monkeypatch.delenv("GPU_LOGIN")
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    here, there = await Connection(load_settings(folders), folders).listings()
    assert (here, gpu.visits) == ([MODEL], [])
    assert "GPU_LOGIN is not set" in str(there)


@pytest.mark.anyio
@pytest.mark.parametrize("wanted", [None, MODEL])
@pytest.mark.parametrize(
    ("status", "words"), [(200, "Unexpected endpoint or method."), (404, "No")]
)
async def test_a_bare_address_with_only_v1(model, folders, monkeypatch, wanted, status, words):
    for path in ("/api/tags", "/api/show", "/api/version"):
        model.routes[path] = lambda handler: handler.reply({"error": words}, status)
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    connection = Connection(load_settings(folders), folders)
    connection.dialogue = User()
    info, backend = await connection.resolve(wanted, lambda url: None)
    assert (info.name, backend.manages_models) == (MODEL, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[servers.a]\nkind = "openai"', "needs a host"),
        ('[servers.a]\nhost = "h"\nkey_env = "sk-secret"', "name of a variable"),
        ('[servers.a]\nhost = "h"\nkind = "vllm"', "auto, ollama, openai"),
        ('[servers.a]\nhost = "h"\nmodel = "m"', "Move it above"),
        ('[servers.a]\nurl = "h"', "no setting servers.a.url"),
        ('[servers]\n"a b" = "h"', "only letters"),
        ("servers = 1", "servers has a wrong value"),
    ],
)
def test_a_wrong_entry(home, folders, text, words):
    (home / "config.toml").write_text(text)
    with pytest.raises(Problem, match=words) as raised:
        load_settings(folders)
    assert "sk-secret" not in str(raised.value)


def test_one_that_is_down_is_not_taken_for_the_local_ollama(ollark, gpu):
    gpu.close()
    assert "Start that server" in ollark("-m", "@gpu", "hi").stderr
