import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tools.conftest import is_running, until, worded
from tools.mcp import server as mcp_server

pytestmark = pytest.mark.anyio

EXAMPLE = str(Path(__file__).with_name("mcp_example.py"))
AWKWARD = str(Path(__file__).with_name("mcp_awkward.py"))


def python(*arguments, **more):
    return {"command": sys.executable, "args": list(arguments), **more}


@pytest.fixture
def connect(box, home):
    async def connect(**servers):
        (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        await box.start()
        await until(lambda: all(p is None or "connecting" not in p.key for *_, p in box.servers()))

    return connect


async def test_a_stdio_server(box, connect, home, monkeypatch, capfd):
    monkeypatch.setenv("OLLAMA_API_KEY", "ours-alone")
    await connect(ex=python(EXAMPLE, env={"API_TOKEN": "for-the-server"}))
    assert box.servers() == [("ex", 4, None)]
    assert box.names()[8:] == ["ex_add", "ex_pid", "ex_variable", "ex_wait"]

    assert worded((await box.ask("ex_add", a=1, b=2)).question) == "Call add, from ex?"
    await box.always("ex_add", a=1, b=2)
    assert await box.ask("ex_add", a=3, b=4) is None
    assert await box.ask("ex_pid")
    result = await box.call("ex_add", a="3", b="1")
    assert (result.content, worded(result.summary)) == ("4", "Called add (ex)")
    assert (await box.call("ex_add", a="three", b=1)).outcome == "error"

    assert (await box.call("ex_variable", name="OLLAMA_API_KEY")).content == "unset"
    assert (await box.call("ex_variable", name="API_TOKEN")).content == "[secret hidden]"
    await until(lambda: "[secret hidden]" in (home / "logs/mcp-ex.log").read_text())
    assert capfd.readouterr() == ("", "")

    # It is out of reach of the terminal's Ctrl+C, and outlives a cancelled call.
    pid = int((await box.call("ex_pid")).content)
    assert os.getpgid(pid) != os.getpgrp()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(box.call("ex_wait"), 0.2)
    assert (await box.call("ex_pid")).content == str(pid)
    await box.close()
    assert not is_running(pid)


async def test_an_http_entry_copied_from_another_client_survives_a_restart(box, connect):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            command = [sys.executable, "-P", EXAMPLE, str(listener.fileno())]
            return subprocess.Popen(command, pass_fds=[listener.fileno()])

        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = serve()
        try:
            await connect(
                web={
                    "type": "http",
                    "url": url,
                    "headers": {"Authorization": "Bearer t0ken-t0ken"},
                },
                keyless={"url": url},
            )
            [warning] = box.warnings
            assert "keyless" in warning
            assert "HTTP 401" in warning
            assert (await box.call("web_pid")).content == str(server.pid)
            server.kill(), server.wait()
            server = serve()
            assert (await box.call("web_pid")).content == str(server.pid)
            await box.close()
        finally:
            server.kill(), server.wait()


async def test_boolean_schemas_and_a_failing_resources_list_cost_no_tools(box, connect, capfd):
    await connect(old=python(AWKWARD))
    assert box.servers() == [("old", 42, None)]
    assert box.warnings == ["Skipped huge from old: its schema is too large"]
    assert box.definitions()[8]["function"]["parameters"]["properties"] == {"x": {}}
    assert (await box.call("old_extra39")).outcome == "error"
    assert capfd.readouterr() == ("", "")


async def test_forty_tools_can_be_switched_together_or_singly(box, connect):
    await connect(old=python(AWKWARD))
    assert box.switch("old", False)
    assert box.switch("old_pids", True)
    assert box.names()[8:] == ["old_pids"]
    assert {entry.source for entry in box.listing()} == {"built-in", "old"}
    assert box.switch("old", True)
    assert len(box.names()) == 50


async def test_a_server_that_died_is_restarted_and_a_stubborn_one_is_ended(box, connect):
    await connect(old=python(AWKWARD))
    first = (await box.call("old_pids")).content.split()
    os.kill(int(first[0]), signal.SIGKILL)
    await until(lambda: not is_running(first[0]))
    second = (await box.call("old_pids")).content.split()
    assert list(map(is_running, first + second)) == [False, False, True, True]
    await box.close()
    await until(lambda: not any(map(is_running, second)))


async def test_a_call_that_may_have_acted_is_not_repeated(box, connect, home):
    await connect(old=python(AWKWARD))
    assert (await box.call("old_act_then_die")).outcome == "error"
    await until(lambda: (home / "logs/mcp-old.log").read_text() == "acted\n")
    assert (await box.call("old_pids")).outcome == "ok"


async def test_a_server_that_exits_or_is_missing_is_reported_with_its_own_words(box, connect):
    await connect(
        exits=python("-c", "raise SystemExit('no database')"), missing={"command": "/no/such/thing"}
    )
    causes = {name: worded(problem) for name, _, problem in box.servers()}
    assert "no database" in causes["exits"]
    assert "/no/such/thing" in causes["missing"]
    assert sorted(box.warnings) == sorted(causes.values())
    assert len(box.names()) == 8


async def test_a_silent_server_holds_nothing_up(box, home, monkeypatch):
    monkeypatch.setattr(mcp_server, "CONNECT_SECONDS", 0.5)
    silent = python("-c", "import time; time.sleep(600)")
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"silent": silent}}))
    await box.start()
    assert worded(box.servers()[0][2]) == "MCP server silent is still connecting"
    assert (await box.call("list_tasks")).outcome == "ok"
    await box.settled()
    assert box.warnings == ["MCP server silent did not answer in 0.5 s"]


