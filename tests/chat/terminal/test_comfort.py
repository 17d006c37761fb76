"""vi keys, menus, search in the viewer, and the bell."""

import os
import re
import time

from tests.support.running import call, in_order
from tests.support.screen import ask, questions


def test_vi_keys(chat, model, home):
    (home / "config.toml").write_text('editing = "vi"')
    terminal = chat()
    terminal.type("one two")
    terminal.key("Escape")
    terminal.wait("❮ one two")
    terminal.type("0cesix")
    terminal.wait("❯ six two")
    terminal.key("Enter")
    terminal.wait("Hello.")
    terminal.wait_gone("Esc stops")
    terminal.key("Escape")
    terminal.wait("❮")
    terminal.type("k")
    terminal.wait("❮ six two")
    terminal.type("d")
    time.sleep(0.2)  # as by hand, and longer than the wait after Esc
    terminal.say("diten")
    terminal.until(lambda: questions(model) == ["six two", "ten"])


def test_the_viewer_searches_folded_and_summarised_turns(chat, model):
    filler = "".join(f"\n\nLine {n}." for n in range(30))
    model.script = in_order(
        [{"thinking": "a quiet 狐狸"}, "First."], ["Quiet 狐狸 again.", filler], ["S."]
    )
    terminal = chat()
    for text in ("one", "two", "/compact"):
        ask(terminal, text)
    terminal.key("C-o")
    terminal.wait("/ search")
    terminal.say("/quiet 狐狸")
    terminal.until(lambda: "\x1b[7mQuiet 狐狸".encode() in terminal.output())
    terminal.key("n")
    terminal.until(lambda: "\x1b[7mquiet 狐狸".encode() in terminal.output())
    terminal.say("/wolf")
    terminal.wait("not found: wolf")
    terminal.key("q")
    terminal.wait_gone("not found")


def test_the_bell_rings_only_for_someone_who_is_away(chat, model, home):
    terminal = chat("--no-copy")
    ask(terminal, "hi")
    assert b"\a" not in terminal.output()
    (home / "config.toml").write_text("notify_after = 0")
    model.script = in_order([call("write_file", path="a", content="b")], ["Done."])
    terminal = chat("--no-copy")
    terminal.say("write")
    terminal.until(lambda: terminal.output().count(b"\a") == 1 and "›" in terminal.screen())
    terminal.say("n")
    terminal.until(lambda: terminal.output().count(b"\a") == 2)


def test_a_desktop_notice_holds_none_of_the_chat(launch, home):
    (home / "config.toml").write_text('notify = "desktop"\nnotify_after = 0')
    program = home / "notify-send"
    program.write_text('#!/bin/sh\necho "$@" > "$HOME/notice"')
    program.chmod(0o755)
    terminal = launch("--no-copy", "hi", DISPLAY="none", PATH=f"{home}:{os.environ['PATH']}")
    assert terminal.exit_status() == 0
    assert (home / "notice").read_text() == "Ollark The answer is ready\n"


def test_vi_changes_a_word_without_its_space_and_shows_a_selection(chat, home):
    (home / "config.toml").write_text('editing = "vi"')
    terminal = chat()
    terminal.type("one 两个 three")
    terminal.key("Escape")
    terminal.wait("❮")
    terminal.type("0cwsix")
    terminal.wait("❯ six 两个 three")
    terminal.key("Escape")
    terminal.wait("❮")
    terminal.type("wve")
    terminal.until(lambda: "six \x1b[7m两个\x1b[0m three".encode() in terminal.output())


def test_a_menu_counts_what_is_below_it_and_completes_second_words(chat):
    terminal = chat()
    terminal.type("/")
    terminal.until(lambda: re.search(r"↓ \d\d more", terminal.screen()))
    terminal.type("tools off fe")
    terminal.wait("off fetch_url")
    terminal.key("Tab")
    terminal.wait("❯ /tools off fetch_url")


def test_the_model_in_use_is_marked_and_not_offered_for_comparing(chat, model):
    terminal = chat()
    ask(terminal, "hi")
    ask(terminal, "/compare")
    terminal.wait("There is no other model")
    model.models.append("other:1b")
    terminal.say("/model")
    terminal.wait("replay:latest  in use")
    terminal.key("C-c")
    terminal.wait_gone("in use")
    terminal.say("/compare")
    terminal.wait("› other:1b")


def test_a_mistyped_command_of_ones_own_is_not_sent(chat, model, home):
    (home / "commands").mkdir()
    (home / "commands" / "summarise.md").write_text("Sum up")
    terminal = chat()
    ask(terminal, "/sumarise this")
    terminal.wait("/summarise")
    assert not model.requests


def test_a_plain_chat_takes_a_name_for_a_choice_and_lists_its_own_keys(launch, model):
    model.models.append("other:1b")
    terminal = launch("--plain", size=(60, 60))
    terminal.wait("❯")
    terminal.say("/model")
    terminal.wait("Which model?")
    terminal.say("oth")
    terminal.wait("Now chatting with other:1b")
    terminal.wait("❯", 2)
    terminal.say("/help")
    terminal.wait("Stop the reply")
    assert "Ctrl+O" not in terminal.history()
    assert max(map(len, terminal.history().split("\n"))) <= 60
