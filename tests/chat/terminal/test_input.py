"""The prompt: keys, pastes, the queue, and the ways out."""

import os
import re
import signal
import threading

import psutil
import pytest

from tests.support.running import call, in_order, said
from tests.support.screen import ask, draft, is_idle, questions


def test_keys_typed_during_start_up_are_not_lost(launch, model, tmp_path):
    terminal = launch(shell='while [ ! -e go ]; do sleep 0.02; done; exec "$0"')
    terminal.say("早 typed early")
    terminal.wait("typed early")
    (tmp_path / "go").touch()
    terminal.wait("Hello.")
    assert questions(model) == ["早 typed early"]


def test_enter_queues_during_a_reply(chat, model):
    finish = threading.Event()
    model.script = in_order(["First", finish], ["Next"])
    terminal = chat()
    terminal.say("one")
    terminal.wait("First")
    terminal.say("two")
    terminal.type("still writing")
    terminal.wait("queued: two")
    finish.set()
    terminal.wait("tok/s", times=2)
    assert (questions(model), draft(terminal)) == (["one", "two"], "still writing")


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_stopping_keeps_the_partial_answer_the_queue_and_the_draft(chat, model, key):
    model.script = in_order(["Partial", threading.Event()], ["Next"])
    terminal = chat()
    terminal.say("one")
    terminal.wait("Partial")
    terminal.say("queued")
    terminal.type("draft")
    terminal.key(key)
    terminal.wait("stopped")
    assert model.hung_up.wait(30)
    assert terminal.tmux("show-buffer") == ""
    ask(terminal, "")
    assert said(model.requests[1])[1:] == [("assistant", "Partial"), ("user", "queued\ndraft")]


@pytest.mark.parametrize("keys", ["\x1b[13;2u", "\x1b[27;2;13~", "\x1b\r", "\n"])
def test_keys_for_a_new_line(chat, model, keys):
    terminal = chat()
    terminal.type(f"one{keys}two")
    ask(terminal, "")
    assert questions(model) == ["one\ntwo"]


def test_a_paste_is_one_message_and_gets_no_typo_fixes(chat, model):
    terminal = chat()
    terminal.type("teh text: ")
    terminal.paste("teh one\nteh two\n\tthree")
    terminal.wait("three")
    assert not model.requests
    ask(terminal, "")
    assert questions(model) == ["the text: teh one\nteh two\n\tthree"]


def test_a_long_paste_is_a_placeholder_that_backspace_takes_whole(chat, model):
    text = "\n".join(f"line {number}" for number in range(500))
    terminal = chat()
    terminal.paste(text)
    terminal.paste(text + "!")
    terminal.wait("[Pasted 500 lines][Pasted 500 lines #2]")
    terminal.key("BSpace")
    ask(terminal, " sum up")
    assert questions(model) == [f"{text} sum up"]
    assert "line 400" not in terminal.history()


def test_chinese_is_measured_in_cells_and_the_cursor_is_at_the_caret(chat, model):
    model.script = in_order(["Streaming\n\n", threading.Event()])
    terminal = chat()
    terminal.say("go")
    terminal.wait("Streaming")
    terminal.type("你好哈哈哈")
    terminal.key("BSpace", "BSpace", "BSpace", "Left")
    terminal.until(lambda: draft(terminal) == "你好" and terminal.cursor()[0] == 4)
    assert terminal.screen().split("\n")[terminal.cursor()[1]] == "❯ 你好"
    assert terminal.ask("cursor_flag") == "1"


def test_a_draft_longer_than_the_screen_keeps_its_caret_in_view(chat, model):
    terminal = chat(size=(40, 12))
    terminal.type("字" * 400 + "end")
    terminal.until(lambda: "end" in terminal.screen().replace("\n  ", ""))
    assert terminal.history().count("字") < 100
    terminal.key("Enter")
    terminal.wait("Hello.")
    assert questions(model) == ["字" * 400 + "end"]


