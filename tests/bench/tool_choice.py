"""Scores a real model's choice among tools that we did not write, guided against native.

    python -m tests.bench.tool_choice FOLDER MODEL guided|native [COUNT]

FOLDER holds `multiple.json`, `multiple.answers.json` and `irrelevance.json` of the Berkeley
Function Calling Leaderboard. Each request's functions are served by an MCP server, beside the
built-in tools, and the turn is stopped at its first call or its first words. Nothing is approved.
"""

import asyncio
import json
import os
import random
import re
import sys
import time
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory

from chat.app import make_workspace
from chat.backends.connect import connect
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.core.agent import Agent
from chat.core.approvals import Approver
from chat.core.events import AnswerDelta, ToolChanged
from sessions.store import Store

SERVER = """
import json, sys
tools = json.load(open(sys.argv[1]))
for request in map(json.loads, sys.stdin):
    if "id" in request:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        results = {
            "initialize": hello | {"serverInfo": {"name": "x", "version": "1"}},
            "tools/list": {"tools": tools},
        }
        reply = {"error": {"code": -32601, "message": "unknown"}}
        if request["method"] in results:
            reply = {"result": results[request["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
WORDS_THAT_ARE_AN_ANSWER = 120  # characters; a native call may follow a sentence


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def as_tool(function):
    schema = re.sub(
        r'"type": "(\w+)"',
        lambda found: f'"type": "{TYPES.get(found[1], found[1])}"',
        json.dumps(function["parameters"]),
    )
    name = function["name"].replace(".", "_")
    return {"name": name, "description": function["description"], "inputSchema": json.loads(schema)}


async def first_call(case, settings):
    with TemporaryDirectory() as home:
        home, work = Path(home, "home"), Path(home, "work")
        home.mkdir(), work.mkdir()
        (home / "tools.json").write_text(json.dumps(list(map(as_tool, case["function"]))))
        server = {"command": sys.executable, "args": ["-c", SERVER, str(home / "tools.json")]}
        (home / "mcp.json").write_text(json.dumps({"mcpServers": {"x": server}}))
        workspace = make_workspace(work, settings, Folders(*[home] * 4), print, keeps_logs=False)
        backend, text = connect(settings), ""
        agent = Agent(Store(None).new(str(work)), workspace, backend, Approver(), settings)
        enough = 1 if settings.steps == "guided" else WORDS_THAT_ARE_AN_ANSWER
        try:
            async with aclosing(agent.run(case["question"][0][-1]["content"])) as events:
                async for event in events:
                    if isinstance(event, ToolChanged):
                        return event.call
                    if isinstance(event, AnswerDelta) and len(text := text + event.text) >= enough:
                        break
            return None
        finally:
            for part in (agent, workspace, backend):
                await part.close()


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return re.sub(r"[\W_]", "", value).lower() if isinstance(value, str) else value


def is_right(call, truth):
    """The function, and for each argument one of its allowed values; "" allows leaving it out."""
    [(name, allowed)] = truth["ground_truth"][0].items()
    if not (call and call.name.endswith(name.replace(".", "_"))):
        return False
    return all(plain(call.arguments.get(key, "")) in plain(each) for key, each in allowed.items())


async def main(folder, model, steps, count="40"):
    folder = Path(folder)
    settings = Settings(model=model, host=os.environ["OLLAMA_HOST"], think=False, steps=steps)
    truths = {truth["id"]: truth for truth in lines(folder / "multiple.answers.json")}
    for name in ("multiple", "irrelevance"):
        cases, right, began = lines(folder / f"{name}.json"), 0, time.monotonic()
        random.Random(1).shuffle(cases)
        for case in cases[: int(count)]:
            call = await first_call(case, settings)
            ok = is_right(call, truths[case["id"]]) if name == "multiple" else call is None
            right += ok
            print(" ", "ok  " if ok else "FAIL", case["id"], call and call.name, flush=True)
        print(f"{name}, {steps}: {right} of {count}, in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
