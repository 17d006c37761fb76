"""What the sandbox costs and saves: `python -m tests.bench.sandbox`.

Times are medians of wall-clock time, from a call's arrival to its result and recorded changes.
Runs inside and outside take turns, so that load on the machine falls on both.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.tools import plant_tree, toolbox

RUNS = 21
FILES = {
    "orders.csv": "id,customer,total\n1,Ito,120\n2,Varga,85\n",
    "会议记录.txt": "发布日期定为十月十七日。\n",
    "app.log": "INFO served\nERROR timeout\n",
    "app.ini": "workers = 2\n",
    "app/retry.py": "def backoff(attempt):\n    return attempt\n",
    "job.py": "print(1)\n",
    "draft.txt": "hello\n",
}
# Model-written, as ways to do everyday chores with commands. No model is run here.
LOOKING = r"""
cat orders.csv
grep Varga orders.csv
awk -F, '$2 == "Varga" {s += $3} END {print s}' orders.csv
ls
ls -la
cat 会议记录.txt
grep -rn 发布 .
grep -ri port .
find . -name "*.toml" -o -name "*.ini"
grep -rn "def backoff" --include=*.py .
find . -name '*.py' -exec grep -l backoff {} \;
grep -c ERROR app.log
grep ERROR app.log | wc -l
du -ah . | sort -rh | head -n 5
find . -type f -exec du -h {} + | sort -rh | head -1
find . -type f -printf '%s %p\n' | sort -nr | head -1
ls -lS
head -n 20 app.ini
git status
git diff
git log --oneline -5
cat $(find . -name '*.ini')
for f in *.txt; do wc -l "$f"; done
python3 -c "print(open('app.log').read().count('ERROR'))"
"""
CHANGING = r"""
echo "buy milk" > todo.txt
sed -i 's/workers = 2/workers = 8/' app.ini
mv draft.txt final.txt
python3 job.py
python3 -c 'from app.retry import backoff; print(backoff(3))'
mkdir -p old && cp app.log old/
"""


def commit(folder):
    who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "first"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


async def timed(box, command, *, confined):
    start = time.perf_counter()
    prepared = await box.prepare("run_command", {"command": command}, can_ask=confined)
    assert bool(prepared.approval) != confined, prepared.permission
    assert (await prepared.run(4000, lambda text: None)).outcome == "ok"
    await box.take_changes()
    return (time.perf_counter() - start) * 1e3


async def compare(box, label, command):
    first = await timed(box, command, confined=True)
    runs = [[await timed(box, command, confined=c) for c in (False, True)] for _ in range(RUNS)]
    outside, inside = (statistics.median(column) for column in zip(*runs, strict=True))
    print(f"{label:48}{first:8.0f}{outside:8.0f}{inside:8.0f}{inside - outside:8.0f}", flush=True)


async def count_questions(box, label, commands):
    asked, commands = [], commands.strip().split("\n")
    for command in commands:
        prepared = await box.prepare("run_command", {"command": command})
        if prepared.permission or (await prepared.run(4000, lambda text: None)).was_stopped:
            asked.append(command)
    print(f"{label}: {len(asked)} of {len(commands)} ask", *asked, sep="\n    ")


async def main(root):
    small, large = root / "small", root / "large"
    for name, text in FILES.items():
        (small / name).parent.mkdir(parents=True, exist_ok=True)
        (small / name).write_text(text, "utf-8")
    plant_tree(large, 10_000)
    print(f"load {os.getloadavg()[0]:.1f}\n{'ms':48}   first outside  inside   added")
    for size, folder in (("7 files", small), ("10,000 files", large)):
        commit(folder)
        box = toolbox(folder, root / "home")
        await box.start()
        if problem := await box.permissions.sandbox_problem():
            sys.exit(f"no sandbox: {problem}")
        for command in ("ls", "git status", "grep -rc name_1 . | wc -l"):
            await compare(box, f"{size}: {command}", command)
        assert not await box.permissions.start_auto()
        await compare(box, f"{size}: --auto, with checkpoint", "echo x >> note")
        await box.close()
    box = toolbox(small, root / "home")
    await count_questions(box, "Looking, by default", LOOKING)
    await box.permissions.start_auto()
    await count_questions(box, "Looking and changing, under --auto", LOOKING.rstrip() + CHANGING)
    await box.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name).resolve()))
