import json
import os
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.running import Command, call, in_order, said
from tests.support.server import Replay
from tests.tools.conftest import Box, until

pytestmark = pytest.mark.anyio

NUMBER, TEXT = {"type": "integer"}, {"type": "string"}


class Setup:
    def __init__(self, work, home):
        self.work, self.home, self.cache = work, home, home / "cache/mcp"
        self.configure()
        self.offer(wait={"seconds": NUMBER})

    def configure(self, key="first-key", *words):
        program = str(Path(__file__).with_name("mcp_listed.py"))
        entry = {"command": sys.executable, "args": [program, *words], "env": {"API_KEY": key}}
        (self.home / "mcp.json").write_text(json.dumps({"mcpServers": {"ex": entry}}))

    def offer(self, **tools):
        listed = [
            {"name": name, "inputSchema": {"type": "object", "properties": properties}}
            for name, properties in tools.items()
        ]
        (self.home / "tools.json").write_text(json.dumps(listed))

    @property
    def starts(self):
        return len((self.home / "starts").read_text())

    @asynccontextmanager
    async def run(self, lazily=True):
        box = Box(self.work, self.home, mcp_cache=self.cache, connects_lazily=lazily)
        try:
            await box.settled()
            yield box
        finally:
            await box.close()

    async def offered(self):
        async with self.run() as box:
            return box.names()[8:]


@pytest.fixture
async def mcp(work, home):
    setup = Setup(work, home)
    assert await setup.offered() == ["ex_wait"]
    return setup


async def test_a_run_connects_only_for_a_call(mcp):
    async with mcp.run() as box:
        assert (await box.call("list_tasks")).outcome == "ok"
        assert (box.names()[8:], mcp.starts) == (["ex_wait"], 1)
        assert (await box.call("wait", seconds="2")).content == '{"seconds": 2}'
        assert (box.warnings, mcp.starts) == ([], 2)


async def test_the_cached_list_is_offered_until_the_server_has_connected(mcp):
    mcp.offer(sleep={})
    async with mcp.run(lazily=False) as box:
        assert box.names()[8:] == ["ex_wait"]
        await until(lambda: box.names()[8:] == ["ex_sleep"])
    assert (await mcp.offered(), mcp.starts) == (["ex_sleep"], 2)


async def test_a_tool_that_has_gone_or_is_new(mcp):
    mcp.offer(sleep={})
    async with mcp.run() as box:
        assert await box.ask("ex_wait", seconds=1) is None
        assert (await box.call("ex_wait", seconds=1)).content.endswith("ex_sleep.")
    mcp.offer(nap={"n": NUMBER})
    async with mcp.run() as box:
        assert (await box.call("ex_nap", n=1)).outcome == "ok"
    assert (await mcp.offered(), mcp.starts) == (["ex_nap"], 3)


@pytest.mark.parametrize("lazily", [True, False])
async def test_no_call_runs_that_was_written_for_other_parameters(mcp, lazily):
    mcp.offer(wait={"seconds": NUMBER, "note": TEXT})
    async with mcp.run(lazily) as box:
        assert (await box.call("ex_wait", seconds=5)).outcome == "ok"
    mcp.offer(wait={"minutes": NUMBER})
    async with mcp.run(lazily) as box:
        with box.one_reply():
            for _ in range(2):
                result = await box.call("ex_wait", seconds=5)
                assert (result.outcome, "minutes" in result.content) == ("error", True)
        assert (await box.call("ex_wait", minutes=1)).content == '{"minutes": 1}'


async def test_a_server_that_failed_is_tried_by_every_run(mcp):
    (mcp.home / "tools.json").unlink()
    async with mcp.run() as box:
        assert "cannot be reached" in (await box.call("ex_wait", seconds=1)).content
        assert (box.names()[8:], len(box.warnings)) == ([], 1)
    async with mcp.run() as box:
        assert (box.names()[8:], len(box.warnings)) == ([], 1)


async def test_an_old_or_damaged_list_or_another_entry_s_is_not_used(mcp):
    [file] = mcp.cache.iterdir()
    for number, text in enumerate(["", "7", '[["a", "b"]]', '[["a", "b", []]]']):
        file.write_text(text)
        assert (await mcp.offered(), mcp.starts) == (["ex_wait"], number + 2)
    for hours, key in ((-25, "first-key"), (25, "first-key"), (0, "other-key"), (-25, "third-key")):
        os.utime(file, (0, time.time() + hours * 3600))
        mcp.configure(key)
        mcp.offer(**{f"tool{mcp.starts}": {}})
        assert await mcp.offered() == [f"ex_tool{mcp.starts - 1}"]
    assert not file.exists()


async def test_a_server_whose_file_has_changed_is_asked_again(mcp):
    (script := mcp.home / "script.py").touch()
    mcp.configure("first-key", "script.py", "x" * 5000, str(mcp.work))
    await mcp.offered()
    mcp.offer(sleep={})
    (mcp.work / "new").touch()
    assert await mcp.offered() == ["ex_wait"]
    os.utime(script, (1, 1))
    assert await mcp.offered() == ["ex_sleep"]


def test_a_chat_connects_only_for_a_call_or_when_told_to(work, home, chat, model):
    mcp = Setup(work, home)
    Command(model, work)("hi")
    terminal = chat()
    terminal.say("hi")
    terminal.wait("Hello.")
    assert "ex_wait" in str(model.requests[-1]["tools"]) and mcp.starts == 1
    terminal.say("/tools on ex")
    terminal.until(lambda: mcp.starts == 2)


async def test_the_cache_is_private_and_holds_no_secret(mcp):
    [file] = mcp.cache.iterdir()
    assert [path.stat().st_mode & 0o077 for path in (file, mcp.cache)] == [0, 0]
    assert "first-key" not in file.name + file.read_text()
    mcp.offer(wait={"key": TEXT | {"default": "first-key"}})
    async with mcp.run() as box:
        await box.call("ex_wait")
    assert list(mcp.cache.iterdir()) == []


async def test_through_the_command(mcp):
    with Replay() as server:
        ollark = Command(server, mcp.work)
        assert (ollark("hi").stdout, mcp.starts) == ("Hello.\n", 1)
        assert "ex_wait" in str(server.requests[0]["tools"])
        mcp.offer(wait={"minutes": NUMBER})
        calls = [call("ex_wait", seconds=60)], [call("ex_wait", minutes=1)]
        server.script = in_order(*calls, ["Done."])
        ollark("--yes", "wait")
        assert said(server.requests[-1])[-1] == ("tool", '{"minutes": 1}')
        (mcp.home / "tools.json").unlink()
        assert "Could not connect to MCP server ex" in ollark("doctor").stdout
