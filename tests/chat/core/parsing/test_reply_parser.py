import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.core.events import AnswerDelta, AnswerWasReasoning, ReasoningDelta
from chat.core.parsing.reply_parser import ReplyParser
from sessions.messages import ToolCall

TOOLS = ("read_file", "list_tasks")
CALL = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
READ = ("read_file", {"path": "a.txt"})
LIST = ("list_tasks", {})


def merged(pieces):
    parts = []
    for piece in pieces:
        if isinstance(piece, ToolCall):
            parts.append((piece.name, piece.arguments))
        elif isinstance(piece, AnswerWasReasoning):
            parts.append(("was reasoning", None))
        else:
            assert piece.text
            kind = "answer" if isinstance(piece, AnswerDelta) else "reasoning"
            before = parts.pop()[1] if parts and parts[-1][0] == kind else ""
            parts.append((kind, before + piece.text))
    return parts


def parse_chunks(chunks, tools=TOOLS):
    parser = ReplyParser(tools)
    return merged([piece for chunk in chunks for piece in parser.feed(chunk)] + parser.finish())


def parse(text, tools=TOOLS):
    whole = parse_chunks([text], tools)
    assert parse_chunks(text, tools) == whole
    return whole


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>hmm</think>Hi", "hmm", "Hi"),
        ("\n <thinking>\nhmm\n</thinking>\n\nHi", "hmm\n", "Hi"),
        ("<THINK>hmm</THINK> Hi", "hmm", "Hi"),
        ("<think>a</think>\n\n    code", "a", "    code"),
        ("<think>a</think><think>b</think>", "a", "<think>b</think>"),
        ("<think> A b </think> c d", "A b ", "c d"),
        ("<think>x.split('</think>')[1]</think>**Hi**", "x.split('</think>')[1]", "**Hi**"),
        ("<think>`<think>.*?</think>` fits.</think>Hi", "`<think>.*?</think>` fits.", "Hi"),
        ("<think>The </think> tag, then.</think>Hi", "The </think> tag, then.", "Hi"),
        ("<think>Or </thinking>\n</think>Hi", "Or </thinking>\n", "Hi"),
        ("<think>use `</think>` here</think>Hi", "use `</think>` here", "Hi"),
        ("<think>\n```\n</think>\n```\n</think>Hi", "```\n</think>\n```\n", "Hi"),
        ("<think>a stray ` mark</think>Hi", "a stray ` mark", "Hi"),
        ("<think>```py\nx\n</think>\nHi", "```py\nx\n", "Hi"),
        ("<think>```py\nx\n</think>\n```py\ny\n```", "```py\nx\n", "```py\ny\n```"),
        ("<think>a</think>b</think>c", "a", "b</think>c"),
        ("<think>想</think>标签是一种标记", "想", "标签是一种标记"),
    ],
)
def test_tagged_reasoning(text, reasoning, answer):
    assert parse(text) == [("reasoning", reasoning), ("answer", answer)]


def test_empty_reasoning_is_nothing():
    assert parse("<think>\n\n</think>\n\nHi") == parse("</think>\nHi") == [("answer", "Hi")]


def test_reasoning_that_never_closes_is_kept():
    assert parse("<think>so a </thi") == [("reasoning", "so a </thi")]


def test_a_closer_that_ends_the_text_counts_only_before_calls():
    parser = ReplyParser(TOOLS)
    parser.feed("I will read it.\n</think>\n\n")
    assert parser.finish(server_sent_calls=True) == [AnswerWasReasoning()]
    assert parse("Here it is.\n</think>\n") == [("answer", "Here it is.\n</think>\n")]


@pytest.mark.parametrize(
    "before", ["hmm", "hmm\n", "Done. ", "嗯。", "```\nx\n```\n", "It's `a` (or b)."]
)
def test_a_lone_closing_tag_makes_what_came_before_reasoning(before):
    assert parse(before + "</think>Hi") == [
        ("answer", before),
        ("was reasoning", None),
        ("answer", "Hi"),
    ]


def test_only_the_first_lone_closing_tag_counts():
    assert parse("A</think>B</think>C")[1:] == [("was reasoning", None), ("answer", "B</think>C")]


