"""The bytes that Ollark adds to a first request, and that a model reads again in later ones.

python -m tests.bench.prefix [--moves] [WORD ...]    (only the rows whose name has a word)

A request is laid out as chat templates do: system prompt, tools, then messages. The server is
taken to keep one prompt and its reply, and to read all that follows the first changed byte.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import setups
from tests.bench.race import first_write
from tests.bench.workloads import END
from tests.support.running import OLLARK, call
from tests.support.server import Replay, is_warm_up
from tests.support.terminal import Terminal

SEARCH = "Which of my files mentions the needle?"
MESSAGES = [
    "Hello there",
    SEARCH,
    "Tell me about the invoice and the order",
    "Now something about a photo or a song",
    "Thanks",
    "Why?",
    "Go on",
    "Shorter, please",
]
REMEMBER = [*MESSAGES[:2], "Remember that I drink tea", *MESSAGES[3:]]
ROWS = {
    "plain": (MESSAGES, lambda home: None),
    "memory of 500 characters": (MESSAGES, lambda home: setups.remember(home, 500)),
    "remember that": (REMEMBER, lambda home: None),
    "5 MCP tools": (MESSAGES, lambda home: setups.add_mcp_tools(home, 5)),
    "50 MCP tools": (MESSAGES, lambda home: setups.add_mcp_tools(home, 50)),
    "folder mention": (["What is in @docs/ on the cache?", *MESSAGES[1:]], lambda home: None),
}


def laid_out(messages, tools=None):
    lines = [
        f"<{each['role']}>\n{each['content']}{json.dumps(each.get('tool_calls') or '')[1:-1]}\n"
        for each in messages
    ]
    lines[1:1] = [f"{json.dumps(tool, ensure_ascii=False)}\n" for tool in tools or ()]
    return "".join(lines).encode()


def read_again(cached, prompt):
    """The lines after the first change that the server had already read."""
    same = len(os.path.commonprefix([cached, prompt]))  # noqa: RUF071
    old, new = (Counter(text[same:].splitlines(keepends=True)) for text in (cached, prompt))
    return b"".join((old & new).elements()), prompt[same:]


def converse(messages, prepare, is_guided):
    """Each request with the turn that it is in, and the reply that it got."""
    log, turn = [], 0

    def script(request):
        step = {"name": "search_files", "arguments": {"pattern": "needle"}}
        step = step if messages[turn] == SEARCH else None
        answer = f"{setups.prose(600, turn)}\n\n{END}"
        steps = setups.guided_reply(request, step, answer)
        if step and not is_guided and request["messages"][-1]["role"] != "tool":
            steps = [call(step["name"], **step["arguments"])]
        fragment = steps[0] if isinstance(steps[0], dict) else {"content": steps[0]}
        request["reply"] = {"role": "assistant", "content": ""} | fragment
        request["turn"] = turn
        return steps

    with Replay(script, 1e6, 8192) as server, TemporaryDirectory() as root:
        server.requests = server.warmups = log
        home, folder = Path(root, "home"), Path(root, "work")
        home.mkdir()
        for number in range(10):
            setups.fill(folder / "docs" / f"{number}", 1, setups.prose(1500, 100 + number))
            (folder / f"notes{number}.md").write_text("A note.")
        prepare(home)
        if is_guided:
            setups.make_small(server)
        env = {"OLLARK_HOME": str(home), "OLLAMA_HOST": server.url}
        with Terminal([OLLARK, "--no-copy"], env, folder, (100, 30)) as terminal:
            first_write(terminal, "%")
            for turn in range(len(messages)):
                setups.wait_until_idle(terminal.pid)
                terminal.writes.clear()
                terminal.say(messages[turn])
                first_write(terminal, END)
            setups.wait_until_idle(terminal.pid)
    return [request for request in log if request.get("messages")]


def count(requests, messages, shows_moves):
    cached, first, waited, again, idle = b"", 0, 0, [0] * len(messages), 0
    for request in requests:
        prompt = laid_out(request["messages"], request.get("tools"))
        repeated, read = read_again(cached, prompt)
        if is_warm_up(request):
            cached, idle = prompt, idle + len(repeated)
            continue
        if not first:
            first, waited = len(prompt) - len(messages[0].encode()), len(read)
        again[request["turn"]] += len(repeated)
        if shows_moves and len(repeated) > 100:
            print(f"  turn {request['turn'] + 1}, {len(repeated)} bytes, from {read[:150]!r}")
        cached = prompt + laid_out([request["reply"]])
    return (
        f"first {first:6} (after warming {waited:5})  again by turn {again}, and while idle {idle}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--moves", action="store_true", help="show where each prefix moved")
    arguments = parser.parse_args()
    for mode in ("native", "guided"):
        for name, (messages, prepare) in ROWS.items():
            if any(word in f"{mode} {name}" for word in arguments.words):
                requests = converse(messages, prepare, mode == "guided")
                print(f"{mode} {name:26}{count(requests, messages, arguments.moves)}", flush=True)


if __name__ == "__main__":
    main()
