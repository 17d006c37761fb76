"""The bot on the emulator: how soon a message reaches the model, and a soak with faults.

python -m tests.bench.feishu_soak [latency | soak | memory]
"""

import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from sessions.store import Store
from tests.support.bot import RunningBot, bot_environment
from tests.support.feishu import APPROVER, USER, Feishu
from tests.support.running import Command, said
from tests.support.server import Replay


class Result(NamedTuple):
    faults: list
    facts: dict


@contextmanager
def stage(script):
    with ExitStack() as stack:
        model, feishu = stack.enter_context(Replay(script)), stack.enter_context(Feishu())
        home, folder = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "ab")
        ollark = Command(model, folder)
        ollark.env |= bot_environment(feishu) | {"OLLARK_HOME": str(home), "LC_ALL": "C.UTF-8"}
        bots = []
        stack.callback(lambda: [bot.kill() for bot in bots])

        def start():
            bots.append(RunningBot(ollark, feishu).wait("Connected"))
            return bots[-1]

        yield model, feishu, home, start


@contextmanager
def second_receiver(feishu, model, home):
    """A mirrored run that waits for the model for ever, and so keeps its connection."""
    with tempfile.TemporaryDirectory() as folder:
        ollark = Command(model, folder)
        ollark.env |= bot_environment(feishu) | {"OLLARK_HOME": str(home)}
        with ollark.start("--feishu", "hold") as process:
            try:
                feishu.wait_for(lambda: len(feishu.sockets.open) == 2, 90)
                yield
            finally:
                process.kill()


def reply(request):
    text = said(request)[-1][1]
    return [threading.Event()] if text == "hold" else ["Re: ", 0.05, text]


def latency(count=20):
    arrivals = []

    def clocks():
        """In ms: the wall's, and the bot's CPU time, which a loaded machine does not distort."""
        return 1000 * time.monotonic(), 1000 * sum(bot.cpu_times()[:2])

    def script(request):
        arrivals.append(clocks())
        return reply(request)

    def measure(label, options):
        delays, work = [], []
        for number in range(count):
            time.sleep(0.1)
            sent = clocks()
            feishu.ask(f"message {number}", **options(number))
            delays.append(arrivals[-1][0] - sent[0])
            work.append(arrivals[-1][1] - sent[1])
        low, median, high = min(delays), statistics.median(delays), max(delays)
        cpu = statistics.mean(work)
        print(
            f"{label:26} min {low:3.0f}  median {median:3.0f}  max {high:3.0f}  CPU {cpu:3.0f} ms"
        )

    with stage(script) as (model, feishu, home, start):
        bot = psutil.Process(start().process.pid)
        measure("approver, one chat", lambda number: {})
        measure("approver, a new chat each", lambda number: {"group": f"oc_{number}"})
        measure("user", lambda number: {"who": USER})
        with second_receiver(feishu, model, home):
            measure("through another receiver", lambda number: {"connection": 1})
        before, calls = sum(bot.cpu_times()[:2]), len(feishu.calls)
        time.sleep(10)
        share = 10 * (sum(bot.cpu_times()[:2]) - before)
        print(f"idle: {share:.1f}% of a core, {len(feishu.calls) - calls} calls")


def soak(conversations=50, messages=20, kills=5, seed=1):
    """Each person writes in bursts. Events repeat, connections drop, and answers get lost."""
    chance, total = random.Random(seed), conversations * messages
    asked, megabytes, harm = defaultdict(list), [], Counter()

    def converse(number):
        own = random.Random(f"{seed} {number}")
        place = {"group": f"oc_{number}", "who": (APPROVER, USER)[number % 2]}
        for turn in range(messages):
            asked[number].append(message := feishu.say(f"c{number} m{turn}", **place))
            if own.random() < 0.2:
                feishu.deliver(own.choice(asked[number]))
                repeats.append(number)
            if own.random() < 0.6 or turn == messages - 1:
                feishu.answer(message, 300)

    with stage(reply) as (model, feishu, home, start), ThreadPoolExecutor(conversations) as pool:
        bot, repeats, began = start(), [], time.monotonic()
        with second_receiver(feishu, model, home):
            people = [pool.submit(converse, number) for number in range(conversations)]
            steps, step = min(total // 4, 40), 1
            kill_at = {round(steps * (each + 1) / (kills + 1)) for each in range(kills)}
            while not all(person.done() for person in people):
                time.sleep(0.05)
                if len(feishu.messages) < total * step / steps:
                    continue
                megabytes.append(round(psutil.Process(bot.process.pid).memory_info().rss / 1e6))
                print(f"{step}/{steps} at {time.monotonic() - began:.0f} s", file=sys.stderr)
                if step in kill_at:
                    bot.kill()
                    bot = start()
                    harm["kills"] += 1
                elif step % 3 == 0 and (connections := list(feishu.sockets.open)):
                    chance.choice(connections).close()
                    harm["drops"] += 1
                else:
                    feishu.fail(
                        chance.choice(["reply", "patch"]), 500, status=503, carried_out=True
                    )
                    harm["lost answers"] += 1
                step += 1
            for person in people:
                person.result()
        faults = _faults(feishu, home, asked)
        facts = dict(harm, repeats=len(repeats), seconds=round(time.monotonic() - began))
        facts |= {"calls": len(feishu.calls), "asked again": len(model.requests) - 1 - total}
        return Result(faults, facts | {"MB": megabytes})


def _faults(feishu, home, asked):
    faults = [
        f"rate limit on {each.kind}" for each in feishu.calls if each.code in (230020, 99991400)
    ]
    with closing(Store(home / "sessions.db")) as store:
        for number, ids in asked.items():
            texts = [f"c{number} m{turn}" for turn in range(len(ids))]
            cards = [card for card in feishu.messages if card.reply_to in ids]
            shown = [
                (card.reply_to, card.color, card.element("answer")["content"]) for card in cards
            ]
            if shown != [(id, "green", f"Re: {text}") for id, text in zip(ids, texts, strict=True)]:
                faults.append(f"cards of {number}: {shown}")
            stored = store.transcript(cards[-1].subtitle.rpartition(" · ")[2]).messages
            if [each.content for each in stored] != [
                t for text in texts for t in (text, f"Re: {text}")
            ]:
                faults.append(f"session of {number}: {[each.content for each in stored]}")
    if (log := home / "logs" / "errors.log").exists():
        faults.append(log.read_text())
    return faults


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["latency", "soak", "memory"]
    if "latency" in wanted:
        latency()
    for name, kills in (("soak", 5), ("memory", 0)):
        if name in wanted:
            result = soak(kills=kills)
            print(name, result.facts, *result.faults or ["no faults"], sep="\n")
