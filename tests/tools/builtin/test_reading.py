import os
import re

import pytest

from tests.tools.conftest import worded, write

pytestmark = pytest.mark.anyio


async def test_a_small_file_is_given_whole(box, work):
    write(work, {"笔记.md": "会议记录\r\n第二行\r\n".encode("gb18030")})
    result = await box.call("read_file", path="笔记.md")
    assert result.content == result.output == "会议记录\n第二行\n"
    assert worded(result.summary) == "Read 笔记.md · 2 lines · encoding guessed: gb18030"


async def test_line_ranges(box, work):
    write(work, {"a": "".join(f"{n}\n" for n in range(1, 100_001))})
    result = await box.call("read_file", path="a", start_line="70000", end_line=70001)
    assert result.content == "70000\n70001\n[Lines 70000-70001 of 100000.]"
    assert (await box.call("read_file", path="a", start_line=-1)).output == "100000\n"
    assert "1 to 100000" in (await box.call("read_file", path="a", start_line=200_000)).content


@pytest.mark.parametrize(
    "text",
    ["短行 line\n" * 400, "长" * 3000, "a\n" + "b" * 2000 + "\n\n\nc\u2028d\n" + "e" * 370 + "\nf"],
    ids=["many lines", "one long line", "mixed"],
)
async def test_following_the_cut_notes_gives_every_character_once(box, work, text):
    write(work, {"a": text})
    seen, more = "", {}
    while True:
        result = await box.call("read_file", budget=500, path="a", **more)
        seen += result.output
        if not (more := dict(re.findall(r"(start_line|skip_chars)=(\d+)", result.content))):
            break
    assert seen == text


async def test_a_fifo_or_device_is_refused_without_waiting(box, work):
    os.mkfifo(work / "pipe")
    for path in ("pipe", "/dev/zero"):
        assert (await box.call("read_file", path=path)).summary.key == "tools.not_regular"
    assert (await box.call("search_files", pattern="x")).outcome == "ok"


@pytest.mark.parametrize("budget", [0, 5, 60])
async def test_even_a_tiny_budget_is_kept(box, work, budget):
    write(work, {"a": "字" * 500})
    assert len((await box.call("read_file", path="a", budget=budget)).content.encode()) <= budget


@pytest.mark.parametrize("budget", [500, 5000])
async def test_a_long_file_comes_with_its_size_and_how_to_filter_it(box, work, budget):
    write(work, {"a": "some text\n" * 200})
    note = (await box.call("read_file", path="a", budget=budget)).content.split("\n")[-1]
    assert all(fact in note for fact in ("200", "2.0 KB", "search_files"))


@pytest.mark.parametrize("path", ["Notes.md", "notes", "src/notes.txt", "ntoes.md"])
async def test_a_missing_path_names_the_nearest_file(box, work, path):
    write(work, {"docs/notes.md": "", "other.md": "", "secrets/notes.md": ""})
    assert (await box.call("read_file", path=path)).content.endswith("Did you mean docs/notes.md?")
