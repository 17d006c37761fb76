import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.backends.address import parse_address
from chat.backends.connect import authorization, connect, secrets
from chat.config.settings import Settings
from chat.text.catalogue import Problem
from tools.util.network import proxy_for


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (None, "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("http://0.0.0.0:8080/", "http://127.0.0.1:8080"),
        (":1234", "http://127.0.0.1:1234"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("[::]:99", "http://[::1]:99"),
        ("http://localhost", "http://localhost:80"),
        (' "Box.Example:1" ', "http://box.example:1"),
        ("'box'", "http://box:11434"),
        ("HTTPS://box.example/ollama/", "https://box.example/ollama"),
        ("ollama.com", "https://ollama.com"),
        ("box:8000/v1/", "http://box:8000/v1"),
        ("https://me:p@ss/word@box.example:8443", "https://box.example:8443"),
        ("模型.example", "http://xn--xgs754b.example:11434"),
    ],
)
def test_every_usual_form_of_host(host, url):
    assert connect(Settings(host=host)).url == url


@pytest.mark.parametrize(
    "host",
    ["box:port", "box:99999", "box:0", "ftp://box", "11434", "a b", "[::1", "[box]", "1.2.3.999"],
)
def test_a_malformed_host_is_named(host):
    with pytest.raises(Problem, match="not a server address") as raised:
        connect(Settings(host=host))
    assert host in str(raised.value)


@pytest.mark.parametrize("host", ["http://me:hunter2@box:port", "box/v1?key=hunter2"])
def test_a_malformed_host_is_shown_without_its_secret(host):
    with pytest.raises(Problem) as raised:
        connect(Settings(host=host))
    assert "hunter2" not in str(raised.value)


@given(st.text('htps:/@[].%01a-_ "v模?', max_size=20) | st.text(max_size=10))
def test_any_text_is_refused_or_read_to_a_url_that_reads_the_same(text):
    try:
        address = parse_address(text)
    except Problem:
        return
    assert parse_address(address.url).origin == address.origin


def test_locality_and_kind():
    assert all(connect(Settings(host=host)).is_local for host in ("localhost", "127.1.2.3", "::1"))
    assert not connect(Settings(host="localhost.example")).is_local
    assert connect(Settings(host="box/v1/ollama")).manages_models
    assert not connect(Settings(host="box/openai/v1")).manages_models


@pytest.mark.parametrize(
    ("set_for", "host", "sent"),
    [
        ("https://box.example", "https://BOX.example:443/v1", True),
        ("box.example", "box.example:11434", True),
        ("box.example", "https://box.example", True),
        ("https://box.example", "http://box.example:443", False),
        ("https://box.example", "box.example", False),
        ("box.example", "box.example:8000", False),
        ("box.example", "box.example.org", False),
        ("not a host", "box.example", False),
    ],
)
def test_a_key_belongs_to_one_host(set_for, host, sent):
    header = authorization(parse_address(host), Settings(keys={set_for: " k\n"}))
    assert header == ("Bearer k" if sent else "")


def test_each_path_of_a_gateway_can_have_its_own_key():
    settings = Settings(keys={"https://box/a/v1": "a", "https://box/b/v1": "b"})
    assert authorization(parse_address("https://box/b/v1"), settings) == "Bearer b"


def test_ollamas_key_is_for_its_cloud_over_https_alone(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "cloud")
    hosts = [
        "ollama.com",
        "https://ollama.com/v1",
        "http://ollama.com",
        "",
        "https://ollama.com.cn",
    ]
    sent = [authorization(parse_address(host), Settings()) for host in hosts]
    assert sent == ["Bearer cloud", "Bearer cloud", "", "", ""]


def test_a_key_that_no_header_can_carry_is_refused_unshown():
    with pytest.raises(Problem, match="Copy it again") as raised:
        connect(Settings(host="box", keys={"box": "hunter2\r\nX: y"}))
    assert "hunter2" not in str(raised.value)


def test_secrets_are_all_keys_and_passwords(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "cloud")
    monkeypatch.setenv("OLLAMA_HOST", "token@other")
    settings = Settings(host="me:p%40ss@box", keys={"elsewhere": "key", "unset": ""})
    assert secrets(settings) == {"cloud", "token", "p@ss", "key"}


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("127.0.0.1", "", True),
        ("::1", "", True),
        ("box.example", "[::1],fe80::/10", False),
        ("box.example", "other, .example", True),
        ("box.example", "*.example", True),
        ("box.example", "box.example:11434", True),
        ("box.example", "*", True),
        ("192.168.1.9", "192.168.0.0/16", True),
        ("192.169.1.9", "192.168.0.0/16", False),
        ("fd00::1", "[fd00::1]", True),
    ],
)
def test_which_hosts_go_through_the_proxy(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv("ALL_PROXY", "socks://proxy.invalid:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(("http", host, 11434)) == (None if direct else "socks5://proxy.invalid:1")


def test_a_chat_imports_nothing_heavy(server):
    program = f"""
import asyncio, sys
from chat.backends.connect import connect
from chat.config.settings import Settings
backend = connect(Settings(host="{server.url}"))
assert asyncio.run(backend.models())
print(*{{"ollama", "pydantic", "httpx", "anyio"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""