async def test_leaving_while_a_server_connects_ends_it(box, home):
    script = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"slow": python("-c", script)}}))
    await box.start()
    await until(lambda: (home / "pid").exists() and (home / "pid").read_text())
    await box.close()
    assert not is_running((home / "pid").read_text())
    assert box.warnings == []


async def test_chinese_names_structured_results_and_changing_tools(box, connect):
    changing = python(str(Path(__file__).with_name("mcp_changing.py")))
    await connect(天气=changing, 地图=changing)
    tools = [entry for entry in box.listing() if entry.source in ("天气", "地图")]
    assert (len(tools), box.warnings) == (4, [])
    assert all(tool.name.isascii() for tool in tools)
    assert "天气 删除" in tools[1].definition["function"]["description"]
    assert (await box.call(tools[1].name)).content == '删除\n{"rows": ["晴"]}'
    await until(lambda: any(name.startswith("unlocked_") for name in box.names()))


async def test_a_server_gets_the_variables_for_its_network(box, connect, home, user, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:proxy-password@127.0.0.1:1")
    monkeypatch.setenv("DISPLAY", ":7")
    monkeypatch.setenv("UV_INDEX_MINE_PASSWORD", "not-for-it")
    (home / "ex.env").write_text('# keys\nexport A="from file"\nB=lost\nAPI_KEY=file-secret\n')
    await connect(ex=python(EXAMPLE, envFile="ex.env", env={"B": "~/b"}), no=python(envFile="no"))
    assert "envFile no cannot be read" in box.warnings[0]
    for name, value in {
        "https_proxy": "http://me:[secret hidden]@127.0.0.1:1",
        "DISPLAY": ":7",
        "UV_INDEX_MINE_PASSWORD": "unset",
        "A": "from file",
        "B": str(user / "b"),
        "API_KEY": "[secret hidden]",
    }.items():
        assert (await box.call("ex_variable", name=name)).content == value


async def test_a_late_server_is_named_once(box, home, monkeypatch):
    monkeypatch.setattr("tools.registry.SETTLE_SECONDS", 0)
    silent = python("-c", "import sys; sys.stdin.read()")
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"slow": silent}}))
    await box.settled()
    await box.settled()
    assert box.warnings == ["MCP server slow is still connecting; its tools join once it is ready"]