def test_history_and_its_search_reach_earlier_runs(chat, model):
    first = chat()
    for text in ("about 蘋果 pie", "about pears"):
        ask(first, text)
    terminal = chat()
    terminal.key("Up")
    terminal.until(lambda: draft(terminal) == "about pears")
    terminal.key("Down", "C-r")
    terminal.type("蘋果")
    terminal.wait("search: 蘋果")
    terminal.key("Enter")
    terminal.wait_gone("search:")
    terminal.until(lambda: draft(terminal) == "about 蘋果 pie")


def test_the_editor_gets_the_draft_and_no_secrets(chat, model, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\necho " edited$FEISHU_APP_SECRET" >> "$1"\n')
    editor.chmod(0o755)
    terminal = chat(EDITOR=editor, FEISHU_APP_SECRET="hush")
    terminal.type("draft")
    terminal.key("C-x")
    terminal.key("C-e")
    terminal.until(lambda: draft(terminal) == "draft edited")
    ask(terminal, "")
    assert questions(model) == ["draft edited"]


def test_completion(chat, model, tmp_path):
    (tmp_path / "my notes.txt").write_text("noted")
    (tmp_path / "src").mkdir()
    model.models.append("other:7b")
    terminal = chat("-s", "earlier")
    ask(terminal, "hi")
    for typed, completed in [
        ("/mod", "/model"),
        ("/model oth", "/model other:7b"),
        ("/sessions ear", "/sessions earlier"),
        ("看 @my", '看 @"my notes.txt"'),
        ("list sr", "list src/"),
    ]:
        terminal.key("C-u")
        terminal.type(typed)
        terminal.until(lambda typed=typed: draft(terminal) == typed)
        terminal.key("Tab")
        terminal.until(lambda completed=completed: draft(terminal) == completed)


def test_a_dragged_file_is_attached(chat, model, tmp_path):
    (tmp_path / "my notes.txt").write_text("noted words")
    terminal = chat()
    terminal.paste(f"'{tmp_path}/my notes.txt' ")
    ask(terminal, "sum up")
    assert "noted words" in questions(model)[0]


def test_a_file_that_cannot_be_attached_leaves_the_draft(chat, model, tmp_path):
    (tmp_path / "data.bin").write_bytes(bytes(range(256)) * 4)
    terminal = chat()
    terminal.say("read @data.bin please")
    terminal.wait("✗")
    terminal.until(lambda: draft(terminal) == "read @data.bin please")
    assert not model.requests


def test_a_path_is_a_message_and_a_mistyped_command_gets_a_suggestion(chat, model):
    terminal = chat()
    terminal.say("/eixt")
    terminal.wait("Did you mean /exit?")
    ask(terminal, "/etc/hosts 是什么")
    ask(terminal, "/tmp is full")
    assert questions(model) == ["/etc/hosts 是什么", "/tmp is full"]


def test_ctrl_c_clears_the_draft_and_up_brings_it_back(chat):
    terminal = chat()
    terminal.type("precious")
    terminal.wait("precious")
    terminal.key("C-c")
    terminal.wait_gone("precious")
    terminal.key("Up")
    terminal.wait("precious")


@pytest.mark.parametrize("way", ["/exit", "C-d", "C-c C-c C-c", "SIGTERM", "SIGHUP", "viewer"])
def test_the_terminal_is_restored_on_every_way_out(launch, model, ollark, way):
    model.script = in_order(["Partial", threading.Event()])
    line = 'a=$(stty -g); "$0" -s s; [ "$a" = "$(stty -g)" ] && echo restored; sleep 60'
    terminal = launch(shell=line)
    terminal.wait("❯")
    terminal.say("go")
    terminal.wait("Partial")
    process = child_of(terminal.pid)
    if way == "viewer":
        terminal.key("C-o")
        terminal.wait("q back")
        os.kill(process, signal.SIGTERM)
    elif way.startswith("SIG"):
        os.kill(process, getattr(signal, way))
    elif way.startswith("/"):
        terminal.say(way)
    else:
        for key in way.split():
            terminal.key(key)
            terminal.until(lambda: is_idle(terminal))
    terminal.wait("restored")
    assert "Resume with: ollark -r s" in terminal.screen()
    assert terminal.history().count("Partial") == 1
    assert [terminal.ask(mode) for mode in ("cursor_flag", "wrap_flag", "alternate_on")] == list(
        "110"
    )
    assert terminal.output().rfind(b"\x1b[?2004l") > terminal.output().rfind(b"\x1b[?2004h")
    assert ollark.stored("s")[1]["content"] == "Partial"


def test_closing_the_terminal_keeps_the_answer_and_ends_the_process(chat, model, ollark):
    model.script = in_order(["Partial", threading.Event()])
    terminal = chat("-s", "s")
    terminal.say("go")
    terminal.wait("Partial")
    process = psutil.Process(terminal.pid)
    terminal.tmux("kill-server")
    terminal.until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    assert ollark.stored("s")[1]["content"] == "Partial"


def test_ctrl_z_hands_the_terminal_to_the_shell_and_back(launch, model):
    terminal = launch(shell='O="$0" PS1="shell> " exec bash --norc -i')
    terminal.wait("shell>")
    terminal.say("$O")
    terminal.wait("%")
    terminal.type("draft")
    terminal.key("C-z")
    terminal.wait("Stopped")
    terminal.say("fg")
    terminal.wait("❯ draft")
    terminal.key("Enter")
    terminal.wait("Hello.")


def child_of(pid):
    [child] = psutil.Process(pid).children()
    return child.pid


@pytest.mark.parametrize("flags", [(), ("--plain",)])
def test_a_paste_attaches_nothing_even_when_recalled_in_a_later_run(launch, model, tmp_path, flags):
    (tmp_path / "private.txt").write_text("hidden words")
    first = launch(*flags)
    first.wait("Session")
    first.wait("❯")
    first.type("teh ")
    first.paste("see @private.txt teh end")
    first.key("Enter")
    first.wait("Hello.")
    later = launch(*flags)
    later.wait("Session")
    later.until(lambda: later.key("Up") or "teh end" in later.screen())
    later.key("Enter")
    later.wait("Hello.")
    assert questions(model) == ["the see @private.txt teh end"] * 2


def test_a_paste_that_was_deleted_protects_nothing(chat, model):
    terminal = chat()
    terminal.paste("teh")
    terminal.key("C-u")
    ask(terminal, "fix teh thing")
    assert questions(model) == ["fix the thing"]


def test_text_that_only_starts_like_a_command_runs_none(chat, model):
    terminal = chat()
    terminal.paste("/exit is what it prints\nwhy?")
    ask(terminal, "")
    ask(terminal, "/clear the cache, how?")
    terminal.say("/undo my last git commit")
    terminal.wait("takes nothing after it")
    terminal.until(lambda: draft(terminal) == "/undo my last git commit")
    terminal.key("C-a", "Space")
    ask(terminal, "")
    assert [len(said(request)) for request in model.requests] == [1, 3, 5]


def test_a_queued_command_is_not_joined_to_a_queued_message(chat, model):
    model.script = in_order(["Partial", threading.Event()], ["Next"])
    terminal = chat()
    terminal.say("one")
    terminal.wait("Partial")
    terminal.type("/system Be brief\rtwo\r")
    terminal.key("C-c")
    terminal.wait("System prompt: Be brief")
    terminal.until(lambda: draft(terminal) == "two")


def test_a_hanging_clipboard_does_not_hold_up_the_next_turn(chat, model, tmp_path):
    (tmp_path / "xclip").write_text(
        "#!/bin/sh\nuntil [ -e asked ]; do sleep 0.02; done\ncat >/dev/null"
    )
    (tmp_path / "xclip").chmod(0o755)

    def script(request):
        if len(said(request)) > 1:
            (tmp_path / "asked").touch()
        return ["Hello."]

    model.script = script
    terminal = chat(DISPLAY=":0", PATH=f"{tmp_path}:{os.environ['PATH']}")
    terminal.type("one\rtwo\r")
    terminal.wait("· copied ─", times=2)


def test_a_paste_with_surrogates_is_made_whole(chat, model):
    terminal = chat()
    pasted = b"\x1b[200~a\xe4b \xf0\x9f\x90\xba\x1b[201~"
    terminal.tmux("send-keys", "-H", *pasted.hex(" ").split())
    ask(terminal, "")
    assert questions(model) == ["a\ufffdb 🐺"]
    assert not re.search(rb"\x1b\[[>=]\d*u", terminal.output())  # the kitty protocol breaks Ctrl+C


def test_exit_waits_its_turn_behind_a_queued_message(chat, model):
    finish = threading.Event()
    model.script = in_order(["First", finish], ["Second"])
    terminal = chat()
    terminal.say("one")
    terminal.wait("First")
    terminal.type("two\r/exit\r")
    terminal.wait("queued: /exit")
    finish.set()
    assert (terminal.exit_status(), questions(model)) == (0, ["one", "two"])


def test_a_command_behind_a_returned_message_is_not_run(chat, model):
    model.script = in_order(["First", threading.Event()])
    terminal = chat()
    terminal.say("one")
    terminal.wait("First")
    terminal.type("two\r/new\r\x03")
    terminal.wait("Not run: /new")
    terminal.until(lambda: draft(terminal) == "two")


def test_unsent_text_stays_on_the_screen(chat):
    terminal = chat()
    terminal.type("half a thought")
    terminal.wait("half a thought")
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.wait("Not sent: half a thought")


def test_ctrl_c_in_the_editor_keeps_the_chat_and_the_draft(chat, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text("#!/bin/sh\necho editing\nexec sleep 600\n")
    editor.chmod(0o755)
    terminal = chat(EDITOR=editor)
    terminal.type("draft\x18\x05")
    terminal.wait("editing")
    terminal.key("C-c")
    terminal.wait("❯ draft")
    assert terminal.ask("pane_dead") == "0"


def end(terminal, way):
    process = psutil.Process(terminal.pid)
    if way == "closed":
        terminal.tmux("kill-server")
    else:
        process.send_signal(getattr(signal, way))
    terminal.until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


def after_up(terminal, text):
    terminal.key("Up")
    terminal.wait(text)
    return terminal.screen()


@pytest.mark.parametrize("flags", ["", "--plain"])
@pytest.mark.parametrize(
    ("way", "trap"), [("closed", ""), ("closed", "trap '' HUP;"), ("SIGTERM", "")]
)
def test_up_brings_back_the_draft_of_a_closed_terminal(launch, chat, flags, way, trap):
    terminal = launch(shell=f'{trap} exec "$0" {flags}')
    terminal.wait("Session")
    terminal.wait("❯")
    terminal.type("半句 thought")
    terminal.wait("❯ 半句 thought")
    end(terminal, way)
    assert "❯ 半句 thought\n" in after_up(chat(), "thought")


def test_a_closed_terminal_keeps_the_queue_and_a_draft_behind_a_question(chat, model):
    go_on = threading.Event()
    model.script = in_order(["Wait", go_on, call("run_command", command="touch x")])
    terminal = chat()
    terminal.say("one")
    terminal.wait("Wait")
    terminal.type("two\rthree")
    terminal.wait("❯ three")
    go_on.set()
    terminal.wait("›")
    end(terminal, "closed")
    assert "❯ two\n  three\n" in after_up(chat(), "three")


def test_no_save_stores_no_draft(chat, home):
    terminal = chat("--no-save")
    terminal.type("private")
    terminal.wait("private")
    end(terminal, "closed")
    assert not list(home.rglob("*.db"))
