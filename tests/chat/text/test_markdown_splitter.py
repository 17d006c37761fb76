"""Where blocks begin and end, compared with markdown-it on well-formed documents."""

import random

import pytest
from markdown_it import MarkdownIt

from chat.text.markdown_splitter import QUOTE, Splitter

CODE = ["x = 1", "# no heading", "- no item", "> no quote", "", "  indented", "---", "1. one"]
TEXT = [
    "some words",
    "中文，句子",
    "**bold** text",
    "2 * 3",
    "#hashtag",
    "-5 degrees",
    "`code` here",
]
KINDS = {
    "paragraph_open": "text",
    "heading_open": "heading",
    "hr": "rule",
    "code_block": "indented",
}


def block(rng, depth, kind):
    if kind == "text":
        return rng.choices(TEXT, k=rng.randint(1, 3))
    if kind == "heading":
        return ["#" * rng.randint(1, 6) + " Title"]
    if kind == "rule":
        return [rng.choice(["***", "___", "_ _ _"])]
    if kind == "indented":
        return ["    a", *rng.choice([[], ["      b"], ["", "    c"]])]
    if kind == "fence":
        marks = rng.choice("`~") * rng.randint(3, 4)
        return [marks + rng.choice(["", "py"]), *rng.choices(CODE, k=rng.randint(0, 4)), marks]
    if kind == "quote":
        return [f"> {line}".rstrip() for line in document(rng, depth + 1, "text")]
    marker, lines = rng.choice(["- ", "+ ", "* ", "1. ", "1) "]), []
    for _ in range(rng.randint(1, 3)):
        first, *rest = document(rng, depth + 1, "text")
        lines += [marker + first, *((" " * len(marker) + line).rstrip() for line in rest)]
        lines += [""] * rng.randint(0, 1)
    return lines


def document(rng, depth=0, last=None):
    lines = block(rng, depth, last) if last else []
    for _ in range(rng.randint(0, 2) if depth else 6):
        kinds = ["text", "heading", "rule", "fence", *["quote", "list"] * (depth < 3)]
        kind = rng.choice(kinds + ["indented"] * (last != "list"))
        needs_gap = kind == "indented" or (kind in ("text", last) and last in ("quote", "list"))
        lines += [""] * rng.randint(needs_gap, 2) + block(rng, depth, kind)
        last = kind
    return lines


def by_markdown_it(lines):
    """Each leaf block: its kind, its first and last lines, and the containers around it."""
    blocks, around = [], []
    for token in MarkdownIt().parse("\n".join(lines) + "\n"):
        if token.tag in ("blockquote", "li"):
            around = [*around, token.tag] if token.nesting > 0 else around[:-1]
        elif token.type in (*KINDS, "fence"):
            blocks.append([KINDS.get(token.type, "fence"), token.map[0], token.map[1] - 1, around])
    return blocks


def by_splitter(lines):
    blocks = []
    for number, line in enumerate(map(Splitter().read, lines)):
        if line.continues or line.kind in ("code", "end"):
            blocks[-1][2] = number
        elif line.kind != "blank":
            around = ["blockquote" if each.marker == QUOTE else "li" for each in line.containers]
            blocks.append([line.kind, number, number, around])
    return blocks


@pytest.mark.parametrize("seed", range(5))
def test_blocks_begin_and_end_where_markdown_it_says(seed):
    rng = random.Random(seed)
    for _ in range(200):
        lines = document(rng)
        assert by_splitter(lines) == by_markdown_it(lines), "\n".join(lines)
