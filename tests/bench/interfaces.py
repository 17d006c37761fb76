"""CPU time and peak memory of each feature by interface, at a usual size and ten times it.

python -m tests.bench.interfaces [--runs N] [WORD ...]    (only the rows whose name has a word)

CPU time includes the children that have ended, and memory is the largest process's. Linux only.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sessions.messages import Message
from sessions.store import Store
from tests.bench import setups
from tests.bench.race import cpu, first_write, peak_mb
from tests.bench.setups import prose, wait_until_idle
from tests.bench.workloads import END, reply
from tests.support.feishu import Feishu
from tests.support.running import OLLARK, call, said
from tests.support.server import Replay
from tests.support.terminal import Terminal
from tests.tools.documents.files import docx, paragraph

# A small parent, since a child's peak memory starts at its parent's size.
MEASURE = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""
FOLDERS = ExitStack()


@cache
def folder_of(files):
    folder = Path(FOLDERS.enter_context(TemporaryDirectory()))
    setups.fill(folder, files, prose(1500))
    return folder


class Bench:
    """Each way to run gives CPU seconds and peak megabytes."""

    def __init__(self, server, root, stack):
        self.server, self.home, self.folder = server, root / "home", root / "work"
        self.home.mkdir()
        self.folder.mkdir()
        self.env = {"OLLARK_HOME": str(self.home), "OLLAMA_HOST": server.url}
        self.stack, self.flags, self.input = stack, [], ""
        self._usage = root / "usage"
        self._measured = [sys.executable, "-IS", "-c", MEASURE, self._usage, OLLARK]

    def run(self, *arguments):
        options = {"env": {"PATH": os.environ["PATH"]} | self.env, "capture_output": True}
        argv = [*self._measured, *self.flags, *arguments]
        done = subprocess.run(argv, input=self.input.encode(), cwd=self.folder, **options)
        assert done.returncode == 0 or arguments == ("doctor",), done.stderr
        return tuple(map(float, self._usage.read_text().split()))

    def run_json(self, message):
        return self.run("--json", message)

    def run_drawn(self, message):
        argv = [*self._measured, *self.flags, message]
        with Terminal(argv, self.env, self.folder, (100, 30)) as terminal:
            first_write(terminal, END)
            assert terminal.exit_status() == 0
        return tuple(map(float, self._usage.read_text().split()))

    @contextmanager
    def open_chat(self):
        with Terminal([OLLARK, *self.flags], self.env, self.folder, (100, 30)) as terminal:
            first_write(terminal, "%")
            wait_until_idle(terminal.pid)
            yield terminal

    def launch(self):
        with self.open_chat() as terminal:
            return cpu(terminal), peak_mb(terminal)

    def chat(self, message="", keys=("Enter",), shows=END):
        """The turn alone, without the launch."""
        with self.open_chat() as terminal:
            before = cpu(terminal)
            terminal.writes.clear()
            (terminal.paste if "\n" in message else terminal.type)(message)
            terminal.key(*keys)
            first_write(terminal, shows)
            wait_until_idle(terminal.pid)
            return cpu(terminal) - before, peak_mb(terminal)

    def calls(self, tool_call):
        self.flags.append("--yes")
        self.server.script = lambda r: [END] if said(r)[-1][0] == "tool" else [tool_call]
        return "go"

    def stores(self, messages, sessions=1):
        store = Store(self.home / "sessions.db")
        texts = [prose(400) for _ in range(20)]
        for name in ("s", *range(1, sessions)):
            session = store.new(str(self.folder), name=str(name))
            for number in range(messages // sessions // 2):
                session.append(Message("user", f"Question {number}"))
                session.append(Message("assistant", random.choice(texts), thinking="Let me see."))
        store.close()


# A feature sets the bench up for a size, and returns the message that uses it.


def answer(bench, tokens):
    pieces = reply("mixed", tokens, random.random())
    chunks = ["".join(pieces[start : start + 50]) for start in range(0, len(pieces), 50)]
    bench.server.script = lambda request: chunks
    return "go"


def attachment(bench, characters):
    (bench.folder / "a.md").write_text(prose(characters), "gb18030")
    return "sum up @a.md"


def word_file(bench, paragraphs):
    body = "".join(
        paragraph(f"Clause {n}. {'The seller shall pay. ' * 9}") for n in range(paragraphs)
    )
    (bench.folder / "a.docx").write_bytes(docx(body))
    return "sum up @a.docx"


def folder_question(bench, files):
    bench.folder, bench.server.context = folder_of(files), 8192
    return "where is the needle? @./"


def search(bench, files):
    bench.folder = folder_of(files)
    return bench.calls(call("search_files", pattern="needle"))


def guided(bench, files):
    bench.folder = folder_of(files)
    setups.make_small(bench.server)
    step = {"name": "search_files", "arguments": {"pattern": "needle"}}
    bench.server.script = lambda request: setups.guided_reply(request, step, END)
    return "Which of my files mentions the needle?"


def flood(bench, size):
    return bench.calls(call("run_command", command=f"yes 'some output' | head -c {size}"))


def looking_command(bench, files):
    bench.folder = folder_of(files)
    bench.calls(call("run_command", command="ls 0"))
    bench.flags.clear()
    return "go"


def memory(bench, characters):
    setups.remember(bench.home, characters)
    return "go"


def mcp_offered(bench, tools):
    setups.add_mcp_tools(bench.home, tools)
    bench.run("go")
    return "go"


def mcp_called(bench, tools):
    mcp_offered(bench, tools)
    return bench.calls(call("many_get_issue", id="1"))


def mirror(bench, tokens):
    bench.env |= bench.stack.enter_context(Feishu()).environment()
    bench.flags.append("--feishu")
    return answer(bench, tokens)


FEATURES = {
    "answer, tokens": (3000, answer),
    "GB18030 attachment, characters": (100_000, attachment),
    "Word attachment, paragraphs": (500, word_file),
    "first question to a folder, files": (200, folder_question),
    "search_files, files": (5000, search),
    "guided search, files": (5000, guided),
    "sandboxed ls, files": (5000, looking_command),
    "command output, bytes": (10_000_000, flood),
    "memory, characters": (200, memory),
    "MCP tools offered": (50, mcp_offered),
    "MCP call, tools": (50, mcp_called),
    "mirrored answer, tokens": (300, mirror),
}
INTERFACES = {
    "pipe": Bench.run,
    "--json": Bench.run_json,
    "terminal": Bench.run_drawn,
    "chat": Bench.chat,
}


def piped(*flags):
    def work(bench, characters):
        bench.input = prose(characters)
        return bench.run(*flags, "sum up")

    return work


def resumed(run):
    def work(bench, messages):
        bench.stores(messages)
        bench.flags += ["-r", "s"]
        return run(bench)

    return work


def subcommand(*words, sessions=lambda messages: 1):
    return lambda bench, size: bench.stores(size, sessions(size)) or bench.run(*words)


def in_many_sessions(*words):
    return subcommand(*words, sessions=lambda messages: messages // 20)


def models(bench, count):
    bench.server.models += [f"model{number}:latest" for number in range(count - 1)]
    return bench.run("models")


def config(*words):
    def work(bench, lines):
        fixes = "".join(f'wrod{number} = "word{number}"\n' for number in range(lines))
        (bench.home / "config.toml").write_text(f"[typos.fixes]\n{fixes}")
        return bench.run("config", *words)

    return work


def mcp_file(*words):
    def work(bench, count):
        servers = {f"s{number}": {"command": "true", "args": ["a"]} for number in range(count)}
        (bench.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=2))
        return bench.run("mcp", *words)

    return work


def through(run, feature):
    return lambda bench, size: run(bench, feature(bench, size))


ROWS = {
    **{
        f"{name} ({interface})": (size, through(run, feature))
        for name, (size, feature) in FEATURES.items()
        for interface, run in INTERFACES.items()
    },
    "piped input, characters": (100_000, piped()),
    "--in-parts, characters": (20_000, piped("--in-parts", "--num-ctx", "4096")),
    "paste into a chat, characters": (100_000, lambda bench, size: bench.chat(prose(size))),
    "resume a chat, messages": (1000, resumed(Bench.launch)),
    "viewer, messages": (1000, resumed(lambda bench: bench.chat("", ["C-o"], "q back"))),
    "sessions list, messages": (1000, in_many_sessions("sessions", "list")),
    "sessions search, messages": (1000, in_many_sessions("sessions", "search", "cache model")),
    "sessions show, messages": (1000, subcommand("sessions", "show", "s")),
    "sessions export, messages": (1000, subcommand("sessions", "export", "s")),
    "doctor, messages": (1000, subcommand("doctor")),
    "models": (10, models),
    "config show, lines": (30, config("show")),
    "config set, lines": (30, config("set", "think", "off")),
    "mcp list, servers": (5, mcp_file("list")),
    "mcp add, servers": (5, mcp_file("add", "new", "true")),
    "feishu preview": (1, lambda bench, size: bench.run("feishu", "preview")),
}


def measure(work, size):
    with ExitStack() as stack:
        server = stack.enter_context(Replay(lambda request: [END], 1e6, 10**8))
        bench = Bench(server, Path(stack.enter_context(TemporaryDirectory())), stack)
        Store(bench.home / "sessions.db").close()
        return work(bench, size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=1, help="the least of these is shown")
    arguments = parser.parse_args()
    with FOLDERS:
        for name, (size, work) in ROWS.items():
            if any(word in name for word in arguments.words):
                print(f"{name:46}{size:11,}", end="")
                for each in (size, 10 * size):
                    seconds, megabytes = min(measure(work, each) for _ in range(arguments.runs))
                    print(f"{1000 * seconds:9.0f} ms {megabytes:4.0f} MB", end="")
                print(flush=True)


if __name__ == "__main__":
    main()
