import json
import random
from collections import Counter
from itertools import pairwise

import pytest

from chat.core.events import AnswerDelta
from chat.core.parsing.reply_parser import ReplyParser
from tests.chat.core.parsing.test_reply_parser import (
    CALL,
    FRAGMENTS,
    LIST,
    READ,
    TOOLS,
    merged,
    parse,
)

# Each is a call of read_file, with its path as JSON ($J), as Python ($P) or raw ($R).
MARKED = [
    '<tool_call>\n{"name": "read_file", "arguments": {"path": $J}}\n</tool_call>',
    '<|tool_call|>[{"name": "functions.read_file", "arguments": {"path": $J}}]',
    '<|START_ACTION|>[{"tool_call_id":"0","tool_name":"read_file","parameters":{"path":$J}}]',
    "<function=read_file>\n<parameter=path>\n$R\n</parameter>\n</function>\n</tool_call>",
    '[TOOL_CALLS]read_file[ARGS]{"path":$J}',
    '[TOOL_CALLS]read_file[CALL_ID]a1B2c3D4e[ARGS]{"path":$J}',
    '<|tool_call>call:read_file{path:<|"|>$R<|"|>}<tool_call|>',
    "<start_function_call>call:read_file{path:<escape>$R<escape>}<end_function_call>",
    "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>$R</arg_value></tool_call>",
    "<|python_tag|>[read_file(path=$P)]",
    "<|tool_call_start|>[read_file(path=$P)]<|tool_call_end|>",
    '<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path":$J}<|call|>',
    '<|start|>assistant to=functions.read_file<|channel|>commentary json<|message|>{"path":$J}',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n"
    '```json\n{"path":$J}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    '<｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path":$J}<｜tool▁call▁end｜>',
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read_file">\n<｜DSML｜parameter name="path" '
    'string="true">$R</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>',
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0"
    '<|tool_call_argument_begin|>{"path":$J}<|tool_call_end|><|tool_calls_section_end|>',
    '<minimax:tool_call><invoke name="read_file"><parameter name="path">$R</parameter></invoke>',
]
FORMS = [
    *MARKED,
    '{"name": "read_file", "arguments": {"path": $J}}',
    "{'name': 'read_file', 'arguments': {'path': $P,},}",
    '{name: "read_file", arguments: {path: $J}}',
    "[read_file(path=$P)]",
    "```tool_code\nprint(default_api.read_file(path=$P))\n```",
]
AWKWARD = [
    *"\"'\\{}[](),:<>` \n\t",
    *("中文", "😀", "True", "\\n", "```", "</think>Hi", "[/THINK]", "<|end|>", "// x", CALL),
    *("</tool_call>x", "</parameter>x", "</arg_value>x", "<tool_call>"),
]


def written(form, path="a.txt"):
    return form.replace("$J", json.dumps(path)).replace("$P", repr(path)).replace("$R", path)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_runs_alone_twice_and_among_sentences(form):
    call = written(form)
    assert parse(call) == [READ]
    assert parse(f"{call}\n{call}") == [READ, READ]
    assert parse(f"Let me open it.\n\n{call}") == [("answer", "Let me open it.\n\n"), READ]
    assert parse(f"{call}\n\nOne moment.") == [("answer", "One moment."), READ]
    assert parse(f"我看看。\n{call}\n请稍等。") == [("answer", "我看看。\n请稍等。"), READ]


@pytest.mark.parametrize("form", FORMS)
def test_awkward_values_arrive_unchanged(form):
    chance = random.Random(form)
    for _ in range(25):
        path = "".join(chance.choices(AWKWARD, k=chance.randrange(7)))
        assert parse(written(form, path)) == [("read_file", {"path": path})]


@pytest.mark.parametrize("form", FORMS)
def test_a_call_cut_anywhere_is_whole_or_is_shown(form):
    path = 'a "b"} c\')]'
    call = written(form, path)
    for end in range(1, len(call)):
        parser = ReplyParser(TOOLS)
        parts = merged(parser.feed(call[:end]) + parser.finish())
        assert parts == [("answer", call[:end])] or parts[-1] == ("read_file", {"path": path})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "frame",
    [
        "It is written so:\n\n````\n%s\n````\n\nThe server reads it.",
        "Here is one.\n```xml\n%s\n```\nThat is all.",
        "For example:\n%s",
        "例如：\n%s",
    ],
)
def test_an_example_stays_text(form, frame):
    assert parse(frame % written(form)) == [("answer", frame % written(form))]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (CALL[:-1], [READ]),
        (CALL + "}", [READ]),
        (written(MARKED[3].replace("\n", "\r\n")), [READ]),
        ('<tool_call>{"name":"x","id":7,"type":"dir"}', [("x", {"id": 7, "type": "dir"})]),
        (f"<tool_call>{CALL[:-1]}\n</tool_call>", [READ]),
        ('[TOOL_CALLS]read_file[ARGS]{"path":"a.txt"', [READ]),
        ('{"type": "read_file", "arguments": {"path": "a.txt"}}', [READ]),
        ('[read_file(path="a.txt"), list_tasks()]', [READ, LIST]),
        ("<tool_call>list_tasks</tool_call>", [LIST]),
        ("[read_file(a=true, b=(1, None))]", [("read_file", {"a": True, "b": [1, None]})]),
        (
            r"<function=read_file>{'a': True, 'b': '\d+\.py None'}",
            [("read_file", {"a": True, "b": r"\d+\.py None"})],
        ),
        (f"That would fail.\n<tool_call>{CALL}", [("answer", "That would fail.\n"), READ]),
        (f"I'll read it: {CALL}", [("answer", "I'll read it: "), READ]),
        (f"Let me look.\n```json\n{CALL}\n```", [("answer", "Let me look.\n"), READ]),
        (f"<tool_call>{CALL}</tool_call>\n```py\nx\n```", [("answer", "```py\nx\n```"), READ]),
    ],
)
def test_near_misses(text, calls):
    assert parse(text) == calls


