"""`/revert`, in a real chat."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.running import call, said
from tests.support.screen import ask

EARLIER, OVERWRITE = "not from the last turn: ", "anyway, over the newer work?"


@pytest.fixture
def start(chat, model):
    """To a message such as `a=1 b=2`, the model writes those files."""

    def script(request):
        role, text = said(request)[-1]
        pairs = [word.split("=") for word in text.split() if role == "user" and "=" in word]
        return [call("write_file", path=name, content=data) for name, data in pairs] or ["Done."]

    model.script = script
    return lambda *arguments: chat("--yes", *arguments, size=(200, 50))


@pytest.fixture
def files(tmp_path):
    return lambda: {path.name: path.read_text() for path in tmp_path.iterdir()}


def answer(terminal, question, reply, command="/revert"):
    terminal.say(command)
    terminal.until(lambda: question in terminal.screen() and "y yes" in terminal.screen())
    terminal.say(reply)
    terminal.wait_gone("y yes")


def test_it_works_in_a_later_run(start, ollark, files):
    ollark("--yes", "-s", "s", "a=1")
    ollark("--yes", "-s", "s", "a=2 b=2 a=3")
    terminal = start("-s", "s")
    ask(terminal, "/revert")
    terminal.wait("Removed b, which was new")
    assert files() == {"a": "1"}


@pytest.mark.parametrize("commands", [["/undo"], ["/retry"], ["/fork"], ["/undo", "/fork"]])
def test_it_takes_the_latest_edits_on_any_branch(start, files, commands):
    terminal = start()
    for text in ("a=1", "b=1", *commands):
        ask(terminal, text)
    if commands == ["/retry"]:  # the second try changed nothing, as b was there
        answer(terminal, f"{EARLIER}b.", "y")
    else:
        ask(terminal, "/revert")
    terminal.wait("Removed b")
    assert files() == {"a": "1"}


def test_it_asks_before_reaching_past_the_last_turn(start, files):
    terminal = start()
    for text in ("a=1 b=1", "c=1", "hello"):
        ask(terminal, text)
    answer(terminal, f"{EARLIER}c.", "n")
    answer(terminal, f"{EARLIER}b.", "y", "/revert b")
    terminal.wait("Removed b")
    assert files() == {"a": "1", "c": "1"}
    ask(terminal, "/revert b")
    terminal.wait("no edits of b")


def test_a_refused_file_stays_restorable_and_newer_work_is_kept(start, files, tmp_path):
    terminal = start()
    for text in ("a=1", "a=2 b=2"):
        ask(terminal, text)
    (tmp_path / "a").write_text("mine")
    answer(terminal, OVERWRITE, "n")
    assert files() == {"a": "mine"}
    answer(terminal, OVERWRITE, "y")
    terminal.wait("Restored a")
    assert files() == {"a": "1"}
    answer(terminal, f"{EARLIER}a.", "y")
    terminal.wait("Restored a", 2)
    assert files() == {"a": "mine"}


def test_copies_and_marks_of_format_1_are_kept(start, files, tmp_path, path):
    """Written by the first release in /tmp/project: `a=1`, `a=2 b=2`, `c=3`, then `/revert`."""
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1-edits.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as connection, connection:
        move = "UPDATE messages SET extras = replace(extras, '/tmp/project', ?)"
        connection.execute(move, [str(tmp_path)])
    for name in "ab":
        (tmp_path / name).write_text("2")
    terminal = start("-r", "old")
    answer(terminal, f"{EARLIER}a, b.", "y")
    terminal.wait("Removed b")
    assert files() == {"a": "1"}
    answer(terminal, f"{EARLIER}a.", "y")
    terminal.wait("Removed a")
    ask(terminal, "/revert")
    terminal.wait("no file edits")
