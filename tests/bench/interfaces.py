"""Wall time of each feature through the real command, at a usual size and at ten times that.

python -m tests.bench.interfaces [WORD]    (only the rows whose name has that word)
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sessions.messages import Message
from sessions.store import Store
from tests.bench.race import first_write
from tests.bench.workloads import END, reply
from tests.support.running import OLLARK, call, said
from tests.support.server import Replay
from tests.support.terminal import Terminal

MCP_SERVER = """
import sys
from mcp.server import MCPServer

server = MCPServer("many")
for number in range(int(sys.argv[1])):
    server.tool(name=f"tool_{number}", description="Adds one.")(lambda n: int(n) + 1)
server.run()
"""


class Bench:
    def __init__(self, server, home):
        self.server, self.home, self.folder = server, home / "home", home / "work"
        self.home.mkdir()
        self.folder.mkdir()
        self.env = {"OLLARK_HOME": str(self.home), "OLLAMA_HOST": server.url}

    def run(self, *arguments, input=b"", runs=3):
        times = []
        for _ in range(runs):
            began = time.monotonic()
            options = {"env": os.environ | self.env, "cwd": self.folder, "capture_output": True}
            subprocess.run([OLLARK, *arguments], input=input, check=True, **options)
            times.append(time.monotonic() - began)
        return statistics.median(times)

    @contextmanager
    def chat(self, *arguments):
        with Terminal([OLLARK, *arguments], self.env, self.folder, (100, 30)) as terminal:
            first_write(terminal, "%")
            time.sleep(1)
            yield terminal

    def calls(self, tool_call):
        self.server.script = lambda r: [END] if said(r)[-1][0] == "tool" else [tool_call]

    def streams(self, tokens):
        pieces = reply("mixed", tokens, random.random())
        chunks = ["".join(pieces[start : start + 50]) for start in range(0, len(pieces), 50)]
        self.server.script = lambda request: chunks

    def stores(self, messages):
        store = Store(self.home / "sessions.db")
        session = store.new(str(self.folder), name="s")
        for number in range(messages // 2):
            session.append(Message("user", f"Question {number}"))
            session.append(Message("assistant", prose(400), thinking="Let me see."))
        store.close()


def prose(characters):
    return "".join(reply("mixed", characters // 3, random.random()))[:characters].replace(END, "")


def until_shown(terminal, keys, text):
    terminal.writes.clear()
    began = time.monotonic()
    terminal.key(*keys)
    return first_write(terminal, text) - began


def answer(*flags):
    return lambda bench, tokens: bench.streams(tokens) or bench.run(*flags, "go")


def drawn_answer(bench, tokens):
    bench.streams(tokens)
    with bench.chat() as terminal:
        return until_shown(terminal, ["go", "Enter"], END)


def paste(bench, characters):
    with bench.chat() as terminal:
        text = prose(characters)
        began = time.monotonic()
        terminal.paste(text)
        terminal.key("Enter")
        return first_write(terminal, END) - began


def attachment(bench, characters):
    (bench.folder / "a.md").write_text(prose(characters), "gb18030")
    return bench.run("sum up @a.md")


def piped(bench, characters):
    return bench.run("sum up", input=prose(characters).encode())


def search(bench, files):
    text = prose(1500)
    for number in range(files):
        path = bench.folder / f"{number // 100}" / f"{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text + "needle" * (number == files - 1))
    bench.calls(call("search_files", pattern="needle"))
    return bench.run("go")


def flood(bench, size):
    bench.calls(call("run_command", command=f"yes 'some output' | head -c {size}"))
    with bench.chat("--yes") as terminal:
        return until_shown(terminal, ["go", "Enter"], END)


def mcp(bench, tools):
    servers = {"many": {"command": sys.executable, "args": ["-c", MCP_SERVER, str(tools)]}}
    (bench.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    bench.calls(call("many_tool_1", n="1"))
    with bench.chat("--yes") as terminal:
        time.sleep(3)
        return until_shown(terminal, ["go", "Enter"], END)


def resume(bench, messages):
    bench.stores(messages)
    with bench.chat("-r", "s") as terminal:
        return first_write(terminal, f"Question {messages // 2 - 1}") - terminal.started


def viewer(bench, messages):
    bench.stores(messages)
    with bench.chat("-r", "s") as terminal:
        return until_shown(terminal, ["C-o"], "q back")


def subcommand(*words):
    return lambda bench, messages: bench.stores(messages) or bench.run(*words)


ROWS = {
    "one-shot answer, tokens": (3000, answer()),
    "--json answer, tokens": (3000, answer("--json")),
    "chat answer sent at once, tokens": (3000, drawn_answer),
    "chat paste to answer, characters": (100_000, paste),
    "one-shot attachment in GB18030, characters": (100_000, attachment),
    "one-shot piped input, characters": (100_000, piped),
    "one-shot search_files, files": (10_000, search),
    "chat command output, bytes": (100_000_000, flood),
    "chat MCP call, tools": (50, mcp),
    "chat resume, messages": (1000, resume),
    "chat viewer, messages": (1000, viewer),
    "sessions list, messages": (1000, subcommand("sessions", "list")),
    "sessions search, messages": (1000, subcommand("sessions", "search", "Question 7")),
    "sessions show, messages": (1000, subcommand("sessions", "show", "s")),
    "sessions export, messages": (1000, subcommand("sessions", "export", "s")),
    "doctor, messages": (1000, subcommand("doctor")),
    "feishu preview, messages": (1000, subcommand("feishu", "preview")),
}


def measure(work, size):
    with Replay(lambda request: [END], 1e6, 10**8) as server, TemporaryDirectory() as home:
        return work(Bench(server, Path(home)), size)


def main(word=""):
    for name, (size, work) in ROWS.items():
        if word in name:
            usual, large = (1000 * measure(work, each) for each in (size, 10 * size))
            print(f"{name:44}{size:12,} {usual:6.0f} ms   ten times: {large:6.0f} ms", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
