"""The flags for scripts, usage errors, and progress on stderr."""

import threading

import pytest
from rich.cells import cell_len

from chat.cli.parser import chat_parser, subcommand_parser
from chat.text.catalogue import use_language
from chat.text.code_blocks import main_code
from tests.support.running import in_order, said
from tests.support.server import CUT


def test_the_main_code_leaves_out_how_to_run_it():
    answer = "```sh\npip i\n```\n1. Then:\n   ```py\n   if a:\n       b\n   ```\n```py\nc\n```"
    assert main_code(answer) == "if a:\n    b\n\nc"
    assert main_code("Prose.\n\n    indented") == ""


def test_code_is_printed_whole_or_not_at_all(ollark, model):
    model.script = in_order(["Here:\n```sh\nls\n```\nEnjoy."], ["I cannot."], ["```sh\nrm -r", CUT])
    runs = [ollark("--code", "list") for _ in range(3)]
    assert [(run.returncode, run.stdout) for run in runs] == [(0, "ls\n"), (1, ""), (1, "")]
    assert "I cannot." in runs[1].stderr


def test_last_follows_up_with_its_options_and_is_never_continued(ollark, model):
    assert "no one-shot run" in ollark("--last", "hi").stderr
    ollark("-o", "top-k=3", "-o", "stop=a", "-o", "stop=b=c", "one")
    ollark("-s", "named", "other")
    ollark("--last", "-o", "seed=1", "two")
    assert [text for _, text in said(model.requests[-1])] == ["one", "Hello.", "two"]
    assert model.requests[-1]["options"] == {"top_k": 3, "stop": ["a", "b=c"], "seed": 1}
    ollark("-c", "again")
    assert said(model.requests[-1])[0] == ("user", "other")


def test_an_answer_that_does_not_fit_is_asked_for_once_more(ollark, model):
    model.script = in_order(['{"a": 1}'], ["[1]"], ["3"], ["4"])
    done = ollark("-s", "s", "--format", '{"type": "array"}', "hi")
    assert (done.returncode, done.stdout) == (0, "[1]\n")
    assert "is not of type 'array'" in said(model.requests[1])[-1][1]
    assert model.requests[1]["format"] == {"type": "array"}
    done = ollark("-s", "s", "--format", '{"type": "array"}', "more")
    assert (done.returncode, done.stdout, len(model.requests)) == (1, "4\n", 4)
    assert [text for _, text in said(model.requests[2])] == ["hi", "[1]", "more"]


@pytest.mark.parametrize("first", [["3"], [""], ["<think>", "hm"]])
def test_the_events_hold_only_the_answer_that_stands(ollark, model, first):
    model.script = in_order(first, ["[", "1]"])
    events = ollark.events("--format", '{"type": "array"}', "hi")
    deltas = [event["text"] for event in events if event["type"] == "answer_delta"]
    assert (deltas, events[-1]["answer"], events[-1]["outcome"]) == (["[1]"], "[1]", "complete")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--nope", "无法识别的参数：--nope"),
        ("-m", "需要一个值"),
        ("-c --last", "不能与 -c/--continue"),
        ("--yes=1", "不接受值"),
        ("-o seed", "格式须为"),
        ("-o sed=1", "seed"),
        ("sessions show", "缺少 ID"),
        ("sessions lst", "无效，可选"),
        ("sessions list --since soon", "格式须如"),
    ],
)
def test_wrong_usage_is_one_line_in_the_language_of_the_settings(home, capsys, words, cause):
    (home / "config.toml").write_text('lang = "zh-Hans"')
    parser = subcommand_parser("sessions") if "sessions" in words else chat_parser()
    try:
        with pytest.raises(SystemExit, match="2"):
            parser.parse_args(words.split())
    finally:
        use_language("en")
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_piped_run_shows_its_wait_and_erases_it(launch, model):
    go = threading.Event()
    model.script = lambda request: [{"thinking": "hm"}, go, "Done."]
    terminal = launch(shell='"$0" hi | cat; echo end; sleep 60')
    terminal.wait("· Thinking · ")
    go.set()
    terminal.wait("end")
    assert terminal.screen().split() == ["Done.", "end"]


@pytest.mark.parametrize("language", ["en", "zh-Hans"])
@pytest.mark.parametrize("words", [[], ["sessions", "search"]])
def test_help_fits_the_terminal_and_is_in_one_language(ollark, language, words):
    ollark.env["COLUMNS"] = "60"
    shown = ollark("--lang", language, *words, "--help").stdout
    assert max(map(cell_len, shown.split("\n"))) <= 60
    assert ("this help" in shown) == (language == "en")


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ('editing = "vim"', "emacs, vi。"),
        ('memory = "x"', "true, false, always。"),
        ('notify_after = "x"', "数字。"),
        ("typos = 1", "表。"),
    ],
)
def test_a_wrong_setting_is_explained_in_chinese(ollark, home, line, wanted):
    (home / "config.toml").write_text(line)
    assert ollark("--lang", "zh-Hans", "hi").stderr.endswith(f"可用的值：{wanted}\n")
