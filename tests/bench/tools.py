"""Times the tools on small and large inputs: `python -m tests.bench.tools`.

"stall" is the longest that the event loop, and so the screen, had to wait.
"""

import asyncio
import json
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from tools.workspace import Workspace

AWKWARD_SERVER = Path(__file__).parents[1] / "tools" / "mcp" / "mcp_awkward.py"


async def measure(label, work):
    stall = 0.0

    async def tick():
        nonlocal stall
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            stall = max(stall, time.perf_counter() - before - 0.005)

    ticker = asyncio.create_task(tick())
    await asyncio.sleep(0)
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    await asyncio.sleep(0.01)
    ticker.cancel()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    print(f"{label:44}{cpu * 1e3:8.0f}{wall * 1e3:8.0f}{stall * 1e3:8.0f}{peak:8}", flush=True)


def plant_tree(root, files):
    pick = random.Random(1)
    words = [f"name_{n}" for n in range(500)]
    texts = ["\n".join(" ".join(pick.choices(words, k=5)) for _ in range(40)) for _ in range(50)]
    texts += [text + "\n# 注释\n" for text in texts[:5]]
    for n in range(files):
        folder = root / f"part{n // 2000}" / f"unit{n // 20}"
        if n % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{n}.py").write_text(pick.choice(texts), "utf-8")
    (root / ".gitignore").write_text("".join(f"*.x{n}\nbuild{n}/\n" for n in range(50)))


def toolbox(folder, home):
    return Workspace(
        folder,
        own_folders=[home],
        user_tools=home / "tools",
        mcp_file=home / "mcp.json",
        log_folder=None,
        secrets=["a-secret-of-the-usual-length-0123456789"],
        on_warning=lambda _: None,
        on_task_end=lambda *_: None,
    )


async def main(scratch):
    folder, home = scratch / "work", scratch / "home"
    (home / "tools").mkdir(parents=True)
    plant_tree(folder / "small", 1000)
    plant_tree(folder / "large", 100_000)
    box = toolbox(folder, home)

    async def call(tool, **arguments):
        result = await (await box.prepare(tool, arguments)).run(6000, lambda _: None)
        assert result.outcome == "ok", result.content

    print(f"{'':44}{'CPU ms':>8}{'wall ms':>8}{'stall':>8}{'peak MB':>8}")
    await measure("start, built-in tools only", box.start())
    small = "small/part0/unit0/file0.py"
    await measure("first read (looks for links to secrets)", call("read_file", path=small))
    await measure("read 2 KB", call("read_file", path=small))
    await measure("run `true`", call("run_command", command="true"))
    await measure(
        "run a command that prints 1 GB", call("run_command", command="yes | head -c 1000000000")
    )
    await measure("search 1,000 files", call("search_files", pattern="absent", path="small"))
    await measure("find a name in 100,000 files", call("search_files", glob="*.md", path="large"))
    await measure("search 100,000 files", call("search_files", pattern="absent", path="large"))
    await measure("and then by its words", call("search_files", pattern="ab+sent", path="large"))
    (folder / "big").write_text("".join(f"line {n} of a long log\n" for n in range(400_000)))
    await measure("read the end of 10 MB", call("read_file", path="big", start_line=-20))
    await measure("edit 10 MB", call("edit_file", path="big", old_text="line 7777 ", new_text="x"))

    (home / "tools/mine.py").write_text('def add(a: int, b: int):\n "Add."\n return a + b')
    box = toolbox(folder, home)
    await measure("start, with a user's tool", box.start())
    await measure("call a user's tool", call("add", a=1, b=2))
    (home / "tools/mine.py").unlink()

    server = {"command": sys.executable, "args": [str(AWKWARD_SERVER)]}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"old": server}}))
    box = toolbox(folder, home)
    await measure("start, with an MCP server", box.start())
    await measure("its 42 tools ready, in the background", box.settled())
    await measure("call an MCP tool", call("old_pids"))
    await measure("close a server that ignores signals", box.close())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
