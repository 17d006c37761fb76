"""Questions over a folder: how often the answering passage is sent, and how long that takes.

    python -m tests.bench.documents recall DATA [--half tuning] [--follow-up] [--no-tools]
    python -m tests.bench.documents speed DATA
    python -m tests.bench.documents ask DATA --model NAME [--count 30]    uses OLLAMA_HOST
    python -m tests.bench.documents race DATA --llm PATH                  uses OLLAMA_HOST

DATA holds xquad.en.json and xquad.zh.json (https://github.com/google-deepmind/xquad). Each article
becomes a file, and all 48 are searched. Only the even articles' questions were used for tuning.
"""

import argparse
import asyncio
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

from chat.app import make_workspace
from chat.backends.connect import connect
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.core.agent import Agent
from chat.core.approvals import Approver, Decision
from chat.input.draft import Draft
from chat.input.message import to_message
from sessions.store import Store
from tests.support.running import OLLARK
from tests.support.server import MODEL, Replay, prompt_tokens

WINDOW = 4096
LANGUAGES = ("en", "zh")


class Question(NamedTuple):
    text: str
    answer: str
    path: str
    start: int  # of the answer, in its file


def articles(data, language):
    return json.loads((data / f"xquad.{language}.json").read_text("utf-8"))["data"]


def write_articles(data, language, folder, half):
    """The files are numbered, so that their names give nothing away."""
    (folder / "docs").mkdir(parents=True)
    questions = []
    for number, article in enumerate(articles(data, language)):
        path, text = f"docs/{number:02}.md", ""
        for paragraph in article["paragraphs"]:
            for each in paragraph["qas"] if number % 2 == (half == "held-out") else ():
                answer = each["answers"][0]
                start = len(text) + answer["answer_start"]
                questions.append(Question(each["question"], answer["text"], path, start))
            text += paragraph["context"] + "\n\n"
        (folder / path).write_text(text, "utf-8")
    return questions


@asynccontextmanager
async def agents(folder, settings):
    """Gives a function that makes an agent with a new session."""
    backend, store, folders = connect(settings), Store(None), Folders.find()
    workspace = make_workspace(folder, settings, folders, print, keeps_logs=False)
    approver = Approver()

    def make():
        session = store.new(str(folder))
        return Agent(session, workspace, backend, approver, settings, index_folder=folders.indexes)

    try:
        yield make, approver
    finally:
        await workspace.close()
        await backend.close()


async def turn(agent, text, approver=None):
    folder = agent.workspace.access.folder
    message = await to_message(Draft(text), folder, agent.workspace, None, None, print, None)
    async for event in agent.run(message):
        if getattr(event, "state", "") == "approval-requested":
            approver.answer(event.approval.id, Decision("deny", "nobody"))
    return event


def is_sent(question, folder, end, prompt):
    """Whether the prompt holds a passage that covers the very place of the answer."""
    whole = (folder / question.path).read_text("utf-8")
    for source in end.sources:
        start = whole.find(text := source.text.strip())
        covers = 0 <= start <= question.start <= start + len(text) - len(question.answer)
        if source.path == question.path and covers and text in prompt:
            return True
    return False


async def recall(flags, root):
    for language in LANGUAGES:
        folder = root / language
        questions = write_articles(flags.data, language, folder, flags.half)
        hits, passages, tokens = 0, [], []
        with Replay(rate=10**6, context=WINDOW) as server:
            settings = Settings(model=MODEL, host=server.url, tools=not flags.no_tools)
            async with agents(folder, settings) as (make, _):
                for question in questions:
                    agent = make()
                    if flags.follow_up:
                        agent.retriever.add(folder / "docs")
                    end = await turn(agent, question.text + " @docs/" * (not flags.follow_up))
                    await agent.close()
                    last = server.requests.pop()["messages"][-1]
                    hits += is_sent(question, folder, end, last["content"])
                    passages.append(len(end.sources))
                    tokens.append(prompt_tokens({"messages": [last]}))
        print(
            f"{language}: {hits}/{len(questions)} = {hits / len(questions):.1%}, with on average "
            f"{statistics.mean(passages):.1f} passages in {statistics.mean(tokens) * 4:.0f} bytes"
        )


async def ask(flags, root):
    """An answer is right if it holds the expected one, apart from case and punctuation."""

    def plain(text):
        return re.sub(r"\b(?:the|an?)\b|\W", "", text.lower())

    settings = Settings(
        model=flags.model,
        host=os.environ.get("OLLAMA_HOST"),
        num_ctx=WINDOW,
        options={"temperature": 0, "num_predict": 300},
        tools=not flags.no_tools,
    )
    for index, language in enumerate(LANGUAGES):
        folder = root / language
        questions = write_articles(flags.data, language, folder, flags.half)
        chosen, right = random.Random(0).sample(questions, flags.count)[index::2], 0
        async with agents(folder, settings) as (make, approver):
            for question in chosen:
                agent, began = make(), time.monotonic()
                end = await turn(agent, f"{question.text} @docs/", approver)
                await agent.close()
                right += (is_right := plain(question.answer) in plain(end.answer))
                facts = f"{end.outcome}, {end.tools} calls, {time.monotonic() - began:.0f} s"
                print("✓" if is_right else "✗", question.text, f"[{question.answer}] ({facts})")
                print("   ", " ".join(end.answer.split())[:300], flush=True)
        print(f"{language}: {right}/{len(chosen)} right")


