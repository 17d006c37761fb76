"""The mirror and its approvals as someone at the chat's screen meets them."""

import math
import threading

import pytest

from tests.support.feishu import APP_SECRET, APPROVER, Feishu
from tests.support.running import call, in_order, said
from tests.support.screen import ask, draft

ASKING = "y once"


@pytest.fixture
def feishu():
    with Feishu() as emulator:
        yield emulator


@pytest.fixture
def start(feishu, chat):
    def start(*arguments, approvers=""):
        return chat("--no-copy", *arguments, **feishu.environment(approvers))

    return start


def titles(feishu):
    return [message.title for message in feishu.messages]


def everything_sent(feishu):
    return str([message.history for message in feishu.messages])


def test_a_click_answers_the_open_question_and_the_screen_says_who(feishu, model, start, tmp_path):
    model.script = in_order(
        [call("run_command", command="echo $((6 * 7))x | tee made")],
        [call("run_command", command="touch refused")],
        ["Finished."],
    )
    terminal = start("--feishu", approvers=APPROVER)
    terminal.type("go\rmy draft")
    terminal.wait(ASKING)
    [first] = feishu.wait_for(feishu.with_buttons)
    assert feishu.click(first, "once", "ou_stranger")["type"] == "error"
    assert feishu.click(first, "once")["type"] == "success"
    terminal.wait(f"Allowed in Feishu by {APPROVER}")
    second = feishu.wait_for(lambda: feishu.messages[2:])[0]
    feishu.click(second, "deny")
    terminal.wait("Finished.")
    assert f"Denied in Feishu by {APPROVER}" in terminal.history()
    assert ASKING not in terminal.history() and draft(terminal) == "my draft"
    assert [file.name for file in tmp_path.iterdir()] == ["made"]
    feishu.wait_for(lambda: titles(feishu) == ["响应完成", "已允许一次", "已拒绝"])
    assert "42x" not in everything_sent(feishu)
    assert not any(leak in terminal.output() for leak in (APP_SECRET.encode(), b"Lark]", b"ticket"))


def test_an_answer_or_esc_in_the_terminal_takes_the_cards_buttons(feishu, model, start, tmp_path):
    model.script = lambda request: [call("run_command", command="touch made")]
    terminal = start("--feishu", approvers=APPROVER)
    terminal.say("go")
    [first] = feishu.wait_for(feishu.with_buttons)
    terminal.wait(ASKING)
    terminal.say("n my own reason")
    feishu.wait_for(lambda: first.title == "已拒绝" and feishu.with_buttons())
    assert "已在终端中决定" in first.text
    terminal.key("Escape")
    feishu.wait_for(lambda: titles(feishu) == ["已取消", "已拒绝", "已撤回"])
    assert [feishu.click(card, "once")["type"] for card in feishu.messages[1:]] == ["warning"] * 2
    assert list(tmp_path.iterdir()) == [] and "my own reason" not in everything_sent(feishu)


def test_only_replies_between_on_and_off_are_mirrored(feishu, model, start):
    model.script = lambda request: [f"Answer {len(said(request)) // 2}."]
    terminal = start()
    for line in ("zero", "/feishu", "one", "/feishu on", "two", "/feishu", "three"):
        ask(terminal, line)
        if line == "/feishu on":
            assert terminal.screen().rstrip().endswith("· Feishu")
    terminal.say("/exit")
    assert terminal.exit_status() == 0
    assert [card.element("answer")["content"] for card in feishu.messages] == [
        "Answer 1.",
        "Answer 2.",
    ]
    assert titles(feishu) == ["响应完成"] * 2


@pytest.mark.parametrize(
    ("flags", "cards"), [((), 1), (("--no-save",), 0), (("--no-save", "--feishu"), 1)]
)
def test_the_setting_does_not_mirror_an_unsaved_chat(feishu, start, home, flags, cards):
    (home / "config.toml").write_text("[feishu]\nenabled = true\n")
    terminal = start(*flags)
    ask(terminal, "hello")
    terminal.say("/exit")
    assert terminal.exit_status() == 0
    assert len(feishu.messages) == cards and bool(feishu.calls) == bool(cards)


@pytest.mark.parametrize("how", ["Esc", "/exit", "closing the window"])
def test_however_a_reply_is_left_its_last_state_goes_out(feishu, model, start, how):
    go_on = threading.Event()
    model.script = lambda request: ["So far", go_on, ", and more", threading.Event()]
    terminal = start("--feishu")
    terminal.say("hello")
    [card] = feishu.wait_for(lambda: feishu.messages)
    go_on.set()
    terminal.wait("and more")
    if how == "Esc":
        terminal.key("Escape")
    elif how == "/exit":
        terminal.say("/exit")
    else:
        terminal.tmux("kill-server")
    feishu.wait_for(lambda: titles(feishu) == ["已取消"])
    assert "So far, and more" in card.text


def test_a_background_task_that_ends_between_turns_gets_a_card(feishu, model, start, tmp_path):
    command = "until [ -e go ]; do sleep 0.05; done; echo $((6 * 7))x; exit 3"
    model.script = in_order([call("run_command", command=command, background=True)], ["Started."])
    terminal = start("--feishu", "--yes")
    ask(terminal, "go")
    feishu.wait_for(lambda: titles(feishu) == ["响应完成"])
    (tmp_path / "go").touch()
    terminal.wait("Task 1 ended")
    feishu.wait_for(lambda: titles(feishu) == ["响应完成", "后台任务失败"])
    assert "3" in feishu.messages[1].text and "42x" not in everything_sent(feishu)


def test_a_warning_in_mid_reply_leaves_the_answer_and_the_draft_whole(feishu, model, start):
    go_on = threading.Event()
    model.script = lambda request: ["First.\n\nSecond ", go_on, "half.\n\nThird."]
    feishu.fail("send", 230002, math.inf)
    terminal = start("--feishu")
    terminal.type("hello\rmy draft")
    terminal.wait("230002")
    go_on.set()
    terminal.wait("tok/s")
    feishu.wait_for(lambda: feishu.count("send") == 2)  # the final state is refused too
    shown = terminal.history()
    assert "─\nFirst.\n\nSecond half.\n\nThird.\n─" in shown
    assert shown.count("230002") == shown.count("First.") == 1 and draft(terminal) == "my draft"
