import asyncio
import gzip
import socket
import struct
import sys
import threading
from base64 import b64encode

import pytest

from chat.backends import json_client, model_manager
from chat.backends.base import Overflow, StreamCut, Unreachable
from chat.text.catalogue import Problem
from tests.chat.backends.replies import HELLO, hear, says
from tests.support.server import DROP, MODEL, OVERFLOW, Replay

pytestmark = pytest.mark.anyio
needs_openssl_trust = pytest.mark.skipif(sys.platform != "linux", reason="trusts by SSL_CERT_FILE")


@pytest.fixture(params=["server", pytest.param("secure_server", marks=needs_openssl_trust)])
def either_server(request):
    """Plain HTTP and HTTPS go through different transports."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def keys_seen(server):
    return [headers["Authorization"] for _, headers in server.visits]


def redirect(status, target):
    return lambda handler: handler.reply({}, status, Location=target + handler.path)


def raw(data):
    def answer(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return answer


async def test_a_server_that_is_down(dial, closed_port):
    with pytest.raises(Unreachable, match=f"http://{closed_port}.*ollama serve"):
        await dial(f"me:hunter2@{closed_port}").models()
    assert isinstance((await hear(dial(closed_port))).problem, Unreachable)


@pytest.mark.parametrize("first", [[], ["Hel"]], ids=["before the first token", "in mid-reply"])
@pytest.mark.parametrize("path", ["", "/v1"])
async def test_cancelling_hangs_up_during_a_silence(dial, either_server, first, path):
    silent = threading.Event()

    def script(request):
        yield from first
        silent.set()
        yield threading.Event()

    either_server.script = script
    listening = asyncio.create_task(hear(dial(either_server.url + path)))
    assert await asyncio.to_thread(silent.wait, 10)
    listening.cancel()
    assert await asyncio.to_thread(either_server.hung_up.wait, 10)
    assert listening.cancelled()


@pytest.mark.parametrize("path", ["", "/v1"])
async def test_closing_the_stream_hangs_up(dial, either_server, path):
    says(either_server, "Hel", threading.Event())
    stream = dial(either_server.url + path).stream(HELLO)
    assert (await anext(stream)).content == "Hel"
    await stream.aclose()
    assert await asyncio.to_thread(either_server.hung_up.wait, 10)


async def test_a_broken_connection_keeps_the_text(dial, either_server):
    says(either_server, "Half", DROP)
    heard = await hear(dial(either_server.url))
    assert heard.content == "Half"
    assert isinstance(heard.problem, StreamCut)


async def test_only_a_look_up_times_out(dial, either_server, monkeypatch):
    backend = dial(either_server.url)
    monkeypatch.setattr(json_client, "LOOKUP_TIMEOUT", 0.05)
    either_server.routes["/api/tags"] = lambda handler: handler.wait_for(threading.Event())
    with pytest.raises(Problem, match="does not answer"):
        await backend.models()
    says(either_server, 0.2, "Worth the wait.")
    assert (await hear(backend)).content == "Worth the wait."


@needs_openssl_trust
async def test_https_with_a_key_uses_one_connection(dial, secure_server):
    ports = []

    def chat(handler):
        ports.append(handler.client_address)
        handler.serve_model(handler.body)

    secure_server.routes["/api/chat"] = chat
    backend = dial(secure_server.url, keys={secure_server.url: "k"})
    assert [(await hear(backend)).content for _ in range(2)] == ["Hello."] * 2
    assert keys_seen(secure_server) == ["Bearer k"] * 2
    assert len(set(ports)) == 1


async def test_an_untrusted_certificate_gets_no_key(dial, secure_server, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Problem, match="not trusted"):
        await dial(secure_server.url, keys={secure_server.url: "k"}).models()
    assert not secure_server.visits


async def test_a_login_in_the_address(dial, server):
    await dial(server.url.replace("//", "//me:p%40ss@")).describe(MODEL)
    assert set(keys_seen(server)) == {f"Basic {b64encode(b'me:p@ss').decode()}"}


async def test_a_path_is_kept_as_a_prefix(dial, server):
    server.routes["/team/ollama/api/show"] = {"capabilities": ["tools"]}
    assert (await dial(f"{server.url}/team/ollama/").describe(MODEL)).tools


async def test_a_key_does_not_follow_a_redirect(dial, server):
    with Replay() as elsewhere:
        server.routes["*"] = redirect(307, elsewhere.url)
        assert (await hear(dial(server.url, keys={server.url: "k"}))).content == "Hello."
        assert (set(keys_seen(server)), keys_seen(elsewhere)) == ({"Bearer k"}, [None])


async def test_a_server_that_compresses_unasked_is_understood(dial, server):
    page = gzip.compress(b'{"version": "9"}')
    server.routes["*"] = raw(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + page)
    assert await dial(server.url).version() == "9"


async def test_a_load_balancer_gets_its_cookie_back(dial, server):
    server.routes["*"] = raw(b'HTTP/1.1 200 OK\r\nSet-Cookie: node=2\r\n\r\n{"version": "9"}')
    backend = dial(server.url)
    assert [await backend.version(), await backend.version()] == ["9", "9"]
    assert server.visits[-1][1]["Cookie"] == "node=2"


async def test_a_chinese_prefix_is_escaped(dial, server):
    server.routes["/%E6%A8%A1%20/api/version"] = {"version": "9"}
    assert await dial(f"{server.url}/模%20").version() == "9"


@pytest.mark.parametrize("path", ["", "/v1", "/api/v3"])
async def test_a_redirect_that_loses_the_message_names_the_new_address(dial, server, path):
    with Replay() as elsewhere:
        elsewhere.routes["/api/v3/models"] = {"data": []}
        server.routes["*"] = redirect(301, elsewhere.url)
        problem = (await hear(dial(server.url + path))).problem
        assert f"redirects to {elsewhere.url}{path}." in str(problem)


async def test_a_dead_address_of_a_name_does_not_hold_up_its_next(dial, server, monkeypatch):
    async def resolve(host, port, **options):
        places = full.getsockname(), server.server_address
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", place) for place in places]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    # With its queue full, it leaves a caller waiting, as an IPv6 address behind a firewall does.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        assert await dial("localhost").models() == [MODEL]


async def test_an_ipv6_address(dial):
    async def answer(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b'HTTP/1.1 200 OK\r\n\r\n{"version": "9"}')
        writer.close()

    heads = []
    try:
        listener = await asyncio.start_server(answer, "::1", 0)
    except OSError:
        pytest.skip("needs IPv6")
    async with listener:
        host = f"[::1]:{listener.sockets[0].getsockname()[1]}"
        assert await dial(host).version() == "9"
    assert f"Host: {host}\r\n".encode() in heads[0]


@pytest.mark.parametrize(
    "rest",
    [
        b'Content-Length: 16\r\n\r\n{"version": "9"}\0junk',
        b"Transfer-Encoding: chunked\r\n\r\n"
        b'2;a=b\r\n{"\r\nE\r\nversion": "9"}\r\n0\r\nA: b\r\n\r\n',
    ],
    ids=["bytes after the end", "extensions and trailers"],
)
async def test_odd_framing(dial, server, rest):
    server.routes["*"] = raw(b"HTTP/1.1 200 OK\r\n" + rest)
    assert await dial(server.url).version() == "9"


async def test_a_reset_keeps_the_text(dial, server):
    def answer(handler):
        handler.send_line({"message": {"content": "Half"}})
        handler.wait_for(heard)
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(handler.connection.detach())
        handler.close_connection = True

    heard, server.routes["/api/chat"] = threading.Event(), answer
    stream = dial(server.url).stream(HELLO)
    assert (await anext(stream)).content == "Half"
    heard.set()
    with pytest.raises(StreamCut):
        await anext(stream)


@pytest.mark.parametrize("key", ["hunter2", "k9z"])
async def test_a_key_that_the_server_quotes_is_not_shown(dial, server, key):
    server.routes["*"] = lambda handler: handler.refuse(401, f"wrong key: {key}")
    problem = (await hear(dial(server.url, keys={server.url: key}))).problem
    assert "wants a valid key" in str(problem)
    assert key not in f"{problem} {problem.values}"


async def test_a_dummy_key_does_not_garble_an_error(dial, server):
    server.routes["*"] = lambda handler: handler.refuse(400, OVERFLOW)
    assert isinstance((await hear(dial(server.url, keys={server.url: "x"}))).problem, Overflow)


async def test_loopback_ignores_the_proxy(dial, server, monkeypatch, closed_port):
    monkeypatch.setenv("HTTP_PROXY", f"http://{closed_port}")
    monkeypatch.setenv("ALL_PROXY", f"socks://{closed_port}")
    monkeypatch.setenv("NO_PROXY", "[::1],fe80::/10")
    assert await dial(server.url).models() == [MODEL]


async def test_another_host_goes_through_the_proxy(dial, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removeprefix("http://"))
    server.routes["http://box.invalid:11434/api/show"] = {"capabilities": ["vision"]}
    assert (await dial("box.invalid").describe(MODEL)).vision


@pytest.mark.parametrize(
    ("scheme", "message"),
    [("http", "through your proxy"), ("socks", "through your proxy"), ("ftp", "cannot be used")],
)
async def test_a_proxy_that_fails_is_blamed(dial, monkeypatch, closed_port, scheme, message):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{closed_port}")
    with pytest.raises(Problem, match=message) as raised:
        await dial("box.invalid").models()
    assert "hunter2" not in str(raised.value)


async def test_a_socks_proxy_that_is_none(dial, monkeypatch):
    async def greet(reader, writer):
        await reader.read(1)
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        with pytest.raises(Unreachable, match="through your proxy"):
            await dial("box.invalid").models()


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 OK\r\n\r\n<html>\nLog in to the Wi-Fi\n</html>",
        b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n[1]",
        b'HTTP/1.1 200 OK\r\n\r\n{"models": [1], "message": {"content": 1}}\n',
        b"SSH-2.0-OpenSSH_9.6\r\n",
    ],
)
async def test_something_else_at_the_address(dial, server, answer):
    server.routes["*"] = raw(answer)
    with pytest.raises(Problem, match="not a model server's answer"):
        await dial(server.url).models()
    assert "not a model server's answer" in str((await hear(dial(server.url))).problem)


async def test_a_reply_that_ends_by_closing_the_connection(dial, server):
    last = b'{"message": {"content": "Hi"}, "done": true}'
    server.routes["*"] = raw(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\n" + last)
    heard = await hear(dial(server.url))
    assert (heard.content, heard.problem) == ("Hi", None)


def endless(head, piece):
    def answer(handler):
        handler.wfile.write(head)
        while True:
            handler.wfile.write(piece * 2**16)

    return answer


@pytest.mark.parametrize(
    "answer",
    [
        endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x"),
        endless(b"HTTP/1.1 500 Oops\r\n\r\n", b"x\n"),
        endless(b"HTTP/1.1 307 Moved\r\nLocation: /there\r\n\r\n", b"x\n"),
        raw(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(2**25), 1)),
    ],
    ids=["line", "error", "redirect", "compressed"],
)
async def test_an_answer_with_no_end_is_refused(dial, server, answer):
    server.routes["*"] = answer
    backend = dial(server.url)
    assert "over 32 MB" in str((await hear(backend)).problem)
    with pytest.raises(Problem, match="over 32 MB"):
        await backend.models()
    with pytest.raises(Problem, match="over 32 MB"):
        await model_manager.pull(backend.http, "tiny", print)


async def test_a_look_up_of_endless_lines_or_headers_is_refused(dial, server):
    server.routes["*"] = endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x\n")
    with pytest.raises(Problem, match="over 32 MB"):
        await dial(server.url).models()
    server.routes["*"] = endless(b"HTTP/1.1 200 OK\r\nName: ", b"x")
    with pytest.raises(Problem, match="not a model server's answer"):
        await dial(server.url).models()
