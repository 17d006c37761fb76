"""`ollark sessions`, run as a command: in a pipe, and on a terminal."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.cells import cell_len

from chat.input.answers import YES
from tests.sessions.samples import chat, every_kind

COMMAND = [sys.executable, "-Pc", "from chat.cli.main import main; exit(main())", "sessions"]
HOSTILE = "clear \x1b[2J title \x1b]0;x\x07\tend"


@pytest.fixture(autouse=True)
def sessions(store):
    session = store.new("/project", name="work")
    session.system, session.settings = "Be brief.", {"model": "qwen3:4b"}
    for message in every_kind():
        session.append(message)
    session.close()
    chat(store.new("/", name="hostile"), HOSTILE).close()
    chat(store.new("/", name="長標題"), "很長的標題" * 30 + " 系統 " + "尾" * 99).close()


def piped(*arguments):
    done = subprocess.run([*COMMAND, *arguments], input="", capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout, done.stderr


def on_terminal(*arguments, typed="", columns=80):
    """What reaches the terminal, less bold and faint."""
    ours, theirs = pytest.importorskip("pty").openpty()
    os.write(ours, typed.encode())
    environment = os.environ | {"COLUMNS": str(columns), "TERM": "xterm"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    output = b""
    with subprocess.Popen([*COMMAND, *arguments], env=environment, **streams):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return re.sub("\x1b\\[[012]m", "", output.decode()).replace("\r\n", "\n")


def test_a_piped_list_is_one_tabbed_row_for_each_session():
    status, output, errors = piped("list")
    rows = [line.split("\t") for line in output.splitlines()]
    assert (status, errors, [len(row) for row in rows]) == (0, "", [5, 5, 5])
    assert (rows[2][0], *rows[2][2:]) == ("work", "6", "qwen3:4b", "檢查系統狀態")
    assert piped("list", "-n", "1")[1].count("\n") == 1
    assert piped("list", "-n", "0")[0] == 2


@pytest.mark.parametrize("columns", [40, 80])
def test_on_a_terminal_rows_line_up_and_fit(columns):
    widths = {cell_len(row) for row in on_terminal(columns=columns).splitlines()}
    assert widths == {columns - 1}
    lines = on_terminal("search", "系統", columns=columns).splitlines()
    assert ["系統" in excerpt for excerpt in lines[1::2]] == [True, True]
    assert max(map(cell_len, lines)) < columns


@pytest.mark.parametrize("command", ["list", "show hostile", "search clear", "export hostile"])
def test_control_codes_are_shown_and_never_obeyed(command):
    output = on_terminal(*command.split())
    assert "␛" in output
    assert not {"\x1b", "\x07"} & set(output)


def test_show_gives_the_system_prompt_first_then_everything():
    status, output, _ = piped("show", "wo")
    parts = ("Be brief.", "檢察目統狀態", "Then run it.", "rm -r build", "[denied]", "[cut off]")
    places = [output.index(part) for part in parts]
    assert (status, places) == (0, sorted(places))
    status, output, errors = piped("show", "nope")
    assert (bool(status), output, errors.count("\n")) == (True, "", 1)


def test_search_shows_the_match_and_fails_without_one():
    status, output, _ = piped("search", "no", "ROOM")
    assert (status, output.split("\t")[::5]) == (0, ["work", "No room.\n"])
    assert piped("search", "--", "-x") == (1, "", "No session holds “-x”.\n")


def test_export_is_exact_in_a_pipe_and_in_a_file(tmp_path):
    assert HOSTILE in piped("export", "hostile")[1]
    output = piped("export", "work", "--format", "json")[1]
    assert piped("export", "work", "--output", str(tmp_path / "a.json"))[:2] == (0, "")
    assert json.loads(output) == json.loads((tmp_path / "a.json").read_bytes())


def test_delete_asks_on_a_terminal(store):
    assert "“檢查系統狀態” (6 messages)" in on_terminal("delete", "wo", typed="\n")
    assert len(store.recent(9)) == 3
    assert "Deleted work." in on_terminal("delete", "wo", typed="Y\n")
    assert "?" not in on_terminal("delete", "ho", "--yes")
    assert len(store.recent(9)) == 1


def test_with_nobody_to_ask_delete_wants_the_whole_id(store):
    assert "whole id" in piped("delete", "wo")[2]
    assert piped("delete", "work") == (0, "", "Deleted work.\n")
    assert len(store.recent(9)) == 2


@pytest.mark.parametrize("yes", [*YES, " ＹＥＳ "])
def test_delete_takes_every_yes(yes):
    assert "Deleted work." in on_terminal("delete", "wo", typed=f"{yes}\n")


@pytest.mark.parametrize("columns", [20, 80])
def test_a_long_id_is_never_cut(store, columns):
    chat(store.new("/", name="long-name-" * 6), "hi").close()
    assert "long-name-" * 6 + "  hi" in on_terminal("list", columns=columns)
