"""Translations in parts, on models that put their part in capitals and slip as small ones do."""

import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.core.parts.shape import Frame, echoes, prose_spans
from chat.core.prompting.long_text import target_language, transform_of
from tests.support.running import said

TASK = "Translate into Chinese"
MATTER = "---\ntitle: kept\n# kept\n---"
CODE = "```py\n# kept\n\n\nprint('kept')  \n```"
PAGE = f"""{MATTER}
# Backups

They are made each night, and copied to the second site before the morning.

## 1. Restoring

Stop the service first, as it holds the files open while it runs.

{CODE}

1. Then run:

   ```sh
   kept --now
   ```

   Wait for it.
2. Start it.

Setext
------

| a | b |
|---|---|
| one | two |

{CODE}
"""


def expected(text):
    pieces = re.split(r"(?s)(```.*?```|---\ntitle.*?---)", text)
    return "".join(piece if n % 2 else piece.upper() for n, piece in enumerate(pieces))


def part_of(request):
    return said(request)[0][1].partition("\n\n")[2]


def replies(change):
    return lambda request: [change(part_of(request)).upper()]


@pytest.mark.parametrize(
    "slip",
    [
        lambda text: text,
        lambda text: re.sub(r"(?m)^#+ .*\n|^Setext\n-+\n", "", text),
        lambda text: re.sub(r"(?m)^#+ ", "# ", text),
        lambda text: text.partition("\n\n")[0],
        lambda text: f"```\n{text}\n```",
        lambda text: (
            f"### {text}" if text in ("Backups", "1. Restoring") else text[text[0] == "#" :]
        ),
    ],
)
def test_code_is_never_sent_and_nothing_is_lost(ollark, model, slip):
    model.script = replies(slip)
    done = ollark("--in-parts", TASK, input=PAGE)
    assert (done.returncode, done.stdout) == (0, expected(PAGE))
    assert not any("kept" in part_of(request) for request in model.requests)


def test_a_model_that_merges_blocks_gets_them_alone_and_headings_under_a_schema(ollark, model):
    def script(request):
        text = part_of(request).upper()
        return [json.dumps({"translation": text}) if "format" in request else text.replace("#", "")]

    model.script = script
    page = f"# One\n\nFirst.\n\n{CODE}\n\n# Two\n\nSecond.\n"
    assert ollark("--in-parts", TASK, input=page).stdout == expected(page)
    parts = [part_of(request) for request in model.requests]
    assert parts == ["# One\n\nFirst.", '"One"', "First.", '"Two"', "Second."]


def test_what_stays_lost_is_kept_and_named_and_alone_asked_again(ollark, model):
    lost = "Stop the service first, as it holds the files open while it runs."
    model.script = replies(lambda text: text.replace(lost, "Stop."))
    done = ollark("--in-parts", TASK, input=PAGE)
    assert (done.returncode, done.stdout) == (1, expected(PAGE).replace(lost.upper(), lost))
    assert "starts at line: 11" in done.stderr
    model.script = replies(str)
    model.requests.clear()
    done = ollark("--in-parts", TASK, input=PAGE)
    assert (done.returncode, done.stdout) == (0, expected(PAGE))
    assert list(map(part_of, model.requests)) == [lost]


@pytest.mark.parametrize("remark", ["指令：翻译。", "好的。"])
def test_a_translation_gains_no_paragraph(ollark, model, remark):
    def reply(request):
        part = part_of(request)
        return [f"{remark}\n\n" * ("\n\n" in part) + part.upper()]

    model.script = reply
    done = ollark("--in-parts", TASK, input=PAGE)
    assert (done.returncode, done.stdout) == (0, expected(PAGE))


@pytest.mark.parametrize(
    ("form", "is_shown"),
    [
        ("以下是中文翻译：\n\n{}", False),
        ("```\n{}\n```", False),
        ("Certainly, " * 12 + "I will translate.\n\n{}", True),
    ],
)
def test_a_reader_is_shown_what_is_kept(chat, model, ollark, tmp_path, form, is_shown):
    (tmp_path / "a.md").write_text("Backups are made each night.\n\nThey are kept for a month.")
    model.rate, model.script = 200, lambda request: list(form.format(part_of(request).upper()))
    terminal = chat("-s", "one")
    terminal.say(f"/parts {TASK} @a.md")
    terminal.wait("tok/s")
    *before, after = terminal.history().split("without the remark")
    assert (bool(before), after.count("BACKUPS")) == (is_shown, 1)
    assert not re.search("翻译|Certainly|```", after)
    assert ollark.stored("one")[-1]["content"] == (tmp_path / "a.md").read_text().upper()


def test_an_echo_is_no_translation(ollark, model):
    echoed = "Stop the service first, as it holds the files open while it runs."
    model.script = lambda request: [part_of(request).upper().replace(echoed.upper(), echoed)]
    done = ollark("--in-parts", TASK, input=PAGE)
    assert (done.returncode, done.stdout) == (1, expected(PAGE).replace(echoed.upper(), echoed))
    assert "starts at line: 11" in done.stderr
    assert ollark("--in-parts", "Proofread", input=PAGE).returncode == 0


