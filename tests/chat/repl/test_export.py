import json
import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from chat.repl.export import as_json, as_markdown, save
from chat.text.catalogue import Problem
from sessions.messages import Message
from sessions.store import Store
from tests.sessions.samples import chat, every_kind


@pytest.fixture
def transcript(store):
    session = store.new("/project", name="x")
    session.system, session.settings = "Be brief.", {"model": "qwen3:4b"}
    for message in every_kind():
        session.append(message)
    session.rewind(chat(session, "undone", "too").messages[-2])
    session.compact("A summary.", None)
    return chat(session, "last \udce4").transcript()


def headings(markdown):
    tokens = MarkdownIt().parse(markdown)
    tops = [n for n, token in enumerate(tokens) if token.type == "heading_open" and not token.level]
    return ["".join(part.content for part in tokens[n + 1].children) for n in tops]


def test_markdown_holds_the_branch_with_arguments_reasoning_and_marks(transcript):
    text = as_markdown(transcript)
    tools = ("edit_file", "write_file", "run_command")
    assert headings(text) == [
        *("檢查系統狀態", "System prompt", "You", "qwen3:4b"),
        *(f"Call to {tool}" for tool in tools),
        *(f"Result of {tool}" for tool in tools),
        *("qwen3:4b", "Summary of earlier turns", "You"),
    ]
    for part in ('"new": "新的一行"', "> Then run it.", "> 檢察目統狀態", "old line", "*[denied]*"):
        assert part in text
    assert "print(1)\n```\n\n*[cut off]*" in text
    assert "undone" not in text


PIECES = st.sampled_from(["```", "````", "~~~", "\n", "\r", "- ", "> ", "  ", "<!--", "<pre>", "a"])


@given(st.lists(PIECES).map("".join), st.sampled_from(["assistant", "tool"]))
def test_no_text_swallows_the_messages_after_it(text, role):
    session = Store(None).new("/")
    session.append(Message(role, text, thinking=text))
    session.rename(f"*{text}_x_ #")
    found = headings(as_markdown(chat(session, "next").transcript()))
    assert (found[0], found[-1]) == (session.title, "You")


def exported(text, role="assistant"):
    session = Store(None).new("/")
    session.append(Message(role, text))
    return as_markdown(session.transcript()).split("\n\n", 3)[3]


@pytest.mark.parametrize("role", ["user", "assistant", "system"])
@pytest.mark.parametrize(
    "text",
    [
        *("Vec<String>", "<img onerror=x>", "<!-- hidden -->", "<script>\nalert(1)\n</script>"),
        *("## You", "You\n---", "### Result of x ###", "write &lt; or &#60;", "[1]: notes"),
        *("![](http://example.com/a.png)", "a lone ` and <b>", "<?php echo 1 ?>"),
    ],
)
def test_text_shows_as_written(text, role):
    assert MarkdownIt().render(exported(text, role)) == f"<p>{escape(text)}</p>\n"


def test_code_and_plain_markdown_stay_as_they_are():
    text = (
        "**Use** `Vec<String>` or ``a`<b>``, see [this](http://a.b/?c&d) and <http://a.b>.\n\n"
        "    # indented <b> &lt;\n\n"
        "1. Then:\n   ```html\n   ## You\n   <img src=x> ![a](b)\n   ```\n"
    )
    assert exported(text) == text
    assert exported(f"# Steps\n{text}\nx<y") == f"\\# Steps\n\n{text}\nx\\<y\n"


MARKUP = [
    *"`\\\n\t#=-|<>[]!",
    "```",
    "\n\n",
    "\r",
    "    ",
    "- ",
    "> ",
    "## You",
    "<b>",
    "](x)",
    "]: x",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(MARKUP), max_size=30).map("".join))
def test_no_text_becomes_html_or_a_heading(text):
    session = Store(None).new("/")
    session.system = text
    session.append(Message("assistant", text, thinking=text, typed=text))
    document = as_markdown(chat(session, "next").transcript())
    for parser in (MarkdownIt(), MarkdownIt().enable("table")):
        html = parser.render(document)
        assert re.findall(r"<h\d>(.*)</h", html)[1 + bool(text) :] == ["Model", "You"]
        assert not re.search("<b>|<img|<!", html)


def test_json_holds_the_whole_tree(transcript):
    document = json.loads(as_json(transcript).encode())
    system, question, calls, *_, summary, last = document["messages"]
    assert (document["id"], document["settings"]) == ("x", {"model": "qwen3:4b"})
    assert system == {"role": "system", "content": "Be brief."}
    assert (question["typed"], question["parent"]) == ("檢察目統狀態", None)
    assert question["attachments"][1]["data"] == "iVBORw0KGgo="
    assert calls["calls"][0]["arguments"] == {"path": "notes.md", "new": "新的一行", "n": [1, None]}
    assert (summary["role"], summary["parent"], last["parent"]) == ("summary", 6, summary["id"])
    abandoned = [(each["id"], each["parent"], each["content"]) for each in document["abandoned"]]
    assert abandoned == [(7, 6, "undone"), (8, 7, "too")]


def test_saving_goes_by_the_ending_and_never_overwrites(transcript, tmp_path):
    target = tmp_path / "chat.JSON"
    save(transcript, target)
    for place, key in ((target, "file_exists"), (tmp_path / "no" / "a.md", "cannot_write")):
        with pytest.raises(Problem) as caught:
            save(transcript, place, "markdown")
        assert caught.value.key == f"sessions.{key}"
    assert json.loads(target.read_bytes())["id"] == "x"
