"""What is sent to an Ollama depends on its version."""

from dataclasses import replace

import pytest

from tests.chat.backends.replies import HELLO, hear, says

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("version", "has_shift", "has_option"),
    [
        ("0.24.0", True, True),
        ("", True, True),
        ("0.30.0", False, True),
        ("0.34.2-rc0", False, False),
    ],
)
async def test_shift_and_typical_p(dial, server, version, has_shift, has_option):
    server.routes["/api/version"] = {"version": version}
    backend, request = dial(server.url), replace(HELLO, options={"typical_p": 0.9})
    await backend.window(request)
    await hear(backend, request)
    for body in (*server.warmups, *server.requests):
        assert ("shift" in body, "typical_p" in body["options"]) == (has_shift, has_option)
        assert body["truncate"] is False


async def test_a_reply_past_the_window_is_cut_off_where_the_server_goes_on(dial, server):
    server.routes["/api/version"], server.context = {"version": "0.33.0"}, 256
    backend = dial(server.url)
    await backend.window(HELLO)
    assert not (await hear(backend)).usage.hit_limit
    says(server, "long", {"prompt_eval_count": 200, "eval_count": 100})
    assert (await hear(backend)).usage.hit_limit
    says(server, *["a"] * 2560)
    heard = await hear(backend)
    assert (len(heard.content), heard.usage.hit_limit) == (257, True)
