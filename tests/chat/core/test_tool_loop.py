"""Calls, approvals without a terminal, and the ways that small models go wrong."""

import itertools
import json
import signal

import psutil
import pytest

from tests.support.running import call, in_order, said

BAD_CALL = "error parsing tool call: raw='{'"


def results(request):
    return [content for role, content in said(request) if role == "tool"]


def test_faults_of_a_call_go_back_to_the_model(ollark, model):
    model.script = in_order(
        [call("no_such_tool"), call("read_file"), call("read_file", path="missing.txt")], ["Sorry."]
    )
    assert ollark("go").returncode == 0
    unknown, invalid, failed = results(model.requests[1])
    assert "no_such_tool" in unknown
    assert "path" in invalid
    assert "missing.txt" in failed


def test_without_a_terminal_a_write_is_denied_unless_yes(ollark, model, tmp_path):
    write = call("write_file", path="new.txt", content="text")
    model.script = lambda request: ["ok"] if results(request) else [write]
    denied = ollark("go")
    assert (denied.returncode, "--yes" in denied.stderr) == (0, True)
    assert not (tmp_path / "new.txt").exists()
    ollark("--yes", "go")
    assert (tmp_path / "new.txt").read_text() == "text"


def test_secrets_reach_neither_a_child_nor_the_model(ollark, model, home):
    (home / "config.toml").write_text('[feishu]\napp_secret = "secret-in-the-file"\n')
    ollark.env |= {"FEISHU_WEBHOOK_SECRET": "secret-hook-key", "OLLARK_API_KEY": "secret-api-key"}
    model.script = in_order([call("run_command", command=f"env; cat {home}/config.toml")], ["ok"])
    ollark("--yes", "go")
    [result] = results(model.requests[1])
    assert "app_secret" in result
    assert "secret-" not in result


def test_a_call_written_as_text_runs_and_is_not_shown(ollark, model):
    model.script = in_order(
        ['```json\n{"name": "list_', 'tasks", "arguments": {}}\n```'], ["Fine."]
    )
    assert ollark("go").stdout == "Fine.\n"
    assert "free" in results(model.requests[1])[0]


@pytest.mark.parametrize(
    "fault",
    [
        [{"eval_count": 40}],
        [{"status": 500, "error": BAD_CALL}],
        [{"thinking": "hm"}, {"error": BAD_CALL}],
    ],
)
def test_an_empty_reply_or_a_parser_error_is_retried_with_a_hint(ollark, model, fault):
    model.script = in_order(fault, ["Here."])
    done = ollark("-s", "s", "go")
    assert (done.returncode, done.stdout, "Asking again" in done.stderr) == (0, "Here.\n", True)
    assert "tool" in said(model.requests[1])[-1][1]
    assert [m["content"] for m in ollark.stored("s") if m["role"] == "user"] == ["go"]


def test_retries_are_bounded(ollark, model):
    model.script = in_order([])
    done = ollark("go")
    assert (done.returncode, "gave no answer" in done.stderr) == (1, True)
    assert ["tools" in request for request in model.requests] == [True, True, False]


def test_repeated_calls_end_in_one_request_without_tools(ollark, model):
    calls = itertools.cycle([call("read_file", path="a"), call("read_file", path="b")])
    model.script = lambda request: [next(calls)] if "tools" in request else ["My answer."]
    assert ollark("go").stdout == "My answer.\n"
    assert len(results(model.requests[-1])) == 5


def test_the_same_call_with_new_results_goes_on_until_the_round_limit(ollark, model):
    count = call("run_command", command="echo x >> n; wc -l n")
    model.script = lambda request: [count] if "tools" in request else ["Enough."]
    done = ollark("--yes", "go")
    assert (done.stdout, "25 rounds" in done.stderr) == ("Enough.\n", True)
    assert len(results(model.requests[-1])) == 25


def test_cancelling_the_first_of_two_calls_answers_both_and_ends_the_command(ollark, model):
    sleep = call("run_command", command="echo $$; exec sleep 600")
    model.script = in_order([sleep, call("list_tasks")], ["ok"])
    with ollark.start("--json", "--yes", "-s", "s", "go") as process:
        line = next(line for line in process.stdout if '"tool_output"' in line)
        child = psutil.Process(int("".join(filter(str.isdigit, line.partition('"text"')[2]))))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not child.is_running()
    assert [m["status"] for m in ollark.stored("s") if m["role"] == "tool"] == ["cancelled"] * 2
    ollark("-s", "s", "again")
    assert [role for role, _ in said(model.requests[-1])] == [
        *("user", "assistant", "tool", "tool", "user")
    ]


def test_no_tools_starts_no_mcp_server(ollark, home):
    servers = {"s": {"command": "touch", "args": [str(home / "started")]}}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    ollark("--no-tools", "hi")
    assert not (home / "started").exists()
    assert ollark("hi").stdout == "Hello.\n"
    assert (home / "started").exists()
