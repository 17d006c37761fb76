import asyncio
import json

import pytest

from chat.backends.base import Overflow, Request, UnknownModel
from chat.backends.connect import connect
from chat.config.settings import Settings
from sessions.messages import Message, ToolCall
from tests.chat.backends.replies import hear

pytestmark = pytest.mark.anyio
QUESTION = [Message("user", "What is the capital of France?")]
BRIEF = {"temperature": 0, "num_predict": 12}


@pytest.fixture(params=["Ollama", "Ollama's /v1", "llama.cpp"])
def real(request, anyio_backend, dial):
    server = request.getfixturevalue("real_llamacpp" if "cpp" in request.param else "real_ollama")
    return dial(server.url + "/v1" * ("/v1" in request.param)), server.model


async def test_it_describes_its_model_and_answers(real):
    backend, model = real
    assert model in await backend.models()
    assert not (await backend.describe(model)).tools
    request = Request(model, QUESTION, options=BRIEF)
    assert 2048 <= await backend.window(request) <= 8192
    warmed, heard = await backend.warm(request), await hear(backend, request)
    assert "Paris" in heard.content
    assert heard.usage.prompt_tokens == warmed.prompt_tokens > 0
    with pytest.raises(UnknownModel):
        await backend.describe("no-such-model")


async def test_it_takes_back_a_call_and_its_result(real):
    backend, model = real
    call = Message("assistant", calls=(ToolCall("abc123def", "look_up", {"what": "capital"}),))
    result = Message("tool", "Paris", call_id="abc123def", tool_name="look_up")
    heard = await hear(backend, Request(model, [*QUESTION, call, result], options=BRIEF))
    assert heard.problem is None


async def test_it_follows_a_schema(real):
    backend, model = real
    schema = {"type": "object", "properties": {"city": {"const": "Paris"}}, "required": ["city"]}
    schema["additionalProperties"] = False
    options = BRIEF | {"num_predict": 60}
    heard = await hear(backend, Request(model, QUESTION, options=options, format=schema))
    assert json.loads(heard.content) == {"city": "Paris"}


@pytest.mark.parametrize("fixture", ["real_ollama", "real_llamacpp"])
def test_an_oversized_prompt_is_an_overflow(request, fixture):
    url, model = request.getfixturevalue(fixture)
    oversized = Request(model, [Message("user", "word " * 9000)])
    assert isinstance(asyncio.run(hear(connect(Settings(host=url)), oversized)).problem, Overflow)
