import asyncio
import json
import threading
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chat.backends.base import (
    BadToolCall,
    ModelInfo,
    Overflow,
    Request,
    StreamCut,
    UnknownModel,
    Usage,
)
from chat.backends.connect import connect
from chat.config.settings import Settings
from chat.text.catalogue import Problem
from sessions.messages import Attachment, Message, ToolCall
from tests.chat.backends.replies import HELLO, TOOL, hear, says
from tests.support.server import CUT, MODEL, listing

pytestmark = pytest.mark.anyio


@pytest.fixture
def backend(dial, server):
    return dial(server.url)


def line(done=False, **message):
    return json.dumps({"message": message, "done": done}).encode() + b"\n"


async def test_a_whole_reply(server, backend):
    ending = {"done_reason": "length", "prompt_eval_count": 7}
    says(server, {"thinking": "Hm"}, {"thinking": "m.", "content": "你"}, "好", ending)
    heard = await hear(backend)
    assert (heard.thinking, heard.content) == ("Hmm.", "你好")
    assert heard.usage == Usage(7, 10, 0.1, hit_limit=True)


async def test_a_token_is_passed_on_before_the_next_one_comes(server, backend):
    go_on = threading.Event()
    says(server, "One", go_on, "Two")
    stream = backend.stream(HELLO)
    assert (await anext(stream)).content == "One"
    go_on.set()
    assert "".join([chunk.content async for chunk in stream]) == "Two"


async def test_lines_that_come_together_are_joined_in_order(server, backend):
    call = {"id": "c", "function": {"name": "add", "arguments": {}}}
    burst = [line(thinking="a"), line(content="b"), line(content="c"), line(thinking="d")]
    says(server, b"".join([*burst, line(tool_calls=[call]), line(True, content="e")]), CUT)
    chunks = [(c.thinking, c.content, len(c.calls)) async for c in backend.stream(HELLO)]
    assert chunks == [("a", "bc", 0), ("d", "", 1), ("", "e", 0), ("", "", 0)]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a好😀\u2028\x85\n\r"\\', max_size=4), max_size=6), st.integers(1, 40))
def test_text_survives_any_cutting_of_the_bytes(server, pieces, size):
    lines = [json.dumps({"message": {"content": piece}}, ensure_ascii=False) for piece in pieces]
    data = "\r\n\n".join([*lines, '{"done": true}']).encode()
    says(server, *(data[at : at + size] for at in range(0, len(data), size)), CUT)
    heard = asyncio.run(hear(connect(Settings(host=server.url))))
    assert (heard.content, heard.problem) == ("".join(pieces), None)


async def test_a_line_of_megabytes(server, backend):
    says(server, "字" * 2_000_000)
    assert (await hear(backend)).content == "字" * 2_000_000


async def test_half_a_surrogate_pair_is_replaced_both_ways(server, backend):
    says(server, line(content="a\ud83d"), b'{"message": {"content": "\xff"}}\n')
    heard = await hear(backend, Request(MODEL, [Message("user", "\ud83d\udc3a\udce4")]))
    assert server.requests[0]["messages"][0]["content"] == "🐺\ufffd"
    assert heard.content == "a\ufffd\ufffd"


async def test_a_bare_request_sets_no_window_and_forbids_truncation(server, backend):
    await hear(backend)
    messages = [{"role": "user", "content": "Hi"}]
    fixed = {"stream": True, "truncate": False, "shift": False}
    assert server.requests == [{"model": MODEL, "messages": messages, **fixed}]


