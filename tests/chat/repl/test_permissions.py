"""`--auto`, `/diff`, saved rules and `!command`, in a real chat."""

import re

import pytest

from tests.support.running import call, said
from tests.support.sandbox import needs_sandbox
from tests.support.screen import ask, is_idle
from tests.tools.conftest import write


@pytest.fixture(autouse=True)
def script(model):
    """To `run X`, the model runs X."""

    def reply(request):
        role, text = said(request)[-1]
        if role == "user" and (asked := re.search(r"(?m)^run (.*)", text)):
            return [call("run_command", command=asked[1])]
        return ["Done."]

    model.script = reply


def approve(terminal, text, question, answer):
    terminal.say(text)
    terminal.until(lambda: question in terminal.screen() and "y once" in terminal.screen())
    terminal.say(answer)
    terminal.until(lambda: "y once" not in terminal.screen() and is_idle(terminal))


def last_result(model):
    return said(model.requests[-1])[-1][1]


@needs_sandbox
def test_a_script_can_look_and_with_auto_change(ollark, model, tmp_path):
    write(tmp_path, {"a": "1\n"})
    assert "denied" not in ollark("run wc -l a").stderr
    assert last_result(model) == "1 a\nExit status 0."
    assert "denied" in ollark("run mv a b").stderr
    assert "Changed a, b" in ollark("--auto", "run mv a b").stderr
    write(tmp_path, {"job": "touch ../outside-auto"})
    assert "denied" in ollark("--auto", "run touch ../outside-auto").stderr
    assert "denied" in ollark("--auto", "run sh job").stderr
    assert "Read-only file system" in last_result(model)
    assert not (tmp_path.parent / "outside-auto").exists()


def test_auto_refuses_the_home_folder_and_no_sandbox(ollark, model, tmp_path):
    assert ollark("--auto", "--yes", "hi").returncode == 2
    for variables, cause in (({"PATH": "/none"}, "--download"), ({"HOME": str(tmp_path)}, "home")):
        ollark.env |= variables
        ran = ollark("--auto", "hi")
        assert (ran.returncode, model.requests) == (1, [])
        assert cause in ran.stderr


@needs_sandbox
def test_diff_and_revert_cover_commands_in_a_later_run_too(chat, ollark, tmp_path):
    write(tmp_path, {"a": "old\n", "d/e/b": "b\n", "s.sh": ""})
    command = "echo new > a; rm -r d; mkdir -p n/m; touch n/m/{1..20}; ln -s a l; chmod +x s.sh"
    ollark("--auto", "-s", "s", f"run {command}")
    terminal = chat("-s", "s", size=(120, 70))
    ask(terminal, "/diff")
    for text in ("a · changed", "-old", "+new", "d/e/b · deleted", "+→ a", "→ -rwx"):
        terminal.wait(text)
    ask(terminal, "/revert n")
    terminal.wait("Took back the changes to 22")
    ask(terminal, "/revert")
    terminal.wait("Restored s.sh")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "b", "d", "e", "s.sh"]
    assert [(tmp_path / name).read_text() for name in ("a", "d/e/b")] == ["old\n", "b\n"]
    assert not (tmp_path / "s.sh").stat().st_mode & 0o111


def test_diff_shows_no_value_of_a_secret_file(chat, ollark, model, tmp_path):
    write(tmp_path, {".env": "A=canary\nB=1\n"})
    edit = call("edit_file", path=".env", old_text="B=1", new_text="B=2")
    model.script = lambda request: [edit] if said(request)[-1][0] == "user" else ["Done."]
    ollark("--yes", "-s", "s", "Set B to 2")
    terminal = chat("-s", "s")
    ask(terminal, "/diff")
    terminal.wait(".env · changed · may hold secrets")
    assert "canary" not in terminal.history()


@needs_sandbox
def test_a_stopped_command_runs_outside_with_a_yes(chat, tmp_path, tmp_path_factory):
    target = tmp_path_factory.mktemp("outside") / "made"
    terminal = chat(size=(120, 50))
    ask(terminal, "/auto")
    terminal.wait("· auto")
    write(tmp_path, {"job": f"touch inside; touch {target} && touch after"})
    command = "run sh job"
    approve(terminal, command, "again from the start", "n")
    assert not target.exists()
    approve(terminal, command, "where /revert may not undo", "y")
    assert target.exists()
    terminal.wait("Changed after")
    ask(terminal, "/revert")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inside", "job"]


@needs_sandbox
def test_a_cancelled_command_can_be_reverted(chat, tmp_path):
    write(tmp_path, {"a": "1"})
    terminal = chat("--auto")
    terminal.say("run rm a; sleep 600")
    terminal.until(lambda: not (tmp_path / "a").exists())
    terminal.key("C-c")
    terminal.until(lambda: is_idle(terminal))
    ask(terminal, "/revert")
    assert (tmp_path / "a").read_text() == "1"


def test_a_saved_rule_outlasts_the_chat_until_it_is_removed(chat, ollark, tmp_path):
    terminal = chat(size=(120, 50))
    approve(terminal, "run touch a", "“touch …”", "p")
    approve(terminal, "run touch b; touch c", "s always, saved", "s")
    assert "denied" not in ollark("run touch d").stderr
    ask(terminal, "/permissions")
    terminal.wait("the command touch b; touch c")
    ask(terminal, "/permissions remove 3")
    terminal.wait("with a number that")
    ask(terminal, "/permissions remove 2")
    assert "denied" in ollark("run touch e").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == list("abcd")


def test_the_users_own_command_goes_with_the_next_message(chat, model, tmp_path):
    terminal = chat()
    ask(terminal, "!echo $((6 * 7))x; exit 3")
    terminal.wait("│ 42x")
    assert not model.requests
    ask(terminal, "why?")
    assert "42x\nExit status 3." in last_result(model)
    for text in ("!! touch a", " !touch a", "![a](touch)"):
        ask(terminal, text)
        assert last_result(model).strip() == text.strip()
    terminal.paste("!touch a")
    ask(terminal, "")
    assert last_result(model) == "!touch a"
    assert list(tmp_path.iterdir()) == []


@needs_sandbox
def test_a_new_folder_goes_with_its_overwritten_file_and_returns_with_it(chat, tmp_path):
    terminal = chat("--auto", size=(120, 50))
    ask(terminal, "run mkdir out; touch out/a")
    (tmp_path / "out" / "a").write_text("mine")
    terminal.type("/diff o")
    terminal.wait("  out/a")
    terminal.key("BSpace", "Enter")
    terminal.wait("out/ · new")
    for left in ([], ["out"]):
        terminal.say("/revert")
        terminal.wait("y yes")
        terminal.say("y")
        terminal.until(lambda left=left: [path.name for path in tmp_path.iterdir()] == left)
        terminal.until(lambda: is_idle(terminal) and "y yes" not in terminal.screen())
    assert "Left the folder out, which still holds files" in terminal.history()
    assert (tmp_path / "out" / "a").read_text() == "mine"
