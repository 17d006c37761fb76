"""Approvals on the terminal."""

import pytest

from chat.text.catalogue import tr
from tests.support.running import call, said

READY = "y once"


def run_then_answer(model, command):
    def script(request):
        return (
            ["Done."] if said(request)[-1][0] == "tool" else [call("run_command", command=command)]
        )

    model.script = script


def answer(terminal, text):
    terminal.wait(READY)
    terminal.say(text)


def test_typing_through_the_question_never_answers_it(chat, model, tmp_path):
    run_then_answer(model, "touch ran")
    terminal = chat()
    terminal.say("go")
    while "touch ran" not in terminal.screen():
        terminal.key("y", "BSpace")
    terminal.key("y", "Enter", "Up")
    terminal.wait(READY)
    terminal.key("Enter")
    terminal.say("yes please do something else")
    terminal.wait(tr("screen.no_answer")[:20])
    assert not (tmp_path / "ran").exists()
    terminal.say("y")
    terminal.wait("Done.")
    assert (tmp_path / "ran").exists()
    assert "❯ y\n  yes please do something else\n" in terminal.screen()


def test_no_with_a_reason(chat, model, tmp_path):
    run_then_answer(model, "touch ran")
    terminal = chat()
    terminal.say("go")
    answer(terminal, "ｎ 請改用 ls")
    terminal.wait("Done.")
    assert "請改用 ls" in said(model.requests[1])[-1][1]
    assert not (tmp_path / "ran").exists()
    assert "⊘" in terminal.screen()


def test_always_covers_that_exact_command(chat, model, tmp_path):
    run_then_answer(model, "echo x >> count")
    terminal = chat()
    terminal.say("go")
    answer(terminal, "a")
    terminal.wait("tok/s")
    terminal.say("again")
    terminal.wait("tok/s", times=2)
    assert (tmp_path / "count").read_text() == "x\nx\n"
    run_then_answer(model, "echo y >> count")
    terminal.say("another")
    terminal.wait(READY)


def test_esc_withdraws_the_question_and_gives_the_draft_back(chat, model, tmp_path):
    run_then_answer(model, "touch ran")
    terminal = chat()
    terminal.type("go\rqueued\rmy draft")
    terminal.wait(READY)
    terminal.key("Escape")
    terminal.wait("stopped")
    terminal.until(lambda: "❯ queued\n  my draft\n" in terminal.screen())
    assert not (tmp_path / "ran").exists()


def test_a_command_taller_than_the_screen_is_shown_whole_with_its_control_codes(chat, model):
    lines = [f"echo line{number:03}" for number in range(80)]
    run_then_answer(model, "\n".join([*lines, "echo \x1b[8mhidden\rover"]))
    terminal = chat()
    terminal.say("go")
    terminal.wait(READY)
    shown = [line[4:] for line in terminal.history().split("\n") if line.startswith("  │ ")]
    assert shown == [*lines, "echo ␛[8mhidden␍over"]


@pytest.mark.parametrize("flags", ["", "--plain"])
def test_with_only_stdin_piped_the_terminal_is_asked(launch, model, tmp_path, flags):
    run_then_answer(model, "touch ran")
    terminal = launch(shell=f'echo y | "$0" {flags} go; echo "status $?"; sleep 60')
    terminal.say("y")
    terminal.wait(READY)
    assert not (tmp_path / "ran").exists()
    terminal.say("y")
    terminal.wait("status 0")
    assert (tmp_path / "ran").exists()


def test_with_stdout_piped_nothing_is_asked_or_copied(launch, model, tmp_path):
    run_then_answer(model, "touch ran")
    terminal = launch(shell='"$0" go > out; echo "status $?"; sleep 60')
    terminal.wait("status 0")
    assert (tmp_path / "out").read_text() == "Done.\n"
    assert (terminal.tmux("show-buffer"), (tmp_path / "ran").exists()) == ("", False)
