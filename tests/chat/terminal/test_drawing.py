"""What reaches the screen and the scrollback."""

import re
import threading
from collections import Counter

import pytest

from chat.terminal.cells import width
from tests.support.running import call, in_order
from tests.support.screen import ask, is_idle
from tests.support.server import DROP

MARK = re.compile(r"zq\d{4}")
SHAPES = {
    "paragraphs": ("", "Paragraph {} ⚠️ 中文。\n\n"),
    "fence": ("```python\n", "value = compute(1)  # {}\n"),
    "list": ("", "- **item** {}\n"),
    "table": ("| id | what |\n|---|---|\n", "| {} | a cell |\n"),
    "one paragraph": ("", "some words and then {} follow on. "),
}


def reply(shape, count):
    head, line = SHAPES[shape]
    return [head, *(line.format(f"zq{number:04}") for number in range(count))]


def assert_each_mark_once(terminal, count):
    found = Counter(MARK.findall(terminal.history()))
    assert found == {f"zq{number:04}": 1 for number in range(count)}
    assert not re.search(rb"\x1b\[[23]J|\x1b\[\?1049h", terminal.output())


def test_a_finished_turn(chat, model, tmp_path):
    (tmp_path / "notes.md").write_text("keep\nold line\n")
    write = call("write_file", path="notes.md", content="keep\nnew line\n")
    read = call("read_file", path="notes.md")
    model.script = in_order([{"thinking": "private musings"}, read], [write], ["The **answer**."])
    terminal = chat("--yes", "-s", "demo", size=(60, 24))
    terminal.say("檢察目統狀態")
    terminal.wait("tok/s")
    terminal.wait_gone("private musings")
    lines = terminal.screen().strip().split("\n")[2:]
    assert re.fullmatch(r"✻ Thought for \d+ s ▸", lines.pop(3))
    assert re.fullmatch(r"✓ Read notes\.md.* ▸", lines.pop(3))
    assert lines == [
        "❯ 檢察目統狀態",
        "  檢察 → 檢查 · 目統 → 系統",
        "",
        "✓ Edited notes.md · +1 −1 ▸",
        "  - old line",
        "  + new line",
        "",
        "── replay:latest ──────────────────────────────────────────",
        "The answer.",
        "────── 2 tools · 30 tokens · 100 tok/s · copy unconfirmed ─",
        "❯",
        "replay:latest · demo · context 1%",
    ]
    assert terminal.tmux("show-buffer") == "The **answer**."


@pytest.mark.parametrize("shape", SHAPES)
def test_a_reply_taller_than_the_screen_is_in_scrollback_once(chat, model, shape):
    go_on = threading.Event()
    model.rate, model.script = 400, in_order([*reply(shape, 200), go_on])
    terminal = chat(size=(50, 18))
    terminal.say("go")
    terminal.until(lambda: "zq0199" in terminal.screen())  # the newest text is in view
    go_on.set()
    terminal.wait("tok/s")
    assert_each_mark_once(terminal, 200)


@pytest.mark.parametrize("shape", ["one paragraph", "table"])
def test_resizing_in_mid_reply_neither_repeats_nor_wipes(chat, model, shape):
    pauses = [threading.Event() for _ in range(3)]
    pieces = reply(shape, 90)
    steps = [*pieces[:6], pauses[0], *pieces[6:40], pauses[1], *pieces[40:70], pauses[2]]
    model.script = in_order([*steps, *pieces[70:]])
    terminal = chat(size=(90, 30))
    terminal.say("go")
    for pause, last, columns in zip(pauses, (4, 38, 68), (50, 100, 36), strict=True):
        terminal.wait(f"zq{last:04}")
        terminal.resize(columns, 30)
        terminal.until(lambda c=columns: "\n" + "─" * (c - 1) + "\n❯" in terminal.screen())
        pause.set()
    terminal.wait("tok")
    assert_each_mark_once(terminal, 90)


def test_dragging_the_window_leaves_one_copy(chat, model):
    model.script = in_order(reply("paragraphs", 30))
    terminal = chat()
    ask(terminal, "go")
    terminal.type("a draft")
    terminal.wait("a draft")
    for columns in [*range(79, 39, -4), *range(40, 100, 6)]:
        terminal.resize(columns, 24)
    terminal.type("!")
    terminal.wait("a draft!")
    terminal.until(lambda: terminal.cursor()[0] == 10)
    assert_each_mark_once(terminal, 30)
    assert terminal.history().count("a draft") == terminal.history().count("context") == 1


