"""Enter to first token on a real Ollama, with and without warming.

python -m tests.bench.warming HOST MODEL TURNS    (0 turns is a new chat)
"""

import random
import statistics
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics
from tempfile import TemporaryDirectory

import httpx

from sessions.messages import Message
from sessions.store import Store
from tests.bench.race import first_write
from tests.support.running import OLLARK
from tests.support.terminal import Terminal

RUNS = 3


def store_chat(home, turns, seed):
    words = random.Random(seed).sample(" ".join(topics.values()).split(), 80 * turns)
    store = Store(Path(home, "sessions.db"))
    session = store.new(home, name="s")
    for index in range(2 * turns):
        text = " ".join(words[40 * index : 40 * index + 40])
        session.append(Message("assistant" if index % 2 else "user", text))
    store.close()


def first_token(host, model, turns, warm, wait):
    """The model is loaded beforehand, with nothing in its cache."""
    with httpx.Client(base_url=host, timeout=None, trust_env=False) as server:
        server.post("/api/chat", json={"model": model, "keep_alive": 0})
        time.sleep(1)
        server.post("/api/chat", json={"model": model, "shift": False})
    with TemporaryDirectory() as home:
        store_chat(home, turns, seed=1)
        Path(home, "config.toml").write_text(f'warm = "{warm}"\n[options]\nnum_predict = 3')
        argv = [OLLARK, "-s", "s", "-m", model]
        with Terminal(argv, {"OLLARK_HOME": home, "OLLAMA_HOST": host}, home) as terminal:
            first_write(terminal, "· s")
            time.sleep(wait)
            terminal.type("Say hello.")
            terminal.writes.clear()
            began = time.monotonic()
            terminal.key("Enter")
            return first_write(terminal, f"── {model}") - began


def main(host, model, turns):
    def median(warm, wait):
        runs = (first_token(host, model, int(turns), warm, wait) for _ in range(RUNS))
        return statistics.median(runs)

    cold = median("never", 0)
    print(f"only preloaded: {cold:.2f} s", flush=True)
    print(f"warming, Enter at once: {median('local', 0):.2f} s", flush=True)
    print(f"warming done: {median('local', cold * 1.3 + 1):.2f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