async def test_thinking_ids_images_and_nested_schemas_are_sent(server, backend):
    nested = {"properties": {"at": {"anyOf": [{"properties": {"x": {"type": "integer"}}}]}}}
    tool = {"type": "function", "function": {"name": "add", "parameters": nested}}
    files = (Attachment("a.txt", "text", "words"), Attachment("b.png", "image", "iVBO"))
    messages = [
        Message("user", "See", attachments=files),
        Message("assistant", "", "Plan", (ToolCall("c1", "add", {"a": 1}),)),
        Message("tool", "2", call_id="c1", tool_name="add"),
    ]
    await hear(backend, Request(MODEL, messages, [tool], False, {"min_p": 0.1}, "json", "-1"))
    sent = server.requests[0]
    call = {"id": "c1", "function": {"index": 0, "name": "add", "arguments": {"a": 1}}}
    assert sent["messages"] == [
        {"role": "user", "content": messages[0].prompt, "images": ["iVBO"]},
        {"role": "assistant", "content": "", "thinking": "Plan", "tool_calls": [call]},
        {"role": "tool", "content": "2", "tool_name": "add", "tool_call_id": "c1"},
    ]
    rest = [sent[name] for name in ("tools", "think", "options", "format", "keep_alive")]
    assert rest == [[tool], False, {"min_p": 0.1}, "json", -1]


async def test_every_call_gets_an_id_of_its_own(server, backend):
    written = [("new", {"a": 1}), ("new", None), ("old", '{"a": 2}'), (None, "")]
    calls = [{"id": id, "function": {"name": "add", "arguments": given}} for id, given in written]
    says(server, {"tool_calls": calls})
    earlier = Message("assistant", calls=(ToolCall("old", "add", {}),))
    heard = await hear(backend, Request(MODEL, [earlier], [TOOL]))
    assert [call.arguments for call in heard.calls] == [{"a": 1}, {}, {"a": 2}, {}]
    assert heard.calls[0].id == "new"
    assert len({call.id for call in heard.calls} - {"old", ""}) == 4


@pytest.mark.parametrize(
    ("ending", "kind", "words"),
    [
        ([CUT], StreamCut, "cut off"),
        ([b'{"message": {"cont', CUT], StreamCut, "cut off"),
        ([{"error": "prediction aborted, token repeat limit reached"}], StreamCut, "cut off"),
        ([{"error": "runner\nstopped \x1b[31m"}], Problem, "mid-reply: runner stopped ␛[31m"),
        ([{"error": "error parsing tool call: raw='{'"}], BadToolCall, "raw='{'"),
        ([{"tool_calls": [{"function": {"name": "add", "arguments": "{"}}]}], BadToolCall, "add {"),
    ],
)
async def test_a_reply_that_ends_badly_keeps_its_text(server, backend, ending, kind, words):
    says(server, "So ", "far", *ending)
    heard = await hear(backend)
    assert (heard.content, type(heard.problem)) == ("So far", kind)
    assert words in str(heard.problem)


