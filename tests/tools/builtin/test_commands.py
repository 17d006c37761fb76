import asyncio
import base64
import binascii
import os
import sys
import textwrap

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tools.conftest import SECRET, Box, is_running, until, worded, write
from tools.permissions.masking import MASK, Mask
from tools.process.output import ProcessOutput

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell"),
]

# A child that ignores the polite signal, and one in a process group of its own.
STUBBORN = "(trap '' TERM; exec sleep 600) & a=$!; set -m; sleep 600 & echo $$ $a $!; wait"


async def test_the_verdict_has_the_exit_status_and_last_line(box):
    result = await box.call("run_command", command="echo one; echo two >&2; exit 3")
    assert result.content == "one\ntwo\nExit status 3."
    assert (result.outcome, result.output, result.last_line) == ("error", "one\ntwo", "two")
    assert worded(result.summary) == "Ran echo one; echo two >&2; exit 3 · exit 3"


async def test_it_runs_in_the_working_folder_with_nothing_to_read(box, work):
    assert (await box.call("run_command", command="cat; pwd")).output == str(work)


async def test_colours_progress_bars_and_old_encodings_read_cleanly(box, work):
    write(work, {"a": "10%\r100%\r\n\x1b[31m错误：文件不存在\x1b[0m\n".encode("gb18030")})
    result = await box.call("run_command", command="cat a")
    assert result.output == "100%\n错误：文件不存在"
    assert worded(result.summary) == "Ran cat a · exit 0 · encoding guessed: gb18030"


async def test_long_output_keeps_both_ends_and_streams_little(box):
    result = await box.call("run_command", command="seq 2000000", budget=600)
    assert result.content.startswith("1\n2\n")
    assert result.content.endswith("1999999\n2000000\nExit status 0.")
    assert "For the rest" in result.content
    assert len(result.output) <= 32_000
    assert max(map(len, box.streamed)) <= 8192


async def test_endless_output_stops_at_the_time_limit(box):
    result = await box.call("run_command", command="yes", timeout="1")
    assert (worded(result.summary), result.outcome) == ("Stopped yes after 1 s", "error")
    assert len(box.streamed) <= 11


async def test_output_streams_and_cancelling_ends_every_process(box):
    running = asyncio.create_task(box.call("run_command", command=STUBBORN))
    await until(lambda: "\n" in "".join(box.streamed))
    pids = "".join(box.streamed).split()
    assert list(map(is_running, pids)) == [True] * 3
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not any(map(is_running, pids))


@pytest.mark.parametrize("steps", range(1, 6))
async def test_cancelling_while_it_starts_leaves_no_process(box, work, steps):
    prepared = await box.prepare("run_command", {"command": "sleep 600 & sleep 600"})
    running = asyncio.create_task(prepared.run(1000, print))
    for _ in range(steps):
        await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])
    here = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(work)]
    assert [process.pid for process in here] == [os.getpid()]


async def test_a_background_task_is_reported_and_stopped(box):
    assert not (await box.prepare("list_tasks", {})).private
    result = await box.call("run_command", command=STUBBORN, background="true")
    assert "task 1" in worded(result.summary)
    await until(lambda: box.tasks()[0].last_line)
    [task] = box.tasks()
    listed = await box.call("list_tasks")
    assert worded(listed.summary).startswith("Listed tasks · 1 running, ")
    assert task.last_line in listed.content
    assert (await box.prepare("list_tasks", {})).private  # it now holds a command's output
    assert await box.stop_task(task.id)
    assert not any(map(is_running, task.last_line.split()))
    assert (box.tasks()[0].running, box.endings) == (False, [])
    assert not await box.stop_task(task.id)


async def test_the_end_of_a_background_task_is_told(box, work):
    write(work, {"job": "until [ -e go ]; do sleep 0.02; done; echo done; exit 2"})
    await box.call("run_command", command="sh job", background=True)
    (work / "go").touch()
    await until(lambda: box.endings)
    assert box.endings == [("Task 1 ended: sh job · exit 2", False)]
    assert "(exit status 2): sh job\ndone" in (await box.call("list_tasks")).content


