"""Seeded replies. Each carries numbered marks, so that a lost or repeated line can be counted."""

import itertools
import random
import re

MARK = re.compile(r"zq\d{5}")
END = "zq99999"
SHAPES = ("mixed", "code", "list", "paragraph", "table")
WORDS = ["the", "a", "of", "to", "server", "cache", "request", "stream", "model", "reply", "when"]
HAN = "系統檢查磁碟空間背景任務模型回應使用者輸入工具結果"
MIXTURE = {"paragraph": 4, "list": 5, "code": 12, "chinese": 3, "table": 4}
OPENINGS = {"code": "```python\n", "table": "| id | what |\n|---|---|\n"}
TOKEN = re.compile(r"zq\d{5}| ?[A-Za-y]+|\d+|[*`]+|\n+|.")


def reply(shape, tokens, seed=0):
    """About `tokens` pieces of Markdown, cut as a model would cut them."""
    chance = random.Random(seed)
    marks = (f"zq{number:05}" for number in itertools.count())

    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    def row(kind):
        mark = next(marks)
        return {
            "code": f"{words(1)} = {words(1)}({chance.randrange(99)}, '{words(2)}')  # {mark}\n",
            "list": f"- **{words(1)}** {words(6)} {mark}\n",
            "table": f"| {mark} | {words(5)} |\n",
            "paragraph": f"{words(8)} `{words(1)}` and *{words(1)}* {mark} {words(4)}. ",
            "chinese": f"{''.join(chance.choices(HAN, k=16))}，這是 {mark} 的說明。",
        }[kind]

    def block(kind, rows):
        body = "".join(row(kind) for _ in range(rows))
        return TOKEN.findall(OPENINGS.get(kind, "") + body + "```" * (kind == "code") + "\n\n")

    if shape == "mixed":
        pieces = []
        while len(pieces) < tokens:
            pieces += TOKEN.findall(f"## {words(3)}\n\n")
            for kind, rows in MIXTURE.items():
                pieces += block(kind, rows)
    else:
        pieces = block(shape, tokens * 20 // len(block(shape, 20)))
    return [*pieces, "Done", " ", END, "\n"]
