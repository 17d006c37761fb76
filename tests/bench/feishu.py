"""What the Feishu mirror costs: python -m tests.bench.feishu [--minute]

Lag is from the moment a token is due on the wire to the moment the real `ollark` writes it to its
terminal. `--minute` adds the calls of a reply that streams for a minute.
"""

import asyncio
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from chat.core.approvals import Approver
from chat.core.events import AnswerDelta, TurnEnded, TurnStarted
from chat.feishu.mirror import Mirror
from tests.support.feishu import APPROVER, Feishu
from tests.support.running import OLLARK
from tests.support.server import Replay
from tests.support.terminal import Terminal


def tokens(count):
    return [f"w{n}x" + ("\n\n" if n % 40 == 39 else " ") for n in range(count)]


def lag(count, rate, delay):
    """`delay` is the emulator's; None leaves the mirror off."""
    steps = tokens(count)
    with (
        Replay(lambda request: steps, rate) as model,
        Feishu() as feishu,
        tempfile.TemporaryDirectory() as home,
    ):
        feishu.delay = delay or 0
        env = feishu.environment(APPROVER) | {"OLLAMA_HOST": model.url, "OLLARK_HOME": home}
        flags = ["--no-copy"] if delay is None else ["--no-copy", "--feishu"]
        with Terminal([OLLARK, *flags], env, home) as screen:
            screen.wait("❯")
            time.sleep(1.5)
            screen.say("go")
            time.sleep(count / rate + 1)
            seen = {}
            for when, data in screen.writes:
                for number in re.findall(rb"w(\d+)x", data):
                    seen.setdefault(int(number), when)
        lags = [1000 * (when - model.due[steps[n]]) for n, when in seen.items()]
    cuts = statistics.quantiles(lags, n=100)
    return (
        f"median {cuts[49]:5.1f}  p95 {cuts[94]:5.1f}  p99 {cuts[98]:5.1f}  max {max(lags):5.1f} ms"
    )


async def mirror_alone(count, seconds):
    with Feishu() as feishu:
        mirror = Mirror(
            feishu.app(),
            folder=Path.cwd(),
            store_file=Path("unused"),
            approvals=Approver(),
            language="en",
            notify=print,
        )
        mirror.handle(TurnStarted("bench", "model", ""))
        spent, began = 0.0, time.monotonic()
        for n, event in enumerate(map(AnswerDelta, tokens(count))):
            before = time.perf_counter()
            mirror.handle(event)
            spent += time.perf_counter() - before
            if n % 20 == 0:
                await asyncio.sleep(began + seconds * n / count - time.monotonic())
        mirror.handle(TurnEnded("complete", ""))
        await mirror.close()
        print(
            f"{count} tokens in {seconds} s: {spent / count * 1e6:.1f} µs an event,"
            f" {len(feishu.calls)} calls, {len(feishu.messages)} cards"
        )


def main():
    cases = {"off": None, "on": 0.0, "answers after 5 s": 5.0, "never answers": 3600.0}
    for count, rate in ((1500, 100), (30_000, 2000)):
        for name, delay in cases.items():
            print(f"{count} tokens at {rate}/s, {name:18} {lag(count, rate, delay)}", flush=True)
    asyncio.run(mirror_alone(500, 10))
    if "--minute" in sys.argv:
        asyncio.run(mirror_alone(30_000, 60))


if __name__ == "__main__":
    main()