def write_pages(data, language, folder, files, page_bytes):
    """Pages of XQuAD's sentences in random order, 100 files to a folder."""
    texts = (p["context"] for each in articles(data, language) for p in each["paragraphs"])
    sentences = [s for text in texts for s in re.split(r"(?<=\. )|(?<=。)", text)]
    chance = random.Random(0)
    for number in range(files):
        page = ""
        while len(page.encode()) < page_bytes:
            page += "".join(chance.sample(sentences, 4)) + "\n\n"
        path = folder / "docs" / str(number // 100) / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8")
    time.sleep(2)  # a file newer than this is read again by each question


def run_command(server, folder, question):
    """Seconds from the launch until the request arrives, CPU seconds, and peak megabytes."""
    arrived = []
    server.script = lambda request: arrived.append(time.monotonic()) or ["Yes."]
    env, began = os.environ | {"OLLAMA_HOST": server.url}, time.monotonic()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([OLLARK, question], cwd=folder, env=env, **quiet) as process:
        usage = os.wait4(process.pid, 0)[2]
    return arrived[0] - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


async def later_questions(server, folder, questions):
    """The median and the most milliseconds that refreshing, searching and storing take."""
    times = []
    async with agents(folder, Settings(model=MODEL, host=server.url)) as (make, _):
        agent = make()
        agent.retriever.add(folder / "docs")
        attach = agent.retriever.attach

        async def timed(question):
            began = time.monotonic()
            await attach(question)
            times.append(1000 * (time.monotonic() - began))

        agent.retriever.attach = timed
        for question in questions:
            await turn(agent, question)
        await agent.close()
    return statistics.median(times[1:]), max(times[1:])


async def speed(flags, root):
    with Replay(rate=10**6, context=WINDOW) as server:
        print(
            "no folder: {:.2f} s, {:.2f} s CPU, {:.0f} MB".format(*run_command(server, root, "Hi"))
        )
        for language, files in (("en", 1000), ("zh", 1000), ("en", 10_000)):
            folder = root / f"{language}{files}"
            write_pages(flags.data, language, folder, files, 3000)
            asked = [
                a["paragraphs"][0]["qas"][0]["question"] for a in articles(flags.data, language)
            ]
            first = run_command(server, folder, f"{asked[0]} @docs/")
            later = await later_questions(server, folder, asked[:21])
            print(
                "{:,} pages, {}: first question {:.2f} s, {:.2f} s CPU, {:.0f} MB; "
                "later ones add {:.0f} ms, at most {:.0f}".format(files, language, *first, *later)
            )


async def race(flags, root):
    """Ollark's first question goes to a scripted server, as the time ends when it is sent."""
    write_pages(flags.data, "en", root, flags.pages, 3000)
    question = articles(flags.data, "en")[0]["paragraphs"][0]["qas"][0]["question"]
    env, model = os.environ | {"LLM_USER_PATH": str(root / "llm")}, f"ollama/{flags.embedder}"

    def llm(*arguments):
        began, command = time.monotonic(), [flags.llm, *arguments, "-m", model]
        subprocess.run(
            command,
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return time.monotonic() - began

    llm("embed", "-c", "Load the model.")
    print(f"load {os.getloadavg()[0]:.1f}, {flags.pages:,} pages", flush=True)
    with Replay(rate=10**6, context=WINDOW) as server:
        ours = run_command(server, root, f"{question} @docs/")[0]
        assert '<file name="docs/' in server.requests[0]["messages"][-1]["content"]
    print(f"ollark, first question: {ours:.2f} s", flush=True)
    # llm does not cut a file, and fails on one that is longer than the embedding model reads.
    pages = (path.read_text("utf-8") for path in (root / "docs").rglob("*.md"))
    paragraphs = [each for page in pages for each in page.strip().split("\n\n")]
    (root / "cut").mkdir()
    for number, paragraph in enumerate(paragraphs):
        (root / "cut" / f"{number}.md").write_text(paragraph, "utf-8")
    theirs = llm("embed-multi", "docs", "--files", "cut", "*.md", "--store", "-d", "llm.db")
    with closing(sqlite3.connect(root / "llm.db")) as database:
        assert database.execute("SELECT count(*) FROM embeddings").fetchone() == (len(paragraphs),)
    print(f"llm embed-multi: {theirs:.2f} s, {theirs / ours:.1f} times as long (target: 20)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    jobs = {job.__name__: job for job in (recall, speed, ask, race)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--follow-up", action="store_true", help="the folder is already in play")
    parser.add_argument("--no-tools", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--llm", default="llm", help="llm's program, with the llm-ollama plugin")
    parser.add_argument("--embedder", default="embed", help="the embedding model that llm uses")
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--count", type=int, default=30, help="half of them in each language")
    flags = parser.parse_args()
    if flags.job == "ask" and not flags.model:
        parser.error("ask needs --model")
    if flags.job == "race" and not os.environ.get("OLLAMA_HOST"):
        parser.error("race needs OLLAMA_HOST")
    with tempfile.TemporaryDirectory() as root:
        os.environ["OLLARK_HOME"] = f"{root}/home"
        asyncio.run(jobs[flags.job](flags, Path(root).resolve()))


if __name__ == "__main__":
    main()
