"""Which session and which settings a run takes, and what survives a kill."""

import json
import os
import random
import threading
import time
from itertools import islice

import pytest

from sessions.store import Store
from tests.support.running import call, in_order, said
from tests.support.server import MODEL

KILLS = int(os.environ.get("OLLARK_TEST_KILLS", "8"))


def test_a_session_is_resumed_by_name_prefix_or_as_the_latest(ollark, model):
    ollark("-s", "work", "--num-ctx", "8192", "one")
    ollark("an unnamed question")
    ollark("-r", "wo", "two")
    ollark("-c", "three")
    before, last = model.requests[-2:]
    assert [text for role, text in said(last) if role == "user"] == ["one", "two", "three"]
    assert last["messages"][: len(before["messages"])] == before["messages"]
    assert model.requests[0]["options"] == before["options"] == last["options"]
    assert [message["role"] for message in last["messages"]].count("system") == 1
    assert "an unnamed question" in ollark("sessions", "list").stdout


@pytest.mark.parametrize("flags", [("-r", "nothing"), ("-c",)])
def test_an_unknown_session_is_an_error(ollark, model, flags):
    done = ollark(*flags, "hi")
    assert (done.returncode, len(done.stderr.splitlines()), model.requests) == (1, 1, [])


def test_flag_then_session_then_environment_then_file(ollark, model, home):
    model.models += ["file:latest", "env:latest", "flag:latest"]
    (home / "config.toml").write_text('model = "file"\n[options]\ntemperature = 0.3\n')
    ollark("-s", "s", "--num-ctx", "8k", "hi")
    ollark.env["OLLARK_MODEL"] = "env"
    (home / "config.toml").write_text('model = "file"\n[options]\ntemperature = 0.9\n')
    ollark("hi")
    ollark("-s", "s", "hi")
    ollark("-s", "s", "-m", "flag", "hi")
    assert [request["model"] for request in model.requests] == ["file", "env", "file", "flag"]
    assert model.requests[-1]["options"] == {"temperature": 0.3, "num_ctx": 8192}


def test_the_default_model_is_the_last_used_and_never_a_cloud_one(ollark, model):
    model.models = ["big:cloud", MODEL, "other:latest", "third:latest"]
    ollark("hi")
    ollark("-s", "s", "-m", "other", "hi")
    ollark("-m", "third", "an unnamed run does not count")
    ollark("hi")
    model.models.remove("other:latest")
    ollark("hi")
    assert [r["model"] for r in model.requests] == [MODEL, "other", "third", "other", MODEL]


def test_another_folder_is_mentioned(ollark, tmp_path_factory):
    began = ollark.folder
    ollark("-s", "s", "hi")
    ollark.folder = tmp_path_factory.mktemp("elsewhere")
    assert str(began) in ollark("-s", "s", "hi").stderr


def test_no_save_reads_a_session_and_writes_nothing(ollark, model, home):
    ollark("--no-save", "hi")
    assert not list(home.iterdir())
    ollark("-s", "s", "remembered")
    ollark("--no-save", "-s", "s", "passing thought")
    assert said(model.requests[-1])[0] == ("user", "remembered")
    files = [path for path in home.rglob("*") if path.is_file()]
    assert not any(b"passing thought" in path.read_bytes() for path in files)


def test_two_runs_on_one_session_never_interleave(ollark, model):
    finish = threading.Event()
    model.script = in_order(["first", finish])
    with ollark.start("-s", "s", "one") as first:
        first.stdout.read(5)
        second = ollark("-s", "s", "two")
        finish.set()
        assert (first.wait(30), second.returncode) == (0, 1)
    assert [message["content"] for message in ollark.stored("s")] == ["one", "first"]


def test_a_failed_save_is_shown_and_the_answer_still_comes(ollark, model):
    resource = pytest.importorskip("resource")
    ollark("-s", "s", "hi")
    model.script = in_order(["word " * 100_000])

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with ollark.start("-s", "s", "more", preexec_fn=fill_the_disk) as process:
        out, err = process.communicate(timeout=60)
    assert out.count("word") == 100_000
    assert "sessions.db" in err
    assert "Traceback" not in err
    assert [message["content"] for message in ollark.stored("s")][:3] == ["hi", "Hello.", "more"]


@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_9_at_any_moment(ollark, model, home, seed):
    """All that was finished is there, and the partial answer is a marked start of the whole."""
    words = [f"w{number} " for number in range(150)]
    calls = [call("run_command", command="sleep 0.1"), call("list_tasks")]
    model.rate, model.script = 100, in_order([*words[:20], *calls], words)
    chance = random.Random(seed)
    with ollark.start("--json", "--yes", "-s", "s", "go") as process:
        seen = list(map(json.loads, islice(process.stdout, chance.randint(1, 100))))
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
    store = Store(home / "sessions.db")
    question, *rest = store.open("s").messages
    store.close()
    assert question.content == "go"
    replies = [message for message in rest if message.role == "assistant"]
    results = [message for message in rest if message.role == "tool"]
    assert [c.id for reply in replies for c in reply.calls] == [r.call_id for r in results]
    finished = [event for event in seen if event.get("state") == "output-available"]
    assert [r.status for r in results][: len(finished)] == ["complete"] * len(finished)
    for reply, whole in zip(replies, ("".join(words[:20]), "".join(words)), strict=False):
        assert whole.startswith(reply.content)
        assert reply.status == "cut_off" or reply.content == whole


def test_a_silent_stream_is_saved_while_it_waits(ollark, model, home):
    model.script = in_order(["kept words", threading.Event()])
    with ollark.start("-s", "s", "go") as process:
        process.stdout.read(10)
        assert any("kept words" in ollark("sessions", "show", "s").stdout for _ in range(100))
        process.kill()
    assert ollark.stored("s")[1].items() >= {"content": "kept words", "status": "cut_off"}.items()
