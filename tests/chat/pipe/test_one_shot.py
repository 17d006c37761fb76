"""One question through the real command: output, exit statuses, and what is stored."""

import base64
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.running import OLLARK, call, in_order, said
from tests.support.server import CUT, DROP, MODEL, Replay

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def test_stdout_holds_the_answers_source_and_nothing_else(ollark, model):
    model.script = in_order(
        [{"thinking": "plan"}, "\nLet me look.\n\n", call("list_tasks")],
        ["**Done**: ", "[docs](http://127.0.0.1/d)\x1b[31m\n\n"],
    )
    done = ollark("check teh disk")
    assert done.returncode == 0
    assert done.stdout == "Let me look.\n\n**Done**: [docs](http://127.0.0.1/d)\x1b[31m\n"
    assert "teh → the" in done.stderr
    assert "✓ Listed tasks" in done.stderr
    assert "\x1b" not in done.stderr


def test_the_second_request_returns_thinking_calls_and_results(ollark, model, tmp_path):
    (tmp_path / "a.txt").write_text("alpha")
    (tmp_path / "b.txt").write_text("beta")
    calls = [
        {"id": name, "function": {"name": "read_file", "arguments": {"path": f"{name}.txt"}}}
        for name in "ab"
    ]
    model.script = in_order([{"thinking": "my plan"}, "Reading.", {"tool_calls": calls}], ["ok"])
    ollark("檢察目統狀態")
    first, second = model.requests
    assert said(first) == [("user", "檢查系統狀態")]
    assert second["messages"][:2] == first["messages"]
    assert second["tools"] == first["tools"]
    asking, alpha, beta = second["messages"][2:]
    assert (asking["thinking"], asking["content"]) == ("my plan", "Reading.")
    assert [each["id"] for each in asking["tool_calls"]] == ["a", "b"]
    assert (alpha["tool_call_id"], alpha["tool_name"]) == ("a", "read_file")
    assert "alpha" in alpha["content"]
    assert (beta["tool_call_id"], "beta" in beta["content"]) == ("b", True)


def test_the_default_prompt_and_tools_are_small_and_set_no_window(ollark, model):
    ollark("hi")
    [request] = model.requests
    opening = [request["messages"][0], request["tools"]]
    assert len(json.dumps(opening, separators=(",", ":"), ensure_ascii=False).encode()) < 2500
    assert (request["truncate"], request["shift"]) == (False, False)
    assert not request.keys() & {"options", "think"}


def test_the_typed_text_is_stored_beside_the_fixed_one(ollark):
    ollark("-s", "cli", "修复teh问题 in src/teh.py")
    question = ollark.stored("cli")[0]
    assert question["content"] == "修复the问题 in src/teh.py"
    assert question["typed"] == "修复teh问题 in src/teh.py"


def test_json_events(ollark, model):
    model.script = in_order([{"thinking": "hm"}, call("read_file", path="x")], ["a\u2028b"])
    events = ollark.events("hi")
    assert [event["type"] for event in events if event["type"] != "waiting"] == [
        *("turn_started", "reasoning_delta", "tool_changed", "tool_changed"),
        *("answer_delta", "turn_ended"),
    ]
    failed = next(event for event in events if event.get("state") == "output-error")
    assert failed["arguments"] == {"path": "x"}
    assert (events[-1]["outcome"], events[-1]["answer"]) == ("complete", "a\u2028b")


def test_piped_input_is_attached_and_never_fixed(ollark, model):
    ollark("summarise", input="teh diff\r\n+line\r\n")
    assert said(model.requests[0]) == [
        ("user", 'summarise\n\n<file name="stdin">\nteh diff\n+line\n</file>')
    ]


def test_piped_input_alone_is_the_question_and_attaches_no_file(ollark, model, tmp_path):
    (tmp_path / "private.txt").write_text("hidden words")
    ollark(input="teh @private.txt\n")
    assert said(model.requests[0]) == [("user", "teh @private.txt")]


