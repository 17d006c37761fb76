import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chat.backends.base import BadToolCall, Overflow, Request, StreamCut, UnknownModel
from chat.backends.connect import connect
from chat.config.settings import Settings
from sessions.messages import Attachment, Message, ToolCall
from tests.chat.backends.replies import HELLO, TOOL, hear, says
from tests.support.server import CUT, MODEL

pytestmark = pytest.mark.anyio


@pytest.fixture
def backend(dial, server):
    serve_as(server, owned_by="someone")
    return dial(f"{server.url}/v1")


def serve_as(server, **entry):
    server.routes["/v1/models"] = {"data": [{"id": MODEL, **entry}]}
    server.routes["/api/version"] = lambda handler: handler.reply({"detail": "Not Found"}, 404)


def fragment(index=None, id=None, **function):
    return {"tool_calls": [{"index": index, "id": id, "function": function}]}


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_reasoning_streams_and_goes_back_under_the_servers_name(server, backend, field):
    says(server, b": keep-alive\n\n", {field: "Hmm", "content": None}, "Hi")
    heard = await hear(backend)
    assert (heard.thinking, heard.content, heard.usage.reply_tokens) == ("Hmm", "Hi", 10)
    planned = Message("assistant", "", "Hmm", (ToolCall("c", "add", {"a": "一"}),))
    await hear(backend, Request(MODEL, [planned, Message("tool", "2", call_id="c")]))
    function = {"name": "add", "arguments": '{"a": "一"}'}
    calls = [{"id": "c", "type": "function", "function": function}]
    assert server.requests[1]["messages"] == [
        {"role": "assistant", "content": "", "tool_calls": calls, field: "Hmm"},
        {"role": "tool", "content": "2", "tool_call_id": "c"},
    ]


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text(max_size=3), st.text(max_size=5), max_size=3), st.integers(1, 9))
def test_interleaved_fragments_make_whole_calls(server, arguments, size):
    text = json.dumps(arguments)
    steps = [fragment(0, "a", name="add"), fragment(1, "b", name="sub")]
    for at in range(0, len(text), size):
        steps += [fragment(index, arguments=text[at : at + size]) for index in (0, 1)]
    says(server, *steps)
    heard = asyncio.run(hear(connect(Settings(host=f"{server.url}/v1"))))
    assert heard.calls == [ToolCall("a", "add", arguments), ToolCall("b", "sub", arguments)]


@pytest.mark.parametrize(("index", "ids"), [(0, "ab"), (None, "ab"), (None, [None, None])])
async def test_whole_calls_that_are_not_numbered_apart(server, backend, index, ids):
    first, second = ids
    says(
        server,
        fragment(index, first, name="add", arguments='{"a": 1}'),
        fragment(index, second, name="add", arguments={"a": 2}),
    )
    assert [call.arguments for call in (await hear(backend)).calls] == [{"a": 1}, {"a": 2}]


async def test_an_unfinished_call_is_never_run(server, backend):
    half = fragment(0, "a", name="add", arguments='{"a": ')
    says(server, half)
    assert isinstance((await hear(backend)).problem, BadToolCall)
    says(server, half, {"done_reason": "length"})
    heard = await hear(backend)
    assert (heard.calls, heard.usage.hit_limit) == ([], True)
    says(server, "Let me", fragment(0, "a", name="add"), CUT)
    heard = await hear(backend)
    assert (heard.content, heard.calls, type(heard.problem)) == ("Let me", [], StreamCut)


async def test_usage_after_the_finish_and_no_done_marker(server, backend):
    says(
        server,
        b'data:{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\r\n\r\n',
        b'data: {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 1}}\n\n',
        CUT,
    )
    heard = await hear(backend)
    assert (heard.content, heard.usage.prompt_tokens) == ("Hi", 5)


