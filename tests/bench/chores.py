"""Scores a client on everyday chores with a real model: `python -m tests.bench.chores --help`.

A model's commands run unasked, so each chore runs under bubblewrap, where only its own folder can
be written. A chore is a dict:

    ask         the request
    files       the folder's files; or `repository`: a copy of the pygments package
    before      earlier messages of the same chat
    says        patterns that the answer must all match
    then        a shell test that must pass in the folder afterwards
    no_tools    the request needs none, and calling one fails it
"""

import argparse
import json
import os
import re
import runpy
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pygments

from tests.support.running import OLLARK

LLM_TOOLS = """
import pathlib, subprocess
def read_file(path: str) -> str:
    "Read a text file."
    return pathlib.Path(path).read_text()[:6000]
def write_file(path: str, content: str) -> str:
    "Create or overwrite a file."
    return f"wrote {pathlib.Path(path).write_text(content)} characters"
def run_command(command: str) -> str:
    "Run a shell command in the working folder."
    return subprocess.getoutput(command)[:6000]
"""


def ask_ollark(run, options, text, is_first):
    flags = ["-m", options.model, "-s", "chore", "--json"]
    flags += ["--think", options.think] if options.think else []
    flags.append("--auto" if options.auto else "--yes")
    done = run([options.ollark, *flags, text], is_confined=options.auto)
    events = map(json.loads, done.stdout.splitlines())
    calls, answer = [], ""
    for event in events:
        if event["type"] == "tool_changed" and event["result"] is not None:
            arguments = json.dumps(event["arguments"], ensure_ascii=False)
            calls.append(f"{event['name']} {arguments[:200]} → {event['result'][:120]!r}")
        elif event.get("state") == "approval-requested":
            options.questions += 1
        elif event["type"] == "turn_ended":
            answer = event["answer"] or f"[{event['error']}]"
    return answer, calls


def ask_llm(run, options, text, is_first):
    think = ["-o", "think", str(options.think != "off").lower()] if options.think else []
    tools = ["--functions", LLM_TOOLS, "--td", "--cl", "8"]
    model = ["-m", f"ollama/{options.model}"] + ["-c"] * (not is_first)
    done = run(["llm", *model, *think, *tools, text])
    return done.stdout, re.findall(r"Tool call: .*", done.stderr)


def attempt(chore, options):
    with TemporaryDirectory() as home:
        work = Path(home, "project")
        if chore.get("repository"):
            source = Path(pygments.__file__).parent
            shutil.copytree(source, work, ignore=shutil.ignore_patterns("__pycache__"))
        work.mkdir(exist_ok=True)
        for name, text in chore.get("files", {}).items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(text, "utf-8")
        env = {name: os.environ[name] for name in ("PATH", "OLLAMA_HOST")}
        env |= {"HOME": "/mnt", "TMPDIR": "/mnt", "OLLARK_HOME": "/mnt/ollark", "LANG": "C.UTF-8"}
        Path(home, "ollark").mkdir()
        Path(home, "ollark", "config.toml").write_text("\n".join(options.setting))
        jail = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid"]
        jail += ["--die-with-parent", "--cap-drop", "ALL", "--bind", home, "/mnt"]
        jail += ["--chdir", "/mnt/project"]

        def run(words, is_confined=False):
            """A program that confines its commands itself cannot run in a second sandbox."""
            places = {"HOME": str(Path.home()), "TMPDIR": home, "OLLARK_HOME": f"{home}/ollark"}
            return subprocess.run(
                words if is_confined else jail + words,
                cwd=work,
                env=env | places if is_confined else env,
                input="",
                capture_output=True,
                text=True,
                timeout=options.limit,
            )

        ask = ask_llm if options.client == "llm" else ask_ollark
        try:
            for index, text in enumerate([*chore.get("before", ()), chore["ask"]]):
                answer, calls = ask(run, options, text, index == 0)
        except subprocess.TimeoutExpired:
            return False, "[out of time]", []
        is_right = all(re.search(each, answer, re.I | re.S) for each in chore.get("says", ()))
        is_right &= not (calls and chore.get("no_tools"))
        is_right &= run(["sh", "-c", chore.get("then", "true")]).returncode == 0
        return is_right, answer, calls


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("client", choices=("ollark", "llm"))
    parser.add_argument("model")
    parser.add_argument("--chores", default=Path(__file__).parent / "chore_sets" / "simple.py")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--think", help="by default, it is left unset")
    parser.add_argument("--setting", action="append", default=[], help="a line of config.toml")
    parser.add_argument("--ollark", default=OLLARK, help="the program to score")
    parser.add_argument("--limit", type=int, default=150, help="seconds for a message")
    parser.add_argument("-v", "--verbose", action="store_true", help="show calls and answers")
    parser.add_argument("--auto", action="store_true", help="use --auto, and count its questions")
    options = parser.parse_args(namespace=argparse.Namespace(questions=0))
    chores = runpy.run_path(str(options.chores))["CHORES"]
    chores = [chore for chore in chores if not options.only or chore["name"] in options.only]
    solved, began = 0, time.monotonic()
    for chore in chores:
        start = time.monotonic()
        is_right, answer, calls = attempt(chore, options)
        solved += is_right
        line = (
            f"{'ok  ' if is_right else 'FAIL'} {chore['name']:18} {time.monotonic() - start:4.0f} s"
        )
        details = [*calls, repr(answer[:200])] if options.verbose else []
        print("\n       ".join([line, *details]), flush=True)
    each = (time.monotonic() - began) / solved if solved else float("inf")
    print(
        f"{options.client} on {options.model}: {solved} of {len(chores)}, {each:.0f} s per solved"
    )
    if options.auto:
        print(f"{options.questions} questions")


if __name__ == "__main__":
    main()