def test_attachments(ollark, model, tmp_path):
    (tmp_path / "my notes.txt").write_bytes("這是一份繁體中文的筆記。".encode("utf-16"))
    (tmp_path / "dot.png").write_bytes(PNG)
    model.capabilities = ["completion", "vision"]
    ollark('compare @"my notes.txt" and @dot.png for me@example.org')
    sent = model.requests[0]["messages"][-1]
    assert '<file name="my notes.txt">\n這是一份繁體中文的筆記。' in sent["content"]
    assert base64.b64decode(sent["images"][0]) == PNG


def test_an_image_is_refused_without_vision_and_the_session_goes_on(ollark, model, tmp_path):
    (tmp_path / "dot.png").write_bytes(PNG)
    done = ollark("-s", "s", "see @dot.png")
    assert (done.returncode, "cannot see images" in done.stderr) == (1, True)
    assert ollark("-s", "s", "never mind").returncode == 0
    assert not any("images" in message for message in model.requests[0]["messages"])


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (DROP, "cut_off"),
        (CUT, "cut_off"),
        ({"done_reason": "length"}, "cut_off"),
        ({"error": "runner died"}, "failed"),
    ],
)
def test_a_broken_reply_keeps_its_text(ollark, model, ending, status):
    model.script = in_order(["Half an ", "answer", 0.05, ending])
    done = ollark("-s", "s", "hi")
    assert (done.returncode, done.stdout) == (1, "Half an answer\n")
    assert len(done.stderr.splitlines()) == 1
    assert [(m["content"], m["status"]) for m in ollark.stored("s")] == [
        ("hi", "complete"),
        ("Half an answer", status),
    ]


def test_a_server_that_is_down_keeps_the_message(ollark):
    with Replay() as gone:
        pass
    done = ollark("--host", gone.url, "-s", "s", "do not lose me")
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert gone.url in line
    assert ollark.stored("s")[0]["content"] == "do not lose me"


def test_an_unknown_model_is_named_and_not_downloaded(ollark, model):
    done = ollark("-m", "nope", "hi")
    assert (done.returncode, "nope" in done.stderr) == (1, True)
    assert "/api/pull" not in dict(model.visits)


def test_ctrl_c_hangs_up_and_keeps_the_partial_answer(ollark, model):
    model.script = in_order(["Partial", threading.Event()])
    with ollark.start("-s", "s", "hi") as process:
        assert process.stdout.read(7) == "Partial"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert model.hung_up.wait(30)
    assert ollark.stored("s")[1].items() >= {"content": "Partial", "status": "cancelled"}.items()


def test_a_closed_stdout_ends_the_turn(ollark, model):
    closed = threading.Event()
    model.script = in_order(["first", closed, "second", threading.Event()])
    with ollark.start("hi") as process:
        process.stdout.read(5)
        process.stdout.close()
        closed.set()
        assert (process.wait(30), process.stderr.read()) == (1, "")
    assert model.hung_up.wait(30)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_is_named(ollark):
    with Path("/dev/full").open("w") as full, ollark.start("hi", stdout=full) as process:
        assert process.wait(30) == 1
        assert "No space left" in process.stderr.read()


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("",),
        ("--bogus", "hi"),
        ("--think", "very", "hi"),
        ("--num-ctx", "x", "hi"),
        ("-c", "-r", "a"),
    ],
)
def test_wrong_usage(ollark, model, arguments):
    assert ollark(*arguments).returncode == 2
    assert not model.requests


def test_binary_input_is_refused(ollark, model):
    done = ollark("what", input=bytes(range(256)).decode(errors="surrogateescape"))
    assert (done.returncode, "not text" in done.stderr, model.requests) == (1, True, [])


def test_bytes_that_are_no_text_in_an_argument_are_replaced(ollark, model):
    assert ollark("a\udce4b").returncode == 0
    assert said(model.requests[0]) == [("user", "a\ufffdb")]


def test_tools_and_think_go_only_where_they_work(ollark, model):
    ollark("--think", "high", "hi")
    model.capabilities = ["completion"]
    assert ollark("--think", "high", "hi").returncode == 0
    able, plain = model.requests
    assert (able["think"], "tools" in able) == ("high", True)
    assert not plain.keys() & {"think", "tools"}
    assert "tool" in able["messages"][0]["content"]
    assert "tool" not in plain["messages"][0]["content"]


