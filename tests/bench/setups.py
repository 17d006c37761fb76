"""What the benchmarks switch on: files, settings, memory, an MCP server and a small model."""

import json
import random
import sys
import time
from pathlib import Path

import psutil

from tests.bench.workloads import END, reply
from tests.support.server import MODEL

MCP_TESTS = Path(__file__).parents[1] / "tools/mcp"
THINGS = ("issue", "page", "invoice", "event", "contact", "ticket", "order", "photo", "song", "map")
ACTIONS = ("get", "list", "create", "update", "delete")


def prose(characters, seed=None):
    pieces = reply("mixed", characters // 3, random.random() if seed is None else seed)
    return "".join(pieces)[:characters].replace(END, "")


def fill(folder, files, text):
    """A hundred files to a folder. The last holds the word "needle"."""
    for number in range(files):
        path = folder / f"{number // 100}" / f"{number}.txt"
        if number % 100 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"{number} {text}" + " needle" * (number == files - 1))


def remember(home, characters):
    lines = "".join(
        f"- I keep project {n} in ~/code/{n}, and test it with pnpm\n" for n in range(40)
    )
    (home / "memory.md").write_text(lines[:characters])


def add_mcp(home, program):
    entry = {"command": sys.executable, "args": [str(MCP_TESTS / program)]}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"many": entry}}))


def add_mcp_tools(home, count):
    """From a server without the SDK, whose own start would hide what the client costs."""
    tools = []
    for number in range(count):
        thing, action = THINGS[number // 5 % 10], ACTIONS[number % 5]
        about = f"{action.title()} the {thing} with this id, in the account of the signed-in user."
        properties = {"id": {"type": "string", "description": f"The id of the {thing}"}}
        schema = {"type": "object", "properties": properties}
        name = f"{action}_{thing}{number // 50 or ''}"
        tools.append({"name": name, "description": about, "inputSchema": schema})
    (home / "tools.json").write_text(json.dumps(tools))
    add_mcp(home, "mcp_listed.py")


def make_small(server):
    """The model gets guided steps."""
    info = {"general.architecture": "llama", "llama.context_length": server.max_context}
    info["general.parameter_count"] = 3 * 10**9
    server.shown[MODEL] = {"capabilities": ["completion", "tools"], "model_info": info}


def guided_reply(request, step, answer):
    """Takes `step` (a call, or None for small talk), says yes when asked, then gives `answer`."""
    schema = request.get("format")
    if not schema:
        return [answer]
    if "anyOf" in schema:
        return [json.dumps(step or {"name": "answer"})]
    [(key, choices)] = schema["properties"].items()
    wanted = ("look_up_local", "my_files", "yes") if step else ("general", "no")
    return [
        json.dumps(
            {key: next(c for c in (*wanted, *choices["enum"][::-1]) if c in choices["enum"])}
        )
    ]


def wait_until_idle(pid):
    """Until the process and its children are asleep, which holds on a busy machine too."""
    process, quiet = psutil.Process(pid), 0
    while quiet < 12:
        time.sleep(0.03)
        try:
            family = (process, *process.children(recursive=True))
            threads = (psutil.Process(thread.id) for each in family for thread in each.threads())
            is_busy = any(each.status() in ("running", "disk-sleep") for each in threads)
        except psutil.NoSuchProcess:
            is_busy = process.is_running()
        quiet = 0 if is_busy else quiet + 1
