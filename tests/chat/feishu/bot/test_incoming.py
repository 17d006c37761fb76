import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.feishu.bot.incoming import ContentReader, Incoming, Mention, read_command

MENTIONS = {"@_user_1": Mention("ou_bot", "Bot"), "@_user_10": Mention("ou_bob", "Bob")}
KEYS = ["tag", "text", "content", "content_v2", "title", "files", "file_key", "image_key", "href"]
WORDS = ["text", "at", "a", "img", "code_block", "@_user_1", "@_user_10 x", "\ud83d", " \n"]
TREES = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)
ODD = st.sampled_from(["\ud83d", "9" * 400, 10**400, float("inf"), "", [], {}, True, None])
VALUES = ODD | TREES
POST = {
    "title": "t",
    "content": [
        [
            {"tag": "a", "text": "t", "href": "h"},
            {"tag": "at", "user_id": "u", "user_name": "n"},
            {"tag": "img", "image_key": "k"},
            {"tag": "code_block", "language": "c", "text": "t"},
        ]
    ],
    "files": [{"file_key": "k", "file_name": "n"}],
}
EVENT = {
    "sender": {"sender_id": {"open_id": "ou_a"}, "sender_type": "user"},
    "message": {
        **dict.fromkeys(("message_id", "chat_id", "thread_id", "root_id", "create_time"), "1"),
        "message_type": "post",
        "content": json.dumps(POST),
        "mentions": [{"key": "u", "id": {"open_id": "ou_b"}, "name": "n"}],
    },
}


def spoiled(tree, value):
    """Every copy of `tree` that has `value` in place of one part."""
    yield value
    if isinstance(tree, dict):
        for key, part in tree.items():
            yield from (tree | {key: each} for each in spoiled(part, value))
    elif isinstance(tree, list):
        for at, part in enumerate(tree):
            yield from ([*tree[:at], each, *tree[at + 1 :]] for each in spoiled(part, value))


def read(kind, body):
    return ContentReader("om_1", MENTIONS, "ou_bot").read(kind, json.dumps(body))


@pytest.mark.parametrize(
    ("written", "text", "command"),
    [
        ("@_user_1 /new", "/new", ("new", "")),
        ("／Model  qwen3 @_user_1", "／Model  qwen3", ("model", "qwen3")),
        ("@_user_1 ask @_user_10 and @_user_2", "ask @Bob and @_user_2", None),
        ("@_user_1\n    x  = 1\n    y", "    x  = 1\n    y", None),
        ("/etc is missing", "/etc is missing", None),
        ("/new idea", "/new idea", ("help", "")),
    ],
)
def test_only_the_bots_mention_goes(written, text, command):
    content = read("text", {"text": written})
    assert (content.draft.text, read_command(content)) == (text, command)


def test_a_post_is_read_under_a_locale_and_in_its_newer_form():
    line = [{"tag": "at", "user_id": "@_user_1"}, {"tag": "md", "text": " **new**"}]
    post = {"content": [[{"tag": "text", "text": "old"}]], "content_v2": [line]}
    content = read("post", {"zh_cn": post, "files": [{"file_key": "k", "file_name": "a\\b.txt"}]})
    assert (content.draft.text, content.resources) == ("**new**", [("om_1", "k", "file", "b.txt")])


@given(st.sampled_from(["text", "post", "image", "file", "interactive", "sticker"]), TREES)
def test_any_content_is_read_or_left_out(kind, body):
    draft = read(kind, body).draft
    assert "".join(text for text, _ in draft.pieces()).encode() == draft.text.encode()
    assert Incoming.parse(json.dumps({"sender": body, "message": body})) is None


@given(VALUES)
def test_any_value_in_any_field_is_read_or_left_out(value):
    """What is read must be fit for UTF-8, as it goes into addresses and cards."""
    contents = [read("post", body) for body in spoiled(POST, value)]
    for event in spoiled(EVENT, value):
        if incoming := Incoming.parse(json.dumps(event)):
            "".join((incoming.id, incoming.chat, incoming.replied_to)).encode()
            reader = ContentReader(incoming.id, incoming.mentions, "ou_bot")
            contents.append(reader.read(incoming.kind, incoming.body))
    for content in contents:
        read_command(content)
        "".join((content.draft.text, *map("".join, content.resources))).encode()


@given(st.text(st.characters(exclude_characters="@", exclude_categories=["Cs"])))
def test_text_stays_text(text):
    assert read("text", {"text": f"@_user_1 x{text}x"}).draft.text == f"x{text}x"