@pytest.mark.parametrize(
    "text",
    [
        CALL[:-2],
        '[TOOL_CALLS]read_file[ARGS]{"path":"a.txt","limit":1',
        '[TOOL_CALLS]read_file[ARGS]{"path":"print("}")"}',
        r'<function=read_file>{"path":"C:\Users\new"}',
        "<function=read_file>\n<parameter=a>\n1\n<parameter=b>\n2\n</parameter>\n</function>",
        '[read_file(path=open("x").read())]',
        '[read_file("a.txt")]',
        "[read_file](https://example.com)",
        f"Write `<tool_call>{CALL}</tool_call>` there.",
        f"Qwen writes <tool_call>{CALL}</tool_call> when it wants a file.",
        f"The page says:\n<tool_call>{CALL}</tool_call>",
        f"> <tool_call>{CALL}</tool_call>",
        f'{{"steps": [\n{CALL}\n]}}',
        f"Let me show you:\n```json\n{CALL}\n```",
        f'<tool_call>{{"name": "read_file", "arguments": {{"a": "x" y\n<tool_call>{CALL}',
        "Use [THINK] and [/THINK] tags, <|channel|>final<|message|> or <|end|>.",
    ],
)
def test_what_is_doubtful_is_shown(text):
    assert parse(text) == [("answer", text)]


@pytest.mark.parametrize(
    "text",
    [
        "[THINK]hmm[/THINK]%s",
        "◁think▷hmm◁/think▷%s",
        "<|channel>thought\nhmm<channel|>%s",
        "<|START_THINKING|>hmm<|END_THINKING|><|START_RESPONSE|>%s<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>hmm<|end|>%s",
        "<|channel|>analysis<|message|>hmm<|end|>"
        "<|start|>assistant<|channel|>final<|message|>%s<|return|>",
    ],
)
def test_other_reasoning_markers(text):
    assert parse(text % "Hi") == [("reasoning", "hmm"), ("answer", "Hi")]
    for form in MARKED:
        assert parse(text % written(form)) == [("reasoning", "hmm"), READ]


def test_a_call_in_reasoning_does_not_run():
    thought = f"Perhaps.\n<tool_call>{CALL}</tool_call>\nNo.\n"
    assert parse(f"<think>{thought}</think>Hi") == [("reasoning", thought), ("answer", "Hi")]
    assert parse(f"{thought}</think>Hi")[1:] == [("was reasoning", None), ("answer", "Hi")]


@pytest.mark.parametrize("text", ["<tool_call>not JSON</tool_call> Done.", MARKED[4][:30]])
def test_an_unreadable_call_is_withheld_only_on_request(text):
    parser = ReplyParser(TOOLS, withhold_unreadable=True)
    assert parser.feed(text) + parser.finish() == []
    assert parser.unreadable_call
    assert parser.unreadable_text == text
    parser = ReplyParser(TOOLS, withhold_unreadable=True)
    assert parser.feed(text) + parser.release() == [AnswerDelta(text)]
    assert parse(text) == [("answer", text)]


@pytest.mark.parametrize(
    "text", ["<tool_call> is a tag.", "<tool_call>是标签。", "So <tool_call>{"]
)
def test_prose_is_no_unreadable_call(text):
    parser = ReplyParser(TOOLS, withhold_unreadable=True)
    assert merged(parser.feed(text) + parser.finish()) == [("answer", text)]
    assert not parser.unreadable_call


def test_prose_is_not_held():
    parser = ReplyParser(TOOLS)
    for word in ["See", " [a](b),", " `x`", " a < b", "\n{x}", "\n```py", "\n{", "\n```\n", "Hi"]:
        assert parser.feed(word) == [AnswerDelta(word)]


@pytest.mark.parametrize("seed", range(4))
def test_mixed_fragments_lose_nothing_however_they_are_cut(seed):
    chance = random.Random(seed)
    calls = [written(form) for form in FORMS]
    fragments = [*FRAGMENTS, *AWKWARD, *calls, "Let me see.\n", "For example:\n", "[THINK]"]

    def run(chunks, end):
        parser = ReplyParser(TOOLS, withhold_unreadable=seed % 2)
        pieces = [piece for chunk in chunks for piece in parser.feed(chunk)]
        return merged(pieces + end(parser)), parser.unreadable_text

    for _ in range(300):
        parts = chance.choices(fragments, k=chance.randrange(8))
        text = "".join(part[: chance.choice([None, None, 25])] for part in parts)
        cuts = sorted(chance.choices(range(len(text) + 1), k=chance.choice([3, len(text)])))
        chunks = [text[start:end] for start, end in pairwise([0, *cuts, None])]
        for end in (ReplyParser.finish, ReplyParser.release):
            result, withheld = run([text], end)
            assert run(chunks, end) == (result, withheld), text
            if "think" not in text.lower() and all(kind == "answer" for kind, _ in result):
                shown = withheld + "".join(part for _, part in result)
                assert Counter("".join(shown.split())) == Counter("".join(text.split())), text