def test_reasoning_shows_its_latest_lines_then_folds_without_holding_up_the_answer(chat, model):
    answer, end = threading.Event(), threading.Event()
    thoughts = [{"thinking": f"thought {number}.\n\n"} for number in range(30)]
    model.script = in_order([*thoughts, answer, "The answer", end])
    terminal = chat()
    terminal.say("go")
    terminal.wait("│ · thought 29.")
    assert "thought 20." not in terminal.history()
    answer.set()
    terminal.wait("The answer")
    terminal.wait_gone("thought 29.")
    assert re.search(r"✻ Thought for \d+ s ▸\n\n── replay", terminal.screen())
    assert terminal.history().count("The answer") == 1


def test_what_the_user_opens_stays_open(chat, model):
    answer = threading.Event()
    thoughts = [{"thinking": f"thought {number}.\n\n"} for number in range(60)]
    model.script = in_order([*thoughts, answer, "Done."])
    terminal = chat()
    terminal.say("go")
    terminal.wait("thought 59.")
    terminal.key("C-o")
    terminal.wait("thought 50.")
    answer.set()
    terminal.wait("tok/s")
    assert re.findall(r"thought (\d+)", terminal.history()) == list(map(str, range(60)))


def test_hidden_reasoning_is_still_asked_for(chat, model, home):
    (home / "config.toml").write_text('reasoning = "hide"')
    model.script = in_order([{"thinking": "musings"}, 0.1, "Done."])
    terminal = chat()
    ask(terminal, "go")
    terminal.wait("Thought for")
    assert b"musings" not in terminal.output()
    assert "think" not in model.requests[0]


def test_after_a_late_closing_tag_the_text_stays_with_a_marker(chat, model):
    model.script = in_order(["I wonder.\n", 0.1, "</think>", "Hi"])
    terminal = chat()
    ask(terminal, "go")
    assert re.search(r"I wonder\.\n─+ the text above was reasoning ─\n", terminal.screen())
    assert terminal.tmux("show-buffer") == "Hi"


def test_a_command_shows_its_latest_output_then_folds_to_its_verdict(chat, model, tmp_path):
    script = "seq 100 130; until [ -e go ]; do sleep 0.05; done; echo last words; exit 3"
    (tmp_path / "job.sh").write_text(script)
    model.script = in_order([call("run_command", command="sh job.sh")], ["Done."])
    terminal = chat("--yes")
    terminal.say("go")
    terminal.wait("  130")
    (tmp_path / "go").touch()
    terminal.wait("tok/s")
    assert re.search(r"✗ .*sh job\.sh.*3 ▸\n  last words\n\n──", terminal.history())
    assert "  130" not in terminal.history()


def test_a_long_commands_row_is_cut_before_its_verdict(chat, model):
    model.script = in_order([call("run_command", command="true " + "word " * 30)], ["Done."])
    terminal = chat("--yes", size=(50, 24))
    ask(terminal, "go")
    assert re.search(r"\n✓ Ran true word .*… · exit 0 ▸\n", terminal.screen())


def test_control_codes_and_markup_are_shown_and_never_obeyed(chat, model):
    text = "[/INST] a\x1b]0;title\x07b\u202e"
    model.script = in_order(
        [{"thinking": text}, 0.05, call("run_command", command=r"printf 'c\033]0;title\007'")],
        [text, {"error": text}],
    )
    terminal = chat("--yes")
    terminal.paste(text)
    ask(terminal, "")
    terminal.key("C-o", "a")
    terminal.wait("│ · [/INST] a␛]0;title␇b<U+202E>")
    assert b"\x1b]0;" not in terminal.output()
    assert "\u202e".encode() not in terminal.output()


def test_a_silent_wait_says_what_it_is_for_and_esc_hangs_up(chat, model):
    model.script = in_order([threading.Event()])
    terminal = chat()
    terminal.say("go")
    terminal.wait("replay:latest is reading the conversation · 2 s")
    terminal.key("Escape")
    assert model.hung_up.wait(30)
    terminal.wait("stopped")


