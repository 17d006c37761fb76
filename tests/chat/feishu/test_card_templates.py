import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.preview import sample_cards
from chat.feishu.cards.templates import BUILT_IN, VARIABLES, Templates
from chat.text.catalogue import tr
from tests.support.feishu_cards import as_read, check_card

NOTIFICATION = "notification-card.json"


def load(folder, files):
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Templates(str(folder))


def samples(templates):
    return sample_cards(CardFactory(templates, "zh-Hans", Path("project"), 27_000))


def with_body(*elements, name=NOTIFICATION):
    return {"extends": name, "body": {"elements": list(elements)}}


def notification(templates, text):
    return CardFactory(templates, "en", Path("project"), 27_000).notification(
        "card.test", "green", text
    )


def test_the_built_in_templates_pass_their_own_checks_and_feishus():
    templates = Templates(str(BUILT_IN))
    assert templates.problems == []
    assert [check_card(card) for card in samples(templates).values()] == [[]] * 4


def test_every_variable_is_filled_and_is_in_the_readme(tmp_path):
    files = {
        name: with_body(*({"value": "{{" + v + "}}"} for v in variables.split()), name=name)
        for name, variables in VARIABLES.items()
        if name != "buttons.json"
    }
    templates = load(tmp_path, files)
    assert templates.problems == [] and "{{" not in str(samples(templates))
    readme = (BUILT_IN / "README.md").read_text("utf-8")
    assert [
        v for names in VARIABLES.values() for v in names.split() if f"`{v}`" not in readme
    ] == []


@pytest.mark.parametrize("text", ['"}], \\ {{title}}\n', "<at id=all></at> ![x](y) **b**"])
def test_a_value_stays_text_wherever_a_template_puts_it(tmp_path, text):
    plain = {"tag": "div", "text": {"tag": "plain_text", "content": "A {{ text }} Z"}}
    templates = load(
        tmp_path, {NOTIFICATION: with_body(plain, {"tag": "markdown", "content": "{{text}}"})}
    )
    card = notification(templates, text)
    plain, markdown = card["body"]["elements"]
    assert plain["text"]["content"] == f"A {text} Z"
    assert as_read(markdown["content"]).strip() == text.strip() and check_card(card) == []


def test_extending_merges_objects_and_carries_over_to_heirs(tmp_path):
    files = {
        "house.json": {"extends": "permission-card", "header": {"template": "purple"}},
        "permission-card.json": {"extends": "house.json", "header": {"subtitle": None}},
        "buttons.json": {"extends": "buttons.json", "deny": {"type": "default"}},
    }
    templates = load(tmp_path, files)
    cards = samples(templates)
    assert templates.problems == []
    for name in ("permission-card", "permission-card-static"):
        title = {"tag": "plain_text", "content": "需要授权"}
        assert cards[name]["header"] == {"template": "purple", "title": title}
    buttons = cards["permission-card"]["body"]["elements"][-3:]
    assert [button["type"] for button in buttons] == ["primary", "default", "default"]
    assert "button" not in str(cards["permission-card-static"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    header = '"header": {"title": {"content": "我的后台任务已经结束了"}}'
    text = '{"extends": "Notification-Card.json",\r\n' + header + "}\r\n"
    templates = load(tmp_path, {"Notification-Card.JSON": text.encode(encoding)})
    assert notification(templates, "x")["header"]["title"]["content"] == "我的后台任务已经结束了"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (NOTIFICATION, '{\n"schema": "2.0",\n}', "line 3"),
        (NOTIFICATION, "", "not valid JSON"),
        (NOTIFICATION, "[" * 100_000, "not valid JSON"),
        (NOTIFICATION, '{"a": NaN}', "not valid JSON"),
        (NOTIFICATION, '{"a": "\\ud800"}', "not valid JSON"),
        (NOTIFICATION, bytes(range(256)) * 4, "not a text file"),
        (NOTIFICATION, [], "one JSON object"),
        (NOTIFICATION, {"elements": []}, '"schema": "2.0"'),
        (NOTIFICATION, {"extends": NOTIFICATION, "config": None}, "update_multi"),
        (NOTIFICATION, {"extends": NOTIFICATION, "x": "x" * 5000}, "5000 bytes"),
        (NOTIFICATION, {"extends": "../secrets.json"}, "does not exist"),
        (NOTIFICATION, {"extends": NOTIFICATION, "header": {"template": "gray"}}, "grey"),
        (NOTIFICATION, with_body("{{text}}", {"tag": "note"}), '"note"'),
        (NOTIFICATION, with_body("{{text}}", "{{tool.name}}"), 'unknown variable "tool.name"'),
        (NOTIFICATION, with_body("{{text}}", "a {{buttons}}"), "whole of its string"),
        ("permission-card.json", with_body("{{buttons}}", name="permission-card"), "tool.detail"),
        ("buttons.json", {"extends": "buttons.json", "deny": None}, '"deny"'),
        ("buttons.json", {"extends": "buttons.json", "deny": {"tag": "Button"}}, '"Button"'),
        ("response_card.json", {}, "is not used"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_template_is_named_and_the_built_in_one_is_used(tmp_path, name, content, cause):
    templates = load(tmp_path, {name: content})
    [warning] = map(tr, templates.problems)
    assert str(tmp_path / name) in warning and cause in warning
    for card, built_in in zip(
        samples(templates).values(), samples(Templates()).values(), strict=True
    ):
        assert card["header"] == built_in["header"] and check_card(card) == []


def test_templates_that_extend_each_other_do_not_loop(tmp_path):
    files = {NOTIFICATION: {"extends": "a"}, "a.json": {"extends": "b"}, "b.json": {"extends": "a"}}
    assert [problem.key for problem in load(tmp_path, files).problems] == [
        "feishu.template_extends"
    ]


def test_a_relative_folder_is_never_the_working_directorys(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cards").mkdir()
    assert str(home / "cards") in tr(*Templates("cards").problems)


keys = st.sampled_from(["tag", "content", "elements", "text", "subtitle", "header", "body", "once"])
leaves = st.sampled_from([None, 1, "", "div", "markdown", "{{title}}", "{{buttons}}", "{{value}}"])
trees = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8
)


@given(st.sampled_from(list(VARIABLES)), st.dictionaries(keys, trees, max_size=3))
def test_a_template_that_loads_can_be_filled(tmp_path_factory, name, changes):
    templates = load(tmp_path_factory.mktemp("cards"), {name: {"extends": name, **changes}})
    assert all(map(tr, templates.problems))
    assert all(card["schema"] == "2.0" for card in samples(templates).values())
