"""A small model that can reason, on servers that differ in what they take."""

import pytest

from tests.support.running import in_order
from tests.support.screen import ask
from tests.support.server import MODEL

GENERAL, THOUGHT = ['{"kind": "general"}'], [{"thinking": "Hm.", "reasoning": "Hm."}, "Fine."]


@pytest.fixture(autouse=True)
def small(model):
    model.capabilities = ["completion", "thinking"]
    model.shown[MODEL] = {"details": {"parameter_size": "3B"}}


def mode(request):
    return request.get("think"), request.get("reasoning_effort"), request["messages"][0]


def test_blank_reasoning_is_none(ollark, model):
    model.script = in_order([{"thinking": "\n\n"}, *GENERAL], THOUGHT)
    assert ollark("Hi").stdout == "Fine.\n"
    assert model.requests[1]["messages"][-2]["content"] == GENERAL[0]
    assert mode(model.requests[0])[2] == mode(model.requests[1])[2]


def test_a_jinja_template_can_have_a_switch_too(ollark, model):
    model.shown[MODEL]["template"] = "{% if enable_thinking %}<think>{% endif %}"
    model.script = in_order(GENERAL, THOUGHT)
    assert ollark("Hi").stdout == "Fine.\n"
    assert [request.get("think") for request in model.requests] == [False, False]


@pytest.mark.parametrize("api", ["", "/v1"])
def test_a_resumed_chat_is_warmed_in_the_mode_of_its_next_request(ollark, chat, model, home, api):
    (home / "config.toml").write_text('warm = "always"')
    model.script = in_order(GENERAL, THOUGHT, GENERAL, THOUGHT)
    ollark("--host", model.url + api, "-s", "one", "Hi")
    terminal = chat("--host", model.url + api, "-s", "one")
    warmed = terminal.until(lambda: [each for each in model.warmups if each.get("messages")])
    ask(terminal, "Thanks")
    assert mode(warmed[0]) == mode(model.requests[2])