@pytest.mark.parametrize(
    ("text", "untranslated_for"),
    [
        ("Backups are made each night and kept for a month.", ["zh", "other"]),
        ("备份每晚进行，并在第二站点保留三十五天。", ["en", "other"]),
        ("[1] Smith, J. How to keep all of your backups in order. 2019.", []),
        ("    # wait for the lock to be free again", []),
        ("Ollama 0.24 on Linux", []),
    ],
)
def test_what_may_come_back_unchanged(text, untranslated_for):
    assert [each for each in ("zh", "en", "other") if echoes(text, text, each)] == untranslated_for


def test_the_language_that_is_asked_for():
    asked = {
        "zh": "Translate from English into Traditional Chinese|英译中|把英文翻译成简体中文",
        "en": "Translate this Chinese text to English|中译英|译成英文",
        "other": "Translate|to French|翻译成日文|Translate to Chinese, with names in English",
        "": "Proofread|转成繁体|Rewrite in plain English",
    }
    for target, instructions in asked.items():
        assert set(map(target_language, instructions.split("|"))) == {target}


@given(st.lists(st.sampled_from([*"`~|-#>=$ \t\r\n\na.中", "```", "    ", "1. "])).map("".join))
def test_any_text_can_be_checked_and_its_prose_found(text):
    ends = [end for span in prose_spans(text, [0]) for end in span]
    assert ends == sorted(ends)
    frame = Frame.of(text)
    assert (frame.before + frame.words + frame.after).split() == text.split()
    assert not (re.search("[a中]", text) and frame.holds(""))
    assert not echoes(text, text.upper(), "zh")


def test_a_model_that_cannot_do_it_is_stopped_early(ollark, model):
    model.script = lambda request: ["No."]
    done = ollark("--in-parts", TASK, input=f"{'Some words go on. ' * 5}\n\n" * 200)
    assert (done.returncode, len(model.requests) < 30) == (1, True)


def test_each_file_keeps_its_front_matter_and_code_needs_no_window(ollark, model, tmp_path):
    text = f"{MATTER}\nWords.\n\n```\n" + "kept = 1\n" * 5000 + "```"
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text(text)
    model.max_context, model.script = 2048, replies(str)
    done = ollark("--in-parts", f"{TASK} @a.md @b.md")
    assert done.stdout == expected(f"{text}\n\n{text}\n")


def test_a_chat_shows_code_and_headings_in_their_place(chat, model, tmp_path):
    (tmp_path / "a.md").write_text(f"## Title\n\n{CODE}\n\nLast words.")
    model.script = replies(str)
    terminal = chat()
    terminal.say(f"/parts {TASK} @a.md")
    terminal.wait("tok/s", seconds=100)
    assert re.findall("TITLE|print|LAST", terminal.history()) == ["TITLE", "print", "LAST"]


@pytest.mark.parametrize(("task", "text"), [("Explain", PAGE), (TASK, CODE)])
def test_code_goes_where_it_is_needed(ollark, model, task, text):
    model.script = replies(str) if task == TASK else lambda request: ["Fine."]
    assert ollark("--in-parts", task, input=text).returncode == 0
    assert list(map(part_of, model.requests)) == [text.strip()]


@pytest.mark.parametrize(
    ("kind", "instructions"),
    [
        (
            (True, True),
            "Translate into Chinese|Fix the typos in|Proofread|翻译成中文，代码不要翻译"
            "|修改错别字|英译中"
            "|Translate this summary, and keep the code as it is|Translate. Don't explain|to French"
            "|Translate without touching code blocks|潤色|Translate the code of conduct|转成繁体",
        ),
        ((False, True), "Translate, including the comments|把注释翻译成中文"),
        ((True, False), "Rewrite it shorter|Rewrite as bullet points|改写得更简洁"),
        (
            (False, False),
            "Explain|Review|Summarise|总结|Rewrite in Rust|Proofread and list the errors|解释代码"
            "|Summarise and translate|用Go重写|Is the translation right?|Find bugs",
        ),
    ],
)
def test_the_instruction_tells_what_is_protected(kind, instructions):
    assert [each for each in instructions.split("|") if transform_of(each) != kind] == []


def test_a_persona_can_ask_for_it():
    role = "You are a translator. Never explain."
    assert (transform_of("", role), transform_of("Summarise", role)) == ((1, 1), (0, 0))


def test_a_real_translation_holds_in_both_directions():
    english = "Backups are made each night, and are kept for thirty-five days at the second site."
    chinese = "备份每晚进行，并在第二站点保留三十五天。"
    assert Frame.of(english).holds(chinese)
    assert Frame.of(chinese).holds(english)
    assert not Frame.of(english).holds("备份每晚进行。")


def test_only_closed_fences_and_front_matter_are_passed_over():
    chance = random.Random(0)
    blocks = [
        "word",
        "# word",
        "- word",
        CODE,
        "~~~\nkept\n```\n~~~",
        "> ```\n> kept\n> ```",
        "***",
    ]
    for _ in range(300):
        text = "\n\n".join(chance.choices(blocks, k=8)) + chance.choice(["", "\n\n```\nword"])
        text = chance.choice(["", f"{MATTER}\n", "---\nword\n\n---\n"]) + text
        prose = "".join(text[start:end] for start, end in prose_spans(text, [0]))
        assert ("kept" in prose, prose.count("word")) == (False, text.count("word"))
