"""The Rich renderables, drawn in process."""

import asyncio
import random

import pytest
from rich.panel import Panel

from chat.core.events import AnswerDelta, TurnEnded, TurnStarted
from chat.input.answers import decision_hint
from chat.repl.screen import Choice, among
from chat.terminal.cells import width
from chat.terminal.chat_view import ChatView
from chat.terminal.console import draw
from chat.terminal.parts import AnswerPanel, Header, UserMessage, Verbatim, footer
from chat.terminal.questions import Picker
from chat.terminal.theme import QUIET
from chat.terminal.viewer import Viewer
from chat.terminal.widgets import Items, menu, name_table, note, progress
from chat.terminal.writer import STYLE_CODE
from chat.text.catalogue import tr, translate
from sessions.messages import Message
from tests.bench.workloads import SHAPES, reply
from tests.chat.terminal.markdown.support import bare
from tools.results import Permission, Phrase

MARKUP = "[/INST] [b]a[/b] :smile: \x1b[2J"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("columns", [24, 59, 119])
def test_a_streamed_answer_prints_the_lines_of_the_finished_panel(shape, columns):
    rng, pieces = random.Random(columns), reply(shape, 400, seed=columns)
    view, printed = ChatView(lambda: "qwen3:4b", hide_reasoning=False), []
    view.handle(TurnStarted("", "", "go"), echo=False)
    for piece in pieces:
        view.handle(AnswerDelta(piece))
        if rng.random() < 0.3:
            printed += view.frame(columns, 20)[0]
    assert len(printed) > 3
    end = TurnEnded("complete", "".join(pieces), tokens=400)
    view.handle(end)
    view.end_turn(None)
    final, live = view.frame(columns, 20)
    panel = AnswerPanel("qwen3:4b", end.answer, footer(end))
    assert isinstance(panel, Panel)
    assert (printed + final, live) == (draw(panel, columns), [])
    assert view.next_change() is None  # no timer repaints an idle screen


def test_the_panel_has_no_sides_and_leaves_code_as_it_is():
    code = "\tx = [" + "1, " * 20 + "]  "
    assert bare(draw(AnswerPanel("m", f"Hi\n```\n{code}\n```", ["9 tokens", "copied"]), 30)) == [
        "── m ─────────────────────────",
        *("Hi", "╭─", code, "╰─"),
        "────────── 9 tokens · copied ─",
    ]


@pytest.mark.parametrize(
    "renderable",
    [
        AnswerPanel(MARKUP),
        AnswerPanel("m", f"| a |\n|-|\n| {MARKUP} |"),
        Header("✓", QUIET, MARKUP, is_open=False),
        UserMessage(TurnStarted("", "", MARKUP)),
        Verbatim(MARKUP, QUIET),
        note(MARKUP, "error"),
        name_table([(MARKUP, "")], 80),
        menu([(MARKUP, "")], 0, 80),
        progress(MARKUP, 1, 2, "1 MB", 80),
    ],
)
def test_outside_text_is_never_markup_and_no_line_is_padded(renderable):
    lines = bare(draw(renderable, 80))
    assert "[/INST] [b]a[/b] :smile: ␛[2J" in "".join(lines)
    assert lines == [line.rstrip() for line in lines]


@pytest.mark.parametrize("columns", [11, 30, 80])
def test_a_table_of_names_loses_nothing(columns):
    lines = bare(
        draw(name_table([("abcdefghij" * 4, "很长的说明，" * 9), ("k", "")], columns), columns)
    )
    assert max(map(width, lines)) <= columns
    assert sorted("".join("".join(lines).split())) == sorted(
        "abcdefghij" * 4 + "很长的说明，" * 9 + "k"
    )


@pytest.mark.parametrize("columns", [20, 58, 59, 100])
def test_the_bar_fits_one_line(columns):
    [line] = bare(draw(progress("正在下载" + "模型" * 60, 17, 34, "3.4 GB", columns), columns))
    assert width(line) <= columns
    assert line.endswith(" ━━━━━━━━━━──────────" * (columns > 58) + " 50% · 3.4 GB")


def test_the_viewer_reaches_opens_and_scrolls_through_every_turn():
    messages = []
    for n in range(30):
        answer = "\n".join([f"answer {n}"] * (n % 4 * 9 + 1))
        messages += Message("user", f"ask {n}"), Message("assistant", answer, thinking=f"idea {n}.")
    viewer = Viewer(messages, 40, 12)

    def press(*keys):
        for key in keys:
            viewer.press(key)
        lines = bare(viewer.draw(40, 12))
        assert len(lines) == 12
        return "\n".join(lines)

    assert "answer 29" in press()
    assert press("g").startswith("❯ ask 0\n")
    for n in range(30):
        assert f"idea {n}." in press("n", "o")
    for n in reversed(range(29)):
        assert f"idea {n}." in press("p")
        assert f"idea {n}." not in press("o")
    seen = press("g", "a") + "".join(press(" ") for _ in range(70))
    assert all(f"idea {n}." in seen for n in range(30))
    assert press("j") == press("G")


def plain(renderable, columns=59):
    return [STYLE_CODE.sub("", row) for row in draw(renderable, columns)]


def test_a_menu_cuts_no_label_that_fits():
    name = "hf.co/someone/Mistral-Small-3.2-24B-GGUF:Q4_K_M"
    assert plain(menu([("a", "in use"), (name, "")], 0, 59))[1] == f"  {name}"


def test_answers_break_between_one_another():
    always = Phrase("web.always")
    hint = decision_hint(Permission(always, "", always=always, can_save=True, prefix="git add"))
    assert plain(Items(hint), 57) == [
        "y once · a always (any web search)",
        "s always, saved for this folder",
        "p the same for “git add …”",
        "n no (add a reason if you like) · then Enter",
    ]


def test_a_cut_row_keeps_the_exit_status_beside_what_was_hidden():
    sentence = tr("sandbox.ran_without", command="make " * 30, status=2, names=".env")
    assert plain(Header("✗", QUIET, sentence, False))[0].endswith("exit 2 (hidden: .env) ▸")


@pytest.mark.parametrize("language", ["en", "zh-Hans", "zh-Hant"])
def test_the_viewers_keys_fit_sixty_columns(language):
    assert width(translate(language, "screen.viewer_keys", {"turn": 99, "turns": 99})) < 60


def test_the_viewer_counts_the_last_turn_in_view():
    turns = [Message(role, "text") for _ in range(9) for role in ("user", "assistant")]
    assert "9/9" in Viewer(turns, 59, 24).draw(59, 24)[-1]


def test_a_long_name_stays_on_the_line_of_its_mark():
    name = "· files_list_directory_with_sizes"
    assert plain(name_table([(name, "167 tokens · files · switched off")], 59))[0].startswith(name)


def test_a_choice_entered_during_the_search_survives_the_emptied_prompt():
    async def choose():
        picker = Picker("?", among([Choice(name, name) for name in ("one", "two")]), lambda: None)
        picker.submit("tw")
        picker.below("", 60, 10)
        return await picker.answer

    assert asyncio.run(choose()) == "two"


def test_the_footer_tells_a_failure_from_a_cut():
    outcomes = ("complete", "cut_off", "failed", "cancelled")
    words = ["".join(footer(TurnEnded(outcome, "Half"))) for outcome in outcomes]
    assert words == ["", "cut off", "failed", "stopped"]