def test_a_cut_off_answer_is_marked_and_not_copied(chat, model):
    model.script = in_order(["Half", 0.05, DROP])
    terminal = chat()
    ask(terminal, "go")
    assert re.search(r"Half\n─+ cut off ─\n\n✗ ", terminal.screen())
    assert terminal.tmux("show-buffer") == ""


def test_the_viewer_opens_parts_and_keeps_its_place_during_a_reply(chat, model, tmp_path):
    (tmp_path / "a.txt").write_text("file words")
    more = threading.Event()
    model.script = in_order(
        [{"thinking": "early musings"}, call("read_file", path="a.txt")],
        ["First."],
        ["Second begins.\n\n", more, *reply("paragraphs", 40)],
    )
    terminal = chat()
    ask(terminal, "one")
    terminal.wait_gone("early musings")
    terminal.say("two")
    terminal.wait("Second begins.")
    terminal.key("C-o", "g", "Tab", "Enter")
    terminal.until(lambda: "│ · early musings" in terminal.screen())
    assert "file words" not in terminal.screen()
    terminal.key("a")
    terminal.until(lambda: "file words" in terminal.screen())
    page = terminal.screen().partition("Second begins.")[0]
    more.set()
    terminal.until(lambda: "zq0039" in terminal.tmux("show-buffer"))
    assert terminal.screen().startswith(page)
    terminal.key("G")
    terminal.until(lambda: "zq0039" in terminal.screen())
    terminal.key("q")
    terminal.wait("zq0039")
    assert Counter(MARK.findall(terminal.history())) == {f"zq{n:04}": 1 for n in range(40)}
    assert "file words" not in terminal.history()


def test_no_color_and_no_backgrounds(chat, model):
    model.script = in_order(["# Title\n`code`\n```python\nimport os\n```\n"])
    colourful, plain = chat(), chat(NO_COLOR="1")
    for terminal in (colourful, plain):
        ask(terminal, "go")

    def codes(terminal):
        styles = re.findall(rb"\x1b\[([0-9;]*)m", terminal.output())
        return {int(code) for style in styles for code in style.split(b";")}

    assert max(codes(plain)) < 30
    assert codes(colourful) & set(range(31, 37))
    assert not codes(colourful) & {38, *range(40, 49), *range(100, 108)}


def test_a_tiny_terminal(chat, model):
    model.script = in_order([{"thinking": "hm " * 50}, *reply("list", 20)])
    terminal = chat(size=(80, 6))
    terminal.resize(16, 6)
    terminal.say("go")
    terminal.wait("zq0019")
    terminal.until(lambda: is_idle(terminal))
    assert_each_mark_once(terminal, 20)


def test_a_dumb_terminal_gets_no_escape_codes(launch, model):
    model.script = in_order(["**Bold** a\x1b[31mb"])
    terminal = launch(TERM="dumb")
    terminal.wait("❯")
    terminal.say("go")
    terminal.wait("**Bold** a␛[31mb")
    terminal.wait("❯", times=2)
    terminal.say("/exit")
    assert terminal.exit_status() == 0
    assert b"\x1b" not in terminal.output()


def test_one_question_on_a_terminal_is_rendered_and_copied(launch, model):
    model.script = in_order(["A **bold** answer."])
    terminal = launch(shell='echo before; "$0" go; echo "status $?"; sleep 60')
    terminal.wait("status 0")
    assert re.search(r"before\n── replay.*\nA bold answer\.\n─.*─\nstatus 0", terminal.screen())
    assert terminal.tmux("show-buffer") == "A **bold** answer."


def test_the_interface_in_chinese(chat):
    assert "會話" not in chat("--lang", "zh-CN").screen()
    assert "列出指令和按鍵" in chat(LANG="zh_TW.UTF-8").screen()


def test_a_plain_chat_lines_up_its_tables(launch):
    terminal = launch("--plain", "--lang", "zh-CN")
    terminal.wait("❯")
    terminal.say("/help")
    terminal.wait("/exit")
    rows = re.findall(r"(?m)^(/.*  )\S", terminal.history())
    assert len(rows) > 10
    assert len(set(map(width, rows))) == 1
