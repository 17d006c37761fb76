"""CPU time of the Markdown stream: per frame on each shape of reply, and on a megabyte at once.

Run from the project's folder: python -m tests.bench.markdown [SEED]
"""

import random
import re
import statistics
import sys
import time

from chat.terminal.console import to_ansi
from chat.terminal.markdown.stream import MarkdownStream, preload, render

WIDTH, ROOM = 100, 30
WORDS = ["the", "a", "of", "server", "cache", "request", "stream", "model", "reply", "when"]
HAN = "系統檢查磁碟空間背景任務模型回應使用者輸入工具結果"
OPENINGS = {"code": "```python\n", "code line": "```json\n", "table": "| id | what |\n|---|---|\n"}
SHAPES = ("paragraph", "chinese", "list", "quote", "code", "table", "maths", "word", "code line")


def block(shape: str, units: int, rng: random.Random) -> str:
    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

    def number():
        return rng.randrange(99999)

    unit = {
        "paragraph": lambda: f"{words(8)} `{words(1)}` and *{words(2)}* {number()} {words(4)}. ",
        "chinese": lambda: f"{''.join(rng.choices(HAN, k=16))}，**注意：**這是 {number()} 的說明。",
        "list": lambda: f"- **{words(1)}** {words(6)} [{words(2)}](https://a.example/{number()})\n",
        "quote": lambda: f"> {words(14)} {number()}\n",
        "code": lambda: f"{words(1)} = {words(1)}({number()}, '{words(2)}')  # {words(2)}\n",
        "table": lambda: f"| {number()} | {words(5)} |\n",
        "maths": lambda: f"{words(4)} $x^2 + \\frac{{{number()}}}{{n}}$ {words(4)} \\(a_1\\). ",
        "word": lambda: f"{number():x}",
        "code line": lambda: f'{{"{words(1)}":{number()}}},',
    }[shape]
    body = "".join(unit() for _ in range(units))
    return OPENINGS.get(shape, "") + body + ("\n```\n\n" if "code" in shape else "\n\n")


def reply(shape: str, characters: int, rng: random.Random) -> str:
    if shape != "mixed":
        return block(shape, characters * 50 // len(block(shape, 50, rng)), rng)
    text = ""
    while len(text) < characters:
        text += "## A heading\n\n" + "".join(block(kind, 5, rng) for kind in SHAPES[:7])
    return text


def frames(text: str, tokens_a_frame: int) -> tuple[list[float], int]:
    """The milliseconds of each frame, and the tallest tail."""
    tokens = re.findall(r" ?[A-Za-z]{1,7}|\d{1,3}|[*`]+|\n+|.", text)
    stream, times, tallest = MarkdownStream(WIDTH), [], 0
    for start in range(0, len(tokens), tokens_a_frame):
        began = time.thread_time()
        for token in tokens[start : start + tokens_a_frame]:
            stream.feed(token)
        final, tail = stream.frame(ROOM)
        list(map(to_ansi, final + tail))
        times.append((time.thread_time() - began) * 1000)
        tallest = max(tallest, len(tail))
    assert not stream.failed
    return times, tallest


def main() -> None:
    rng = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0)
    began = time.thread_time()
    preload()
    print(f"preload: {(time.thread_time() - began) * 1000:.0f} ms\n")
    print(f"{'':10} {'4 tokens a frame':>17} {'36 tokens a frame':>26}")
    print(
        f"{'shape':10} {'mean ms':>8} {'worst':>8} {'mean ms':>8} {'last 10%':>8} {'worst':>8}",
        end="",
    )
    print(f" {'tail':>5} {'1 MB, s':>8}")
    for shape in ("mixed", *SHAPES):
        slow, tallest = frames(reply(shape, 12_000, rng), 4)
        fast, _ = frames(reply(shape, 120_000, rng), 36)
        text = reply(shape, 1_000_000, rng)
        began = time.thread_time()
        list(map(to_ansi, render(text, WIDTH)))
        whole = time.thread_time() - began
        mean, late = statistics.fmean, fast[-len(fast) // 10 :]
        figures = mean(slow), max(slow), mean(fast), mean(late), max(fast)
        print(f"{shape:10}", *(f"{n:8.3f}" for n in figures), f"{tallest:5} {whole:8.2f}")


if __name__ == "__main__":
    main()
