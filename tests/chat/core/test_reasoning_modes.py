"""A small model that reasons for talk alone, on servers that differ in what they take."""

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


def test_a_server_that_refuses_a_begun_reply_is_asked_with_a_schema(ollark, model):
    refusal = [{"status": 400, "error": "Assistant response prefill is incompatible"}]
    model.script = in_order(GENERAL, THOUGHT, refusal, GENERAL, THOUGHT)
    assert [ollark("-s", "one", "Hi").stdout for _ in range(2)] == ["Fine.\n"] * 2
    assert [request.get("think") for request in model.requests[2:]] == [None, False, None]


def test_blank_reasoning_is_none(ollark, model):
    model.script = in_order([{"thinking": "\n\n"}, *GENERAL], THOUGHT)
    assert ollark("Hi").stdout == "Fine.\n"
    assert model.requests[1]["messages"][-2]["content"] == GENERAL[0]
    assert mode(model.requests[0])[2] == mode(model.requests[1])[2]


def test_a_jinja_template_can_have_a_switch_too(ollark, model):
    model.shown[MODEL]["template"] = "{% if enable_thinking %}<think>{% endif %}"
    model.script = in_order(GENERAL, THOUGHT)
    assert ollark("Hi").stdout == "Fine.\n"
    assert [request.get("think") for request in model.requests] == [False, None]


@pytest.mark.parametrize("api", ["", "/v1"])
def test_a_resumed_chat_is_warmed_in_the_mode_of_its_next_request(ollark, chat, model, home, api):
    (home / "config.toml").write_text('warm = "always"')
    model.script = in_order(GENERAL, THOUGHT, GENERAL if api else ['general"}'], THOUGHT)
    ollark("--host", model.url + api, "-s", "one", "Hi")
    terminal = chat("--host", model.url + api, "-s", "one")
    warmed = terminal.until(lambda: [each for each in model.warmups if each.get("messages")])
    ask(terminal, "Thanks")
    assert mode(warmed[0]) == mode(model.requests[2])
