"""Races chat clients on PATH against one scripted reply, in tmux. Linux only.

python -m tests.bench.race ollark llm aichat ollmcp --shape code --seed 5
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from tests.bench.workloads import END, MARK, SHAPES, reply
from tests.support.server import MODEL, Replay
from tests.support.terminal import Terminal

# The arguments for a chat, the text that shows its prompt is up, and the arguments for one answer.
CLIENTS = {
    "ollark": (f"--model {MODEL}", "❯", f"--model {MODEL}"),
    "aichat": ("", ">", ""),
    "llm": (f"chat -m ollama/{MODEL}", "> ", f"-m ollama/{MODEL}"),
    "ollmcp": (f"--model {MODEL} --host {{url}}", "❯", None),
}


class Place(NamedTuple):
    folder: Path | None  # None is the client's empty home folder
    env: dict


EMPTY = Place(None, {})


def environment(server, home):
    backend = {"type": "openai-compatible", "name": "o", "api_base": f"{server.url}/v1"}
    aichat = {"model": f"o:{MODEL}", "clients": [backend | {"models": [{"name": MODEL}]}]}
    Path(home, "config.yaml").write_text(json.dumps(aichat))
    return {"HOME": home, "OLLAMA_HOST": server.url, "AICHAT_CONFIG_DIR": home}


def launch(client, server, home, place):
    """The terminal, and the seconds that its prompt took."""
    arguments, prompt, _ = CLIENTS[Path(client).name]
    argv = [client, *arguments.format(url=server.url).split()]
    terminal = Terminal(
        argv, environment(server, home) | place.env, place.folder or home, (100, 30)
    )
    return terminal, first_write(terminal, prompt) - terminal.started


def first_write(terminal, text):
    def written():
        return next((when for when, data in terminal.writes if text.encode() in data), None)

    return terminal.until(written, 120)


def cpu(terminal):
    return sum(psutil.Process(terminal.pid).cpu_times()[:4])


def peak_mb(terminal):
    status = Path(f"/proc/{terminal.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def start_up(client, place=EMPTY, runs=12):
    times = []
    with Replay() as server, TemporaryDirectory() as home:
        for _ in range(runs):
            terminal, seconds = launch(client, server, home, place)
            with terminal:
                times.append(seconds)
    return {"prompt_ms": 1000 * statistics.median(times[1:])}


def one_shot(client, place=EMPTY, runs=12):
    """To the model's request, to the answer's last word on stdout, and to the exit."""
    rows, asked, pieces = [], [], reply("mixed", 300)

    def script(request):
        asked.append(time.monotonic())
        return pieces

    with Replay(script, 1e6) as server, TemporaryDirectory() as home:
        argv = [client, *CLIENTS[Path(client).name][2].split(), "question"]
        env = {"PATH": os.environ["PATH"]} | environment(server, home) | place.env
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        for _ in range(runs):
            began = time.monotonic()
            with subprocess.Popen(argv, env=env, cwd=place.folder or home, **pipes) as process:
                [shown] = [time.monotonic() for line in process.stdout if END.encode() in line]
            assert process.returncode == 0
            rows.append([1000 * (when - began) for when in (asked[-1], shown, time.monotonic())])
    medians = map(statistics.median, zip(*rows[1:], strict=True))
    return dict(zip(("request_ms", "shown_ms", "answer_ms"), medians, strict=True))


def stream(client, pieces, rate, place=EMPTY):
    """Streams `pieces` as a chat's second reply, so that start-up work is not counted."""

    def script(request):
        return pieces if "question2" in json.dumps(request["messages"][-2:]) else ["zq88888", "\n"]

    with Replay(script, rate) as server, TemporaryDirectory() as home:
        terminal, _ = launch(client, server, home, place)
        with terminal:
            for question in ("question1", "question2"):
                time.sleep(2)
                before = cpu(terminal)
                terminal.type(question)
                time.sleep(0.3)
                terminal.key("Enter")
            time.sleep(len(pieces) / rate)
            terminal.until(lambda: END in terminal.screen(), 600)
            time.sleep(1.5)
            spent = cpu(terminal) - before
            time.sleep(3)
            idle = cpu(terminal) - before - spent
            return {"cpu_s": spent, "idle_cpu_s": idle, **figures(terminal, server, pieces)}


def figures(terminal, server, pieces):
    marks = [piece for piece in pieces if MARK.fullmatch(piece)]
    shown = {}
    for when, data in terminal.writes:
        for mark in MARK.findall(data.decode(errors="ignore")):
            shown.setdefault(mark, when)
    # A mark that a client wrote in two pieces has no time of its own, and is left out.
    lags = sorted(shown[mark] - server.due[mark] for mark in marks if mark in shown)
    kept = Counter(MARK.findall(terminal.history().replace("\n", "")))
    children = psutil.Process(terminal.pid).children(recursive=True)
    return {
        "lag_p95_ms": 1000 * lags[len(lags) * 95 // 100],
        "peak_mb": peak_mb(terminal),
        "children_mb": sum(child.memory_info().rss for child in children) / 2**20,
        "lost": sum(kept[mark] == 0 for mark in marks),
        "repeated": sum(kept[mark] > 1 for mark in marks),
    }


def show(client, shape, row):
    print(f"{client:7} {shape:10}", *(f"{k}={v:.4g}" for k, v in row.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", nargs="+", help=f"names or paths of {', '.join(CLIENTS)}")
    parser.add_argument("--shape", choices=(*SHAPES, "start", "one-shot"), default="mixed")
    parser.add_argument("--tokens", type=int, default=3000)
    parser.add_argument("--rate", type=float, default=200, help="tokens a second")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for client in arguments.clients:
        if arguments.shape in SHAPES:
            pieces = reply(arguments.shape, arguments.tokens, arguments.seed)
            row = stream(client, pieces, arguments.rate)
        else:
            row = (start_up if arguments.shape == "start" else one_shot)(client)
        show(client, arguments.shape, row)


if __name__ == "__main__":
    main()