@pytest.mark.parametrize(
    "text",
    [
        "Use `<think>` and `</think>`.",
        "``a ` </think>`` b",
        "```xml\n<think>\nx\n</think>\n```\nDone",
        "````\n```\n</think>\n````",
        "~~~\n</think>\n~~~",
        "1. Example:\n   ```\n</think>\n   ```",
        "Code:\n\n    <think>\n    x\n    </think>\n",
        "Code:\n\n    </think>\n",
        "Models put <think> before their reasoning and </think> after it.",
        "Strip all up to </think> and keep the rest.",
        "Reasoning ends with </think>",
        "It ends with </think>.\nThat is all.",
        "<think> tags wrap reasoning.",
        "模型用</think>标签结束推理。",
        "推理放在<think>和</think>之间。",
        "推理以「</think>」結束。",
        '{"end": "a</think>b"}',
        "a < b, List<Thing>, <thin> and <thinker>",
        "ends in <thi",
        "Use text.split('</think>')[-1] to get it.",
        "It ends at **</think>** always.",
        "Run sed 's|.*</think>||' on it, or s|.*</think>||",
        "The pattern ^.*?</think>Answer fits.",
        "One\n<thinking>\nhmm\n</thinking>\nTwo",
        "The closing tag is:\n\n</think>\n\nIt ends the block.",
        "Two tags exist.\n</think> closes the block.",
        "It prints (Done.</think>Hi) there.",
        "> Done.</think>Hi",
        "| Qwen | </think> |",
        "- </think>\n- </s>",
        "模型输出</think>就开始回答。",
        "有两个。</think>用于结束推理。",
        "<think>和</think>是一对。",
        "<think>...</think> wraps the reasoning.",
        "</think>",
        "1. </think>\n2. </s>",
        "Output looks like reasoning</think>answer in the logs.",
        'It prints "Done.\n</think>\nHi" there.',
        "<think> can start a reply.",
    ],
)
def test_tags_in_code_or_talked_about_are_text(text):
    assert parse(text) == [("answer", text)]


def test_blank_lines_at_the_start_go_but_indentation_stays():
    assert parse("\n \r\n    code\n\n") == [("answer", "    code\n\n")]
    assert parse(" \n ") == []


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (CALL, [READ]),
        (f"\n```json\n{CALL}\n```\n", [READ]),
        (f"```\n{CALL}\n```", [READ]),
        (f"`{CALL}`", [READ]),
        (f"<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", [READ, READ]),
        (f"<tools>{CALL}</tools>", [READ]),
        (f"[TOOL_CALLS][{CALL}]", [READ]),
        (f'[{CALL}, {{"name": "list_tasks"}}]', [READ, LIST]),
        (f"{CALL}\n{CALL}", [READ, READ]),
        (f'{{"type": "function", "function": {CALL}}}', [READ]),
        (f'{{"tool_calls": [{{"id": "1", "function": {CALL}}}, {CALL}]}}', [READ, READ]),
        ('{"parameters":{"path":"a.txt"},"name":"read_file"}', [READ]),
        ('{"function": "read_file", "args": {"path": "a.txt"}}', [READ]),
        ('{"name": "read_file", "arguments": "{\\"path\\": \\"a.txt\\"}"}', [READ]),
        ('{"name": "list_tasks", "arguments": null}', [LIST]),
        ('<tool_call>{"name": "read_file", "path": "a.txt"}</tool_call>', [READ]),
        ('<function=read_file>{"path": "a.txt"}</function>', [READ]),
        (
            "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>",
            [READ],
        ),
        ('<tool_call>{"name": "made_up", "arguments": {}}</tool_call>', [("made_up", {})]),
        (
            '{"name": "read_file", "arguments": {"path": "a\n</think>\n}\\"```"}}',
            [("read_file", {"path": 'a\n</think>\n}"```'})],
        ),
    ],
)
def test_a_call_written_as_text_is_a_call_and_never_shown(text, calls):
    assert parse(text) == calls
    assert parse(f"<think>hmm</think>\n{text}") == [("reasoning", "hmm"), *calls]
    assert parse(f"hmm</think>{text}")[1:] == [("was reasoning", None), *calls]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Alice", "arguments": {}}',
        '{"name": "read_file", "description": "Reads a file"}',
        '{"name": "read_file", "arguments": [1]}',
        '{"name": "read_file", "arguments": {"n": NaN}}',
        '{"name": "read_file", "arguments": {"path": "\\ud83d"}}',
        '{"name": "read_file", "arguments": {"path": ',
        '{"arguments": {}}',
        "{}",
        "[]",
        f"{CALL} is how to call it.",
        f"Call it so:\n{CALL}",
        f'[{CALL}, {{"a": 1}}]',
        "<tool_call>not JSON</tool_call>",
        '<tool_call>{"name": 3}</tool_call>',
        pytest.param('{"name":"read_file","arguments":' + "[" * 5000 + "]" * 5000 + "}", id="deep"),
        pytest.param('{"function":' * 3000, id="deep envelope"),
    ],
)
def test_what_is_not_just_a_call_is_the_answer(text):
    assert parse(text) == [("answer", text)]


