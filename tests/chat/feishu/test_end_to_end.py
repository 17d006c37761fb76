"""The real `ollark`, between the scripted model and the emulator, at Feishu's real rate limits."""

import signal
import threading
from contextlib import ExitStack

import psutil
import pytest

from tests.support.feishu import APP_SECRET, APPROVER, Feishu
from tests.support.running import call, in_order, said


@pytest.fixture
def feishu(ollark):
    with Feishu() as emulator:
        ollark.env |= emulator.environment(APPROVER)
        yield emulator
        assert all(call.code != 230020 for call in emulator.calls)


@pytest.fixture
def start(ollark):
    with ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(ollark.start(*arguments))
            stack.callback(process.kill)
            return process

        yield start


def run_what_was_asked(request):
    last = request["messages"][-1]
    return (
        ["Finished."]
        if last["role"] == "tool"
        else [call("run_command", command=said(request)[-1][1])]
    )


def test_a_reply_is_mirrored_only_when_asked(feishu, model, ollark, tmp_path, home):
    (tmp_path / "notes.md").write_text("buy tea")
    model.script = in_order(
        ["Plain."], [{"thinking": "Let me look."}, call("read_file", path="notes.md")], ["Tea."]
    )
    assert ollark("question").stdout == "Plain.\n" and feishu.calls == []
    done = ollark("--feishu", "my private question")
    assert (done.returncode, done.stdout) == (0, "Tea.\n")
    [card] = feishu.messages
    assert card.title == "响应完成" and "private" not in str(card.history)
    assert all(
        part in card.text for part in ("Tea.", "Let me look.", "✅ **read_file**", "buy tea")
    )

    (home / "config.toml").write_text("[feishu]\nenabled = true\n")
    ollark("--no-save", "question")
    assert len(feishu.messages) == 1


def test_a_refusal_is_one_line_and_the_answer_stands(feishu, ollark):
    ollark.env |= {"FEISHU_APP_SECRET": "not-the-secret"}
    done = ollark("--feishu", "question")
    assert (done.returncode, done.stdout) == (0, "Hello.\n")
    assert done.stderr.count("Feishu does not know") == 1 and "not-the-secret" not in done.stderr


def test_a_server_that_quotes_the_message_does_not_put_it_on_the_card(feishu, model, ollark):
    model.script = lambda request: [{"status": 400, "error": f"bad {request['messages'][-1]}"}]
    done = ollark("--feishu", "my private question")
    [card] = feishu.messages
    assert done.returncode == 1 and "my private question" in done.stderr
    assert card.title == "发生错误" and "private" not in str(card.history)


def test_two_one_shot_runs_sharing_an_app_each_get_their_own_click(feishu, model, start, tmp_path):
    model.script = run_what_was_asked
    first = start("--feishu", "echo $((6 * 7))x | tee first")
    feishu.wait_for(feishu.with_buttons)
    second = start("--feishu", "echo no > second")
    one, two = feishu.wait_for(lambda: feishu.with_buttons()[1:] and feishu.with_buttons())
    assert one.element("detail")["text"]["content"] == "echo $((6 * 7))x | tee first"

    # Feishu gives each click to the other process.
    assert feishu.click(one, "once", connection=1)["type"] == "success"
    assert feishu.click(two, "deny", connection=0)["type"] == "success"
    for process in (first, second):
        out, err = process.communicate(timeout=60)
        assert (process.returncode, out) == (0, "Finished.\n") and "ticket" not in err
    assert [file.name for file in tmp_path.iterdir()] == ["first"]
    assert (one.title, two.title) == ("已允许一次", "已拒绝") and APPROVER in one.text
    assert "42x" not in str([message.history for message in feishu.messages])


def test_a_one_shot_run_waits_only_so_long_for_a_click(feishu, model, ollark, home, tmp_path):
    (home / "config.toml").write_text("[feishu]\napproval_wait = 0.5\n")
    model.script = run_what_was_asked
    assert ollark("--feishu", "touch made").stdout == "Finished.\n"
    assert list(tmp_path.iterdir()) == [] and feishu.with_buttons() == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_however_the_chat_ends_its_listener_ends_too(feishu, model, start, how):
    model.script = lambda request: ["So far", threading.Event()]
    process = start("--feishu", "question")
    feishu.wait_for(
        lambda: feishu.sockets.open and feishu.messages and "So far" in feishu.messages[0].text
    )
    children = psutil.Process(process.pid).children()
    assert children and all(APP_SECRET not in str([c.cmdline(), c.environ()]) for c in children)
    process.send_signal(how)
    process.wait(60)
    feishu.wait_for(lambda: not feishu.sockets.open)
    assert feishu.messages[0].title == ("已取消" if how == signal.SIGINT else "处理中...")