@pytest.mark.parametrize(
    ("status", "error", "kind", "words"),
    [
        (503, "server busy, please try again", Problem, "Wait a moment"),
        (429, "too many requests", Problem, "Wait a moment"),
        (403, "ollama cloud is disabled", Problem, "cloud is disabled"),
        (502, "no route", Problem, "behind it"),
        (500, "model requires more system memory (9 GiB)", Problem, "smaller model"),
        (500, "timed out: context deadline exceeded", Problem, "server's log"),
        (500, "error parsing tool call: raw='exceeds the context length'", BadToolCall, "tool"),
        (500, "XML syntax error on line 3", BadToolCall, "tool call"),
        (400, "request (9 tokens) exceeds the available context size (8)", Overflow, "window"),
        (400, "the prompt is longer than the context length currently available", Overflow, "fit"),
        (400, "This model's maximum context length is 4096 tokens.", Overflow, "window"),
        (400, "x" * 100_000, Problem, "xx…"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_each_refusal_has_its_next_step(server, backend, status, error, kind, words):
    says(server, {"status": status, "error": error})
    problem = (await hear(backend)).problem
    assert type(problem) is kind
    assert words in str(problem)


async def test_a_cloud_model_that_wants_a_sign_in(server, backend):
    page = {"error": "unauthorized", "signin_url": "https://ollama.com/connect?name=me"}
    server.routes["/api/chat"] = lambda handler: handler.reply(page, 401)
    assert page["signin_url"] in str((await hear(backend)).problem)


async def test_an_unknown_model(backend):
    with pytest.raises(UnknownModel, match="/pull nope"):
        await backend.describe("nope")
    assert isinstance((await hear(backend, replace(HELLO, model="nope"))).problem, UnknownModel)


async def test_a_wrong_path_is_not_an_unknown_model(dial, server):
    with pytest.raises(Problem, match="does not serve this API"):
        await dial(f"{server.url}/api").describe(MODEL)


async def test_an_oversized_prompt_is_refused_not_cut(server, backend):
    request = Request(MODEL, [Message("user", "word " * 5000)], options={"num_ctx": 4096})
    assert isinstance((await hear(backend, request)).problem, Overflow)
    with pytest.raises(Overflow):
        await backend.warm(request)


async def test_only_local_chat_models_are_listed_newest_first(server, backend):
    server.models = ["old", "embedder", "new"]
    server.shown["embedder"] = {"capabilities": ["embedding"]}
    entries = [
        listing("old") | {"modified_at": "2025-01-01T00:00:00Z"},
        listing("alias") | {"remote_host": "https://ollama.com", "capabilities": ["completion"]},
        listing("big:120b-cloud") | {"capabilities": ["completion"]},
        *map(listing, ["embedder", "damaged", "new"]),
    ]
    server.routes["/api/tags"] = {"models": entries}
    assert await backend.models() == ["new", "old"]


async def test_describe(server, backend):
    server.capabilities, server.system = ["completion", "vision", "tools"], "Be brief."
    expected = ModelInfo("replay", tools=True, vision=True, system="Be brief.", max_window=131072)
    assert await backend.describe("replay") == expected


@pytest.mark.parametrize(
    ("shown", "parameters"),
    [
        ({"model_info": {"general.parameter_count": 7}, "details": {"parameter_size": "1B"}}, 7),
        ({"details": {"parameter_size": "134.52M"}}, 134_520_000),
        ({"details": {"parameter_size": "7.6B"}}, 7_600_000_000),
        ({"details": {"parameter_size": "unknown"}}, None),
    ],
)
async def test_the_parameter_count(server, backend, shown, parameters):
    server.shown[MODEL] = shown
    assert (await backend.describe(MODEL)).parameters == parameters


async def test_the_debug_log_has_whole_requests_and_replies_but_no_key(dial, server, caplog):
    caplog.set_level("DEBUG", "chat.backends")
    backend = dial(server.url, keys={server.url: "hunter2"})
    says(server, "Hel", "lo", CUT)
    await backend.describe(MODEL)
    await hear(backend)
    says(server, {"status": 401, "error": "wrong key hunter2"})
    await hear(backend)
    for part in ("llama.context_length", '"content": "Hi"', "'Hello'", "wrong key"):
        assert part in caplog.text
    assert "hunter2" not in caplog.text


async def test_loading_warming_and_chatting_never_differ_in_what_reloads(server, backend):
    server.max_context = 8192
    request = replace(HELLO, model="Replay", options={"num_ctx": 9000, "num_predict": 50})
    assert await backend.window(request) == 8192
    assert (await backend.warm(request)).prompt_tokens > 0
    await hear(backend, request)
    load, warm, chat = *server.warmups, *server.requests
    assert load == chat | {"messages": [], "stream": False}
    assert warm == chat | {"options": {"num_ctx": 9000, "num_predict": 1}, "stream": False}


async def test_the_window_is_the_loaded_one_not_the_trained_one(server, backend):
    server.context = 4096
    assert await backend.window(HELLO) == 4096


async def test_a_window_that_the_server_hides(server, backend):
    server.routes["/api/ps"] = lambda handler: handler.refuse(403, "no")
    assert await backend.window(HELLO) is None
    assert await backend.window(replace(HELLO, options={"num_ctx": 10**6})) == 131072


async def test_a_cloud_model_is_not_loaded(server, backend):
    server.shown[MODEL] = {"remote_host": "https://ollama.com:443"}
    assert await backend.window(HELLO) == 131072
    assert not server.warmups


async def test_a_keep_alive_of_zero_does_not_turn_loading_into_unloading(server, backend):
    request = replace(HELLO, keep_alive=0)
    await backend.window(request)
    await hear(backend, request)
    assert (server.warmups[0]["keep_alive"], server.requests[0]["keep_alive"]) == ("30s", 0)