async def test_what_a_command_leaves_behind_becomes_a_task_that_ends_when_we_leave(box):
    pid = (await box.call("run_command", command="sleep 600 & echo $!")).output
    assert is_running(pid)
    assert box.tasks()[0].running
    await box.close()
    assert not is_running(pid)


async def test_our_secrets_reach_no_child(work, home, monkeypatch):
    names = ["FEISHU_APP_SECRET", "FEISHU_WEBHOOK_URL", "OLLAMA_API_KEY", "OLLARK_API_KEY"]
    for name in names:
        monkeypatch.setenv(name, f"value-of-{name}")
    monkeypatch.setenv("COPY", f"Bearer {SECRET}")
    monkeypatch.setenv("KEPT", "yes")
    command = f"echo {' '.join('$' + name for name in names)} $COPY $KEPT"
    assert (await Box(work, home).call("run_command", command=command)).output == "yes"


async def test_a_secret_printed_in_two_pieces_is_still_masked(box, work):
    write(work, {"a": "> " + SECRET[:9], "b": SECRET[9:]})
    command = "cat a; until [ -e go ]; do sleep 0.02; done; cat b"
    running = asyncio.create_task(box.call("run_command", command=command))
    await until(lambda: box.streamed)
    (work / "go").touch()
    result = await running
    assert "".join(box.streamed) == result.output == f"> {MASK}"


@given(st.lists(st.sampled_from([SECRET, SECRET[:5], "字", "a"])), st.integers(1, 30))
def test_output_is_the_same_however_it_arrives(pieces, size):
    data, output, streamed = "".join(pieces).encode(), ProcessOutput(Mask([SECRET])), ""
    for start in range(0, len(data), size):
        output.add(data[start : start + size])
        streamed += output.take_new()
    output.finish()
    assert streamed + output.take_new() == output.text() == data.decode().replace(SECRET, MASK)


async def test_output_with_cr_line_ends_is_not_taken_for_a_progress_bar(box):
    assert (await box.call("run_command", command=r"printf 'a\rb\rc\r'")).output == "a\nb\nc"


async def test_a_task_s_cut_output_says_so(box):
    await box.call("run_command", command="seq 5000; sleep 60", background=True)
    await until(lambda: box.tasks()[0].last_line == "5000")
    assert "Only its latest output" in (await box.call("list_tasks")).content


async def test_a_cut_through_a_character_garbles_nothing(box, work):
    write(work, {"a": "字" * 200_001 + "\nok ✓"})
    result = await box.call("run_command", command="cat a")
    assert set(result.output) == set("字…\nok ✓")
    assert result.last_line == "ok ✓"


@pytest.mark.parametrize("before", ["", "k", "k="])
async def test_a_secret_is_masked_in_base64_too(box, work, before):
    write(work, {"a": before + SECRET})
    assert MASK in (await box.call("run_command", command="base64 < a")).content


@pytest.mark.parametrize("encode", [base64.b64encode, binascii.hexlify])
@pytest.mark.parametrize(("width", "line_end"), [(76, "\n"), (64, "\r\n"), (32, "\n    ")])
def test_an_encoded_secret_is_masked_wherever_its_line_wraps(encode, width, line_end):
    mask = Mask([SECRET])
    for before in range(width):
        whole = encode(f"{'.' * before}{SECRET}...".encode()).decode()
        wrapped = line_end.join(textwrap.wrap(whole, width))
        assert MASK in mask(whole)
        assert "".join(mask(wrapped).split()) == mask(whole).replace(" ", "")
        assert mask(wrapped).count("\n") == wrapped.count("\n")


def test_a_short_secret_is_masked_where_it_is_named_as_one():
    text = "api_key = 'abc' http://me:abc@host, as easy as abc"
    assert Mask(["abc"])(text) == text.replace("abc", MASK, 2)