def test_system_prompts(ollark, model, home):
    model.system = "You are Mario."
    (home / "personas").mkdir()
    (home / "personas" / "Pirate.md").write_bytes("Talk like a 海盜.\r\n".encode("utf-8-sig"))
    ollark("hi")
    ollark("--no-tools", "hi")
    ollark("--system", "Be brief.", "hi")
    ollark("--persona", "pirate", "hi")
    with_tools, *others = (request["messages"][0]["content"] for request in model.requests)
    assert with_tools.startswith("You are Mario.\n\n")
    assert others == ["You are Mario.", "Be brief.", "Talk like a 海盜."]
    assert "irate" in ollark("--persona", "pirat", "hi").stderr


def test_a_late_closing_tag_is_stored_as_reasoning(ollark, model):
    model.script = in_order(["hmm</th", 0.05, "ink>Hi"])
    assert ollark.events("-s", "s", "hi")[-1]["answer"] == "Hi"
    assert ollark.stored("s")[1].items() >= {"content": "Hi", "thinking": "hmm"}.items()


def test_format(ollark, model, tmp_path):
    schema = {"type": "object", "required": ["name"]}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    (tmp_path / "bad.json").write_text("{")
    model.script = in_order(['{"name": "list_tasks", "arguments": {}}'])
    assert json.loads(ollark("--format", "json", "hi").stdout)["name"] == "list_tasks"
    ollark("--format", "schema.json", "hi")
    assert [request["format"] for request in model.requests] == ["json", schema]
    assert "bad.json" in ollark("--format", "bad.json", "hi").stderr


@pytest.mark.parametrize(
    ("form", "answer", "cause"),
    [
        ("json", "Sure! Here it is.", "not JSON"),
        ("json", '{"age": NaN}', "not JSON"),
        ("json", "```json\n{}\n```", "not JSON"),
        ("schema.json", '{"age": 3}', "'name' is a required"),
        ("schema.json", '{"name": "Ito", "age": "3"}', "$.age"),
        ("schema.json", '{"name": "Ito", "home": 1}', "refers to"),
    ],
)
def test_an_answer_that_does_not_fit_the_format_fails(ollark, model, tmp_path, form, answer, cause):
    properties = {"age": {"type": "integer"}, "home": {"$ref": f"{model.url}/home.json"}}
    schema = {"required": ["name"], "properties": properties}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    model.script = in_order([answer])
    done = ollark("--format", form, "hi")
    assert (done.returncode, cause in done.stderr) == (1, True)
    assert "/home.json" not in [path for path, _ in model.visits]


def test_the_limit_on_piped_input_counts_characters(ollark, model):
    model.max_context = 8192
    assert "16,000,000" not in ollark("review", input="文" * 5_400_000).stderr
    assert "16,000,000" in ollark("review", input="x" * 16_000_001).stderr


def test_an_openai_compatible_host(ollark, model):
    assert ollark("--host", f"{model.url}/v1", "-m", MODEL, "hi").stdout == "Hello.\n"


def test_a_proxy_setting_does_not_touch_loopback(ollark):
    with Replay() as proxy:
        ollark.env |= {"HTTP_PROXY": proxy.url, "ALL_PROXY": proxy.url.replace("http", "socks")}
        assert ollark("hi").stdout == "Hello.\n"
    assert not proxy.visits


def test_help_version_and_completion(ollark):
    assert "git diff | ollark" in ollark("--help").stdout
    assert "恢复" not in (help := ollark("--lang", "zh-TW", "--help").stdout)
    assert "開啟最近的對話" in help
    assert ollark("--version").stdout.startswith("ollark 0.")
    script = ollark("--completion", "bash").stdout
    assert all(word in script for word in ("--resume", "export", "preview"))
    assert subprocess.run(["bash", "-n"], input=script, text=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("closed", "out"), [(">&-", ""), ("2>&-", "Hello.\n"), ("<&-", "Hello.\n")]
)
def test_a_closed_standard_stream(ollark, closed, out):
    line = ["sh", "-c", f'"$0" "teh question" {closed}', OLLARK]
    done = subprocess.run(
        line, env=os.environ | ollark.env, input="", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (0, out, False)
