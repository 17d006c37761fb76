import pytest

from chat.cli.shell import command_in
from tests.support.running import in_order, said


@pytest.mark.parametrize(
    ("answer", "command"),
    [
        ("```bash\nfind . -size +100M\n```\nThis finds them.", "find . -size +100M"),
        ("Try:\n```\n$ du -sh .\n```", "du -sh ."),
        ("du -sh .", "du -sh ."),
        ("`ls -a`", "ls -a"),
        ("Use `ls -a` for that.", "ls -a"),
        ("可以用 `ls -a`。", "ls -a"),
        ("echo `date` > now", "echo `date` > now"),
        ("I cannot do that.", None),
        ("```sh\nrm -r build/", None),
        ("", None),
    ],
)
def test_the_command_is_found_in_the_answer(answer, command):
    assert command_in(answer) == command


def test_in_a_pipe_it_prints_the_command_and_runs_nothing(ollark, model, tmp_path):
    model.script = in_order(["```sh\ntouch made\n```"])
    ollark.env["SHELL"] = "/bin/sh"
    ran = ollark("--shell", "make a file")
    assert (ran.stdout, ran.returncode, list(tmp_path.iterdir())) == ("touch made\n", 0, [])
    [request] = model.requests
    assert "one sh command" in request["messages"][0]["content"]
    assert not request.get("tools")
    for flags in ([], ["--yes", "x"], ["--json", "x"]):
        assert ollark("--shell", *flags).returncode == 2


def test_an_answer_without_a_command_fails(ollark, model):
    model.script = in_order(["I cannot do that."])
    ran = ollark("--shell", "fly")
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "I cannot do that." in ran.stderr


def test_it_is_explained_edited_and_run(launch, model, tmp_path):
    model.script = in_order(["```sh\ntouch made\n```"], ["It makes a file."])
    terminal = launch(shell='"$0" --shell "make a file"; echo "status $?"; sleep 600')
    terminal.wait("r run")
    terminal.say("x")
    terminal.wait("It makes a file.")
    assert "touch made" in said(model.requests[-1])[-1][1]
    terminal.wait("r run", 2)
    terminal.say("e")
    terminal.wait("$ touch made")
    terminal.say("2; exit 7")
    terminal.wait("r run", 3)
    assert list(tmp_path.iterdir()) == []
    terminal.say("r")
    terminal.wait("status 7")
    assert [path.name for path in tmp_path.iterdir()] == ["made2"]