@pytest.mark.parametrize(
    "step", [{"error": {"message": "boom"}}, b'error: {"message": "boom"}\n\n']
)
async def test_an_error_in_mid_stream(server, backend, step):
    says(server, "So far", step)
    heard = await hear(backend)
    assert heard.content == "So far"
    assert "mid-reply: boom" in str(heard.problem)


async def test_options_format_and_images_are_translated(server, backend):
    message = Message("user", "See", attachments=(Attachment("a.jpg", "image", "/9j/4A"),))
    options = {"num_ctx": 8192, "num_predict": 9, "temperature": 0, "top_k": 5}
    await hear(backend, Request(MODEL, [message], [TOOL], "max", options, {"type": "object"}, "1m"))
    image = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,/9j/4A"}}
    schema = {"name": "answer", "schema": {"type": "object"}}
    assert server.requests[0] == {
        "model": MODEL,
        "messages": [{"role": "user", "content": [{"type": "text", "text": "See"}, image]}],
        "tools": [TOOL],
        "reasoning_effort": "high",
        "response_format": {"type": "json_schema", "json_schema": schema},
        "max_tokens": 9,
        "temperature": 0,
        "top_k": 5,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


async def test_a_server_that_refuses_tools_is_asked_without_them(server, backend):
    server.capabilities = ["completion"]
    for _ in range(2):
        assert (await hear(backend, replace(HELLO, tools=[TOOL]))).content == "Hello."
    assert ["tools" in request for request in server.requests] == [True, False, False]
    assert not (await backend.describe(MODEL)).tools


async def test_a_server_that_cannot_turn_reasoning_off_is_asked_without_that(server, backend):
    refusal = [{"status": 400, "error": "Unrecognized request argument supplied: reasoning_effort"}]
    server.script = lambda body: refusal if "reasoning_effort" in body else ["Hi"]
    for _ in range(2):
        assert (await hear(backend, replace(HELLO, think=False))).content == "Hi"
    assert ["reasoning_effort" in request for request in server.requests] == [True, False, False]
    assert (await hear(backend, replace(HELLO, think="low"))).problem.key == "backend.refused"


async def test_the_window_is_the_users_word_only_where_the_server_is_silent(dial, server, backend):
    stated = replace(HELLO, options={"num_ctx": 5000})
    assert (await backend.window(HELLO), await backend.window(stated)) == (None, 5000)
    serve_as(server, owned_by="vllm", max_model_len=32768)
    assert await dial(backend.url).window(stated) == 32768


async def test_llama_cpp_tells_its_window_and_abilities(server, backend):
    serve_as(server, owned_by="llamacpp", meta={"n_params": 135})
    server.routes["/props?model=replay%3Alatest"] = {
        "default_generation_settings": {"n_ctx": 2048},
        "modalities": {"vision": False},
    }
    assert await backend.window(HELLO) == 2048
    info = await backend.describe(MODEL)
    assert (info.vision, info.parameters) == (False, 135)
    await hear(backend, replace(HELLO, think=False))
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


async def test_lm_studio_tells_its_window(server, backend):
    serve_as(server, owned_by="organization_owner")
    facts = {"type": "llm", "loaded_context_length": 4096, "max_context_length": 32768}
    server.routes["/api/v0/models/replay%3Alatest"] = facts
    assert await backend.window(HELLO) == 4096


async def test_an_ollama_behind_v1_is_recognised(dial, server):
    server.context, server.capabilities = 4096, ["completion"]
    backend = dial(f"{server.url}/v1")
    assert not (await backend.describe("replay")).tools
    assert await backend.window(replace(HELLO, options={"num_ctx": 9000})) == 4096


async def test_an_ollama_behind_v1_never_truncates_a_prompt(dial, server):
    server.context = 4096
    backend = dial(f"{server.url}/v1")
    await backend.window(HELLO)
    fits, too_long = (Request(MODEL, [Message("user", "word " * n)]) for n in (3000, 5000))
    assert (await hear(backend, fits)).content == "Hello."
    assert isinstance((await hear(backend, too_long)).problem, Overflow)
    assert len(server.requests) == 1


async def test_models(server, backend):
    names = ["old", "text-embedding-3", "big:cloud", "new"]
    server.routes["/v1/models"] = {"data": [{"id": n, "created": i} for i, n in enumerate(names)]}
    assert await backend.models() == ["new", "old"]
    with pytest.raises(UnknownModel, match="does not offer nope"):
        await backend.describe("nope")


async def test_a_gateway_that_lists_no_models(server, backend):
    server.routes["/v1/models"] = lambda handler: handler.reply(b"", 404)
    assert (await hear(backend)).content == "Hello."


async def test_warming_asks_for_one_token(server, backend):
    assert (await backend.warm(HELLO)).prompt_tokens > 0
    assert (server.warmups[0]["max_tokens"], server.requests) == (1, [])


@pytest.mark.parametrize("path", ["/api/paas/v4", "/api/v3", "/v1beta/openai"])
@pytest.mark.parametrize("tail", ["/", "/chat/completions"])
async def test_an_api_under_another_path(dial, server, path, tail):
    def chat(handler):
        handler.v1 = True
        handler.serve_model(handler.body)

    server.routes[f"{path}/models"] = {"data": [{"id": "another"}]}
    server.routes[f"{path}/chat/completions"] = chat
    assert (await hear(dial(server.url + path + tail))).content == "Hello."
    assert [visited for visited, _ in server.visits] == list(server.routes)


async def test_content_as_a_list_of_parts(server, backend):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm"}]}
    says(server, {"content": [thought, {"type": "text", "text": "Hi"}]}, "!")
    heard = await hear(backend)
    assert (heard.thinking, heard.content) == ("Hmm", "Hi!")


@pytest.mark.parametrize(
    ("steps", "values"),
    [
        ([(0, "add", '{"a": 1}'), (0, "add", '{"a": 2}')], [1, 2]),
        ([(0, "add", ""), (0, "", '{"a": 1}'), (0, "add", ""), (0, "", '{"a": 2}')], [1, 2]),
        ([(0, "add", '{"a"'), (0, "add", ": 1}"), (0, "add", "")], [1]),
        ([(0, "add", '{"a"'), (1, "", ": "), (2, "", "1}"), (3, "add", '{"a": 2}')], [1, 2]),
    ],
)
async def test_calls_with_no_ids_and_odd_indexes(server, backend, steps, values):
    says(server, *(fragment(index, name=name, arguments=text) for index, name, text in steps))
    assert [call.arguments["a"] for call in (await hear(backend)).calls] == values


@pytest.mark.parametrize(
    "words",
    [
        "Missing `reasoning_content` field in the assistant message at message index 0",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    ],
)
@pytest.mark.parametrize("thinking", ["Hmm", ""])
async def test_a_resumed_session_sends_reasoning_where_it_is_required(
    server, backend, words, thinking
):
    refusal = [{"status": 400, "error": words}]
    server.script = lambda body: ["Hi"] if "reasoning_content" in body["messages"][0] else refusal
    planned = Message("assistant", "", thinking, (ToolCall("c", "add", {}),))
    heard = await hear(backend, Request(MODEL, [planned, Message("tool", "2", call_id="c")]))
    assert heard.content == "Hi"
    assert server.requests[1]["messages"][0]["reasoning_content"] == thinking


@pytest.mark.parametrize(
    ("status", "words", "key"),
    [
        (400, "Range of input length should be [1, 30720]", "overflow"),
        (400, "Invalid request: Your request exceeded model token limit: 8192", "overflow"),
        (500, "error loading model: tensor 'output.weight' not found", "server_error"),
    ],
)
async def test_other_servers_words(server, backend, status, words, key):
    says(server, {"status": status, "error": words})
    assert (await hear(backend)).problem.key == f"backend.{key}"