@pytest.mark.parametrize(
    "start", ["H", "```p", '```json\n{\n  "c', '{"name": "A', '{"type": "o', "[1", "[x", "<d", "`x"]
)
def test_text_streams_as_soon_as_it_cannot_be_a_call(start):
    assert ReplyParser(TOOLS).feed(start) == [AnswerDelta(start)]


def test_nothing_is_held_without_tools():
    assert ReplyParser(()).feed(CALL) == [AnswerDelta(CALL)]


def test_reasoning_streams():
    parser = ReplyParser(TOOLS)
    assert parser.feed("<think>") == []
    assert parser.feed("So") == [ReasoningDelta("So")]


def test_a_call_shows_as_being_written_once_it_names_a_tool():
    parser = ReplyParser(TOOLS)
    parser.feed('```json\n{"name"')
    assert not parser.holding_call
    parser.feed(': "read_file", ')
    assert parser.holding_call
    parser.feed('"age": 3')
    assert not parser.holding_call


def test_a_broken_stream_releases_a_call_as_text():
    parser = ReplyParser(TOOLS)
    assert parser.feed(CALL) == []
    assert parser.release() == [AnswerDelta(CALL)]
    assert parser.finish() == []


def test_each_call_has_its_own_id():
    parser = ReplyParser(TOOLS)
    parser.feed(CALL + CALL)
    assert len({call.id for call in parser.finish()}) == 2


FRAGMENTS = [
    *(
        "<think>",
        "</think>",
        "</thinking>",
        "<",
        "</th",
        "`",
        "``",
        "```",
        "~~~",
        "json",
        '"',
        "\\",
    ),
    *("\n", "\n", " ", "    ", "\t", "word", " tag", "标签", ".", "[", "]", "{", "}", "x" * 395),
    *(CALL, "<tool_call>", "</tool_call>", '{"name": "read_file", "arguments": {"a": "'),
]
replies = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


@settings(max_examples=600)
@given(replies, st.lists(st.integers(0, 500), max_size=8), st.sampled_from([TOOLS, ()]))
def test_any_chunking_gives_the_same_result(text, cuts, tools):
    chunks = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert parse_chunks(chunks, tools) == parse(text, tools)


@settings(max_examples=300)
@given(replies)
def test_only_tags_and_blank_space_are_ever_dropped(text):
    def essence(text):
        for tag in ("<think>", "</think>", "</thinking>"):
            text = text.replace(tag, "")
        return "".join(text.split())

    parser = ReplyParser(TOOLS)
    pieces = parser.feed(text) + parser.release()
    shown = essence("".join(getattr(piece, "text", "") for piece in pieces))
    if '"read_file"' in text:  # prose after a call streams, so it comes out before that call
        assert sorted(shown) == sorted(essence(text))
    else:
        assert shown == essence(text)
    assert pieces.count(AnswerWasReasoning()) <= 1


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text(), json_values, max_size=3), st.sampled_from([None, 2]))
def test_any_arguments_arrive_unchanged(arguments, indent):
    text = json.dumps({"name": "read_file", "arguments": arguments}, indent=indent)
    assert parse(text) == [("read_file", arguments)]
