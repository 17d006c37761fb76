"""`commands/NAME.md`, and `/compare`."""

import pytest

from chat.input.draft import Draft
from chat.repl.commands.templates import expand
from chat.text.catalogue import Problem
from tests.support.running import call, in_order, said
from tests.support.screen import ask, draft, questions
from tests.support.server import MODEL
from tools.files.text_files import Unreadable


@pytest.fixture
def commands(home):
    folder = home / "commands"
    folder.mkdir()
    (folder / "Say-twice.md").write_text("$ARGUMENTS, and $ARGUMENTS!\n")
    (folder / "翻译.md").write_text("译成英文", "utf-16")
    (folder / "help.md").write_text("Never sent")
    return folder


def test_arguments_are_filled_in_once_and_pastes_stay_pastes(commands):
    typed = Draft.of([("/say-twice ", False), ("@a $ARGUMENTS", True)])
    assert expand(typed, commands, ()) == Draft(
        "@a $ARGUMENTS, and @a $ARGUMENTS!", ((0, 13), (19, 32))
    )
    assert expand(Draft("／翻译 你好"), commands, ()) == Draft("译成英文\n\n你好")
    for other in (Draft("/翻译/a"), Draft("/help"), Draft.of([("/翻译 a\nb", True)])):
        assert expand(other, commands, {"help"}) is None


def test_a_file_and_what_it_expands_to_have_limits(commands):
    (commands / "many.md").write_text("$ARGUMENTS" * 10**5)
    with pytest.raises(Problem, match="16,000,000"):
        expand(Draft("/many " + "x" * 10**6), commands, ())
    (commands / "many.md").write_text("x" * (2**20 + 1))
    with pytest.raises(Unreadable, match="1 MB"):
        expand(Draft("/many"), commands, ())


def test_they_are_listed_completed_and_sent(chat, ollark, model, commands):
    terminal = chat()
    ask(terminal, "/help")
    terminal.wait("/翻译")
    terminal.type("/say-")
    terminal.key("Tab")
    terminal.until(lambda: draft(terminal) == "/say-twice")
    ask(terminal, " hi")
    ollark("/翻译", input="你好")
    assert questions(model) == ["hi, and hi!", '译成英文\n\n<file name="stdin">\n你好\n</file>']


@pytest.mark.parametrize(("answer", "kept"), [("y", "other:7b"), ("n", MODEL)])
def test_compare_keeps_either_answer_and_the_model(chat, model, store, answer, kept):
    model.models.append("other:7b")
    model.script = lambda request: [f"By {request['model']}."]
    terminal = chat("-m", MODEL)
    ask(terminal, "one")
    terminal.say("/compare other:7b")
    terminal.wait("Keep this answer of other:7b")
    terminal.until(lambda: "›" in terminal.screen())
    terminal.say(answer)
    terminal.wait_gone("›")
    terminal.say("two")
    terminal.until(lambda: len(model.requests) == 3)
    assert [request["model"] for request in model.requests] == [MODEL, "other:7b", MODEL]
    assert said(model.requests[1]) == [("user", "one")]
    assert [text for _, text in said(model.requests[2])] == ["one", f"By {kept}.", "two"]


def test_compare_reads_again_and_changes_nothing(chat, model, tmp_path):
    calls = [
        call("append_file", path="a.txt", text="x\n"),
        call("run_command", command="echo y >> a.txt"),
        call("read_file", path="a.txt"),
    ]
    (tmp_path / "a.txt").write_text("")
    model.models.append("other:7b")
    model.script = in_order(calls, ["First."], calls, ["Second."], calls[:1], ["Third."])
    terminal = chat("-m", MODEL, "--yes")
    ask(terminal, "Do it")
    terminal.say("/compare other:7b")
    terminal.wait("Keep this answer")
    assert (tmp_path / "a.txt").read_text() == "x\ny\n"
    results = [text for role, text in said(model.requests[-1]) if role == "tool"]
    assert [text.startswith("Not run") for text in results] == [True, True, False]
    terminal.until(lambda: "›" in terminal.screen())
    terminal.say("n")
    terminal.wait_gone("›")
    terminal.say("Again")
    terminal.wait("Third.")
    assert (tmp_path / "a.txt").read_text() == "x\ny\nx\n"
