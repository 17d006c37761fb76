"""One chat of many turns, with cancels and faults mixed in. Linux only.

python -m tests.bench.soak [TURNS] [WINDOW]
"""

import random
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.bench.race import cpu
from tests.bench.workloads import reply
from tests.support.running import OLLARK, call
from tests.support.server import CUT, DROP, Replay
from tests.support.terminal import Terminal

STEPS = {
    "answer": lambda: [{"thinking": "Let me see. "}, *reply("list", 40, random.random())],
    "tool": lambda: [call("run_command", command="echo hello"), call("list_tasks")],
    "cancel": lambda: ["Half", threading.Event()],
    "cancel a command": lambda: [call("run_command", command="echo begun; sleep 600")],
    "drop": lambda: ["Half", DROP],
    "cut": lambda: ["Half", CUT],
    "busy": lambda: [{"status": 503, "error": "busy"}],
    "error": lambda: ["Half", {"error": "runner died"}],
}


def script(request):
    last = request["messages"][-1]
    kind = last["content"].partition(":")[0]
    return STEPS[kind]() if last["role"] == "user" and kind in STEPS else ["Noted."]


def main(turns=2000, window=4096):
    chance = random.Random(0)
    with Replay(script, 1e5, window) as server, TemporaryDirectory() as home:
        env = {"OLLARK_HOME": home, "OLLAMA_HOST": server.url}
        with Terminal([OLLARK, "--yes"], env, home) as terminal:
            terminal.wait("%")
            process, before, stretch = psutil.Process(terminal.pid), cpu(terminal), turns // 10
            for number in range(1, turns + 1):
                kind = chance.choices(list(STEPS), [10, 3, 2, 1, 1, 1, 1, 1])[0]
                take_turn(terminal, f"{kind}: {number}.", cancel=kind.startswith("cancel"))
                server.requests.clear()
                if number % stretch == 0:
                    time.sleep(1)
                    spent, before = cpu(terminal) - before, cpu(terminal)
                    print(
                        f"turn {number:5}: {process.memory_info().rss / 2**20:5.1f} MB,",
                        f"{process.num_fds()} descriptors, {process.num_threads()} threads,",
                        f"{len(process.children(recursive=True))} children,",
                        f"{1000 * spent / stretch:.1f} ms of CPU a turn",
                        flush=True,
                    )
        log = Path(home, "logs", "errors.log")
        assert not log.exists(), log.read_text()


def take_turn(terminal, text, *, cancel):
    def shows(condition):
        terminal.until(lambda: condition(terminal.screen().partition(f"❯ {text}\n")[2]))

    terminal.say(text)
    if cancel:
        shows(lambda after: "Half" in after or "  begun" in after)
        terminal.key("C-c")
    shows(lambda after: "❯" in after and "Esc stops" not in after)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
