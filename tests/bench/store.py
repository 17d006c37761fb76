"""Times the store with 20 MB of text, or as much as --megabytes says.

    python -P tests/bench/store.py [--megabytes N] [--keep FOLDER]

--keep leaves the store in FOLDER for the next run. The English is from
Python's own manual, the code from its library, and the Chinese is drawn from 20,000 made-up words
with the skew of a real language.
"""

import argparse
import inspect
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from pydoc_data.topics import topics

from sessions.messages import Message, ToolCall
from sessions.store import Store

LONG = 10_000  # messages in the one long session
SECRET = "the quokka 麒麟 sleeps"  # said once, in the oldest session


class Texts:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.english = " ".join(" ".join(topics.values()).split())
        library = sorted(Path(inspect.__file__).parent.glob("*.py"))
        self.code = "".join(path.read_text("utf-8") for path in library)
        language = random.Random(0)
        characters = [chr(0x4E00 + 5 * rank) for rank in range(3000)]
        skew = list(accumulate(1 / (rank + 10) for rank in range(20_000)))
        words = [
            "".join(language.choices(characters, cum_weights=skew[:3000], k=size))
            for size in language.choices((1, 2, 2, 2, 3), k=20_000)
        ]
        self.chinese = "".join(language.choices(words, cum_weights=skew, k=1_000_000))

    def piece(self, source, size):
        start = self.random.randrange(len(source) - size)
        return source[start : start + size]

    def turn(self, chinese):
        source, scale = (self.chinese, 3) if chinese else (self.english, 1)

        def prose(mean):
            return self.piece(source, int(self.random.expovariate(1 / mean)) // scale + 5)

        yield Message("user", prose(100))
        if self.random.random() < 0.15:
            yield Message("assistant", calls=(ToolCall("1", "read_file", {"path": "a.py"}),))
            details = {"summary": {"key": "tools.read", "values": {"path": "a.py"}}}
            code = self.piece(self.code, 1000)
            yield Message("tool", code, call_id="1", tool_name="read_file", details=details)
        yield Message("assistant", prose(600), model="qwen3:4b", details={"thought_seconds": 1.5})


def fill(path, megabytes):
    store, texts = Store(path), Texts(1)
    number = size = 0
    while size < megabytes * 1e6:
        long = number == 1
        session = store.new("/project", name="long" if long else None)
        session.settings = {"model": "qwen3:4b", "options": {}}
        session.system = texts.english[:800]
        if number == 0:
            session.append(Message("user", SECRET))
        while len(session.messages) < (LONG if long else 49):
            for message in texts.turn(chinese=number % 3 == 1):
                session._attach(message)  # one commit a session, or filling would take minutes
                size += len(message.content.encode())
        session.save()
        session.close()
        number += 1
    store.close()


def timed(action):
    """Milliseconds of CPU and on the clock."""
    cpu, clock = time.process_time(), time.perf_counter()
    action()
    return (time.process_time() - cpu) * 1000, (time.perf_counter() - clock) * 1000


def report(label, times):
    cpu, clock = zip(*times, strict=True)
    figures = statistics.median(cpu), statistics.mean(cpu), max(cpu), statistics.median(clock)
    print(f"{label:48}" + "".join(f"{figure:10.2f}" for figure in figures), flush=True)


def fresh(path, action):
    """As a command does it: on a new connection, with nothing cached in the process."""
    store = Store(path)
    figures = timed(lambda: action(store))
    store.close()
    return figures


def start_up(path):
    code = (
        "import dataclasses, json, pathlib, sys, threading, time; start = time.process_time()\n"
        "clock = time.perf_counter(); from sessions.store import Store\n"
        "store = Store(pathlib.Path(sys.argv[1])); store.new('/'); store.last_model('host')\n"
        "print((time.process_time() - start) * 1000, (time.perf_counter() - clock) * 1000)"
    )
    return tuple(map(float, subprocess.check_output([sys.executable, "-Pc", code, path]).split()))


def searches(texts):
    return {
        "a common word": ["the", "tion", "Object", texts.chinese[:1], texts.chinese[1:2]],
        "rare or absent, so all is read": ["UOKK", "麒麟", "麟", "kubernetes", "50%_"],
    }


def longest_wait_during_deletion(path, session_id):
    """Milliseconds on the clock: the deletion in another process, and our slowest save."""
    store = Store(path)
    session = store.new("/project")
    code = (
        "import pathlib, sys; from sessions.store import Store\n"
        "Store(pathlib.Path(sys.argv[1])).delete(sys.argv[2])"
    )
    start, waits = time.perf_counter(), []
    with subprocess.Popen([sys.executable, "-Pc", code, path, session_id]) as deletion:
        while deletion.poll() is None:
            waits.append(timed(lambda: session.append(Message("user", "meanwhile")))[1])
            time.sleep(0.05)
    store.close()
    return (time.perf_counter() - start) * 1000, max(waits)


def edits(path):
    store, dice = Store(path), random.Random(3)
    session, data = store.new("/", name="edits"), dice.randbytes(10_000_000)
    times = []
    for _ in range(20):
        session.changes.record("/file", data, "")
        times.append(timed(lambda: session.append(Message("user", "edit"))))
        place = dice.randrange(len(data))
        data = data[:place] + b"new" + data[place:]
    store.close()
    report(f"store 20 edits of 10 MB, in {path.stat().st_size / 1e6:.1f} MB", times)
    path.unlink()


def measure(path):
    texts = Texts(2)
    print(f"{path.stat().st_size / 1e6:.0f} MB; milliseconds")
    print(f"{'':48}{'CPU median':>10}{'mean':>10}{'worst':>10}{'clock':>10}")
    empty = path.with_name("empty.db")
    Store(empty).close()
    report("import and open, empty store", [start_up(empty) for _ in range(9)])
    report("import and open, full store", [start_up(path) for _ in range(9)])
    report("list 20", [fresh(path, lambda store: store.recent(20)) for _ in range(9)])
    report("list all", [fresh(path, lambda store: store.recent(10**6)) for _ in range(9)])
    resumes = [fresh(path, lambda store: store.open("long").last_turns(3)) for _ in range(9)]
    report(f"resume {LONG:,} messages, never compacted", resumes)
    for label, queries in searches(texts).items():
        times = [fresh(path, lambda store, text=text: store.search(text, 20)) for text in queries]
        report(f"search: {label}", times)

    store = Store(path)
    session = store.new("/project")

    def turn():
        for message in texts.turn(chinese=False):
            session.append(message)

    turns = [timed(turn) for _ in range(1100)]
    report("store a turn, 10 to 110", turns[10:110])
    report("store a turn, 1,000 to 1,100", turns[1000:])
    answer = Message("assistant", status="streaming")
    session.append(answer)
    saves = []
    for size in range(200, 120_001, 200):
        answer.content = texts.english[:size]
        saves.append(timed(lambda: session.update(answer)))
    report("save a growing answer, to 4 KB", saves[:20])
    report("save a growing answer, at 120 KB", saves[-20:])
    session.compact("A summary.", session.messages[-10])
    session.close()
    resumes = [fresh(path, lambda store: store.open(session.id)) for _ in range(9)]
    report("resume a compacted session", resumes)
    store.close()
    took, waited = longest_wait_during_deletion(path, session.id)
    print(f"delete a session: {took:.0f} on the clock; the slowest save meanwhile: {waited:.0f}")
    edits(path.with_name("edits.db"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--megabytes", type=int, default=20)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    folder = arguments.keep or Path(tempfile.mkdtemp())
    path = folder / f"{arguments.megabytes}.db"
    try:
        if not path.exists():
            fill(path, arguments.megabytes)
        measure(path)
    finally:
        if not arguments.keep:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
