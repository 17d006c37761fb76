"""Web search, on stand-ins that reply in each service's documented form."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from chat.app import make_workspace
from chat.config.environment import load_settings
from chat.config.folders import Folders
from tests.support.running import call, in_order
from tests.support.server import Replay

pytestmark = pytest.mark.anyio

KEY = "sk-search-0123456789"
PAGES = [(f"标题 {n}", f"https://example.org/{n}", f"text {n} " + "长" * 900) for n in range(7)]
RESULTS = [{"title": title, "url": url, "content": text} for title, url, text in PAGES]
VALUES = [{"id": None, "name": t, "url": u, "snippet": "…", "summary": s} for t, u, s in PAGES]
REPLIES = {
    "searxng": {"query": "q", "results": RESULTS, "answers": [], "unresponsive_engines": []},
    "ollama": {"results": RESULTS},
    "bocha": {"code": 200, "msg": None, "data": {"webPages": {"value": VALUES}, "videos": None}},
}


@pytest.fixture
def service():
    with Replay() as server:
        yield server


@pytest.fixture
async def search(service, home, tmp_path):
    async def run(name, reply, status=200):
        def answer(handler):
            service.asked = handler.command, handler.path, handler.body, handler.headers
            handler.reply(reply, status, Location="/elsewhere")

        service.routes["*"] = answer
        table = f'service = "{name}"\nurl = "{service.url}/"\nkey = "{KEY}"'
        (home / "config.toml").write_text(f"[web_search]\n{table}")
        folders = Folders.find()
        workspace = make_workspace(
            tmp_path, load_settings(folders), folders, print, keeps_logs=False
        )
        try:
            prepared = await workspace.prepare("web_search", {"query": f"台北\n{KEY}"})
            assert prepared.permission.detail == "台北 [secret hidden]"
            assert not service.visits
            return await prepared.run(2400, print)
        finally:
            await workspace.close()

    return run


@pytest.mark.parametrize(
    ("name", "request_line"),
    [
        ("searxng", "GET /search"),
        ("ollama", "POST /api/web_search"),
        ("bocha", "POST /v1/web-search"),
    ],
)
async def test_each_service_is_asked_and_read(search, service, name, request_line):
    result = await search(name, REPLIES[name])
    method, path, body, headers = service.asked
    assert f"{method} {urlsplit(path).path}" == request_line
    assert (body.get("query") or parse_qs(urlsplit(path).query)["q"][0]) == "台北 [secret hidden]"
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert [url for url, _ in result.sources] == [url for _, url, _ in PAGES[:5]]
    assert "https://example.org/4\n标题 4\ntext 4 长" in result.content
    assert "Cut to fit" not in result.content
    assert result.summary.values["query"] == "台北 [secret hidden]"


@pytest.mark.parametrize(
    ("name", "reply", "status", "key"),
    [
        ("searxng", b"<h1>Forbidden</h1>", 403, "web.needs_json"),
        ("searxng", b"<html>", 200, "web.not_results"),
        ("searxng", {"results": [], "unresponsive_engines": [["a", "b"]]}, 200, "web.no_engines"),
        ("searxng", {"results": [1, {"url": "javascript:x"}, {"url": 2}]}, 200, "web.searched"),
        ("ollama", {"error": f"bad key {KEY}"}, 401, "web.failed"),
        ("ollama", b"", 307, "web.failed"),
        ("bocha", {"code": "401", "message": "Invalid API KEY"}, 401, "web.failed"),
        ("bocha", {"code": 200, "data": {"webPages": None}}, 200, "web.searched"),
    ],
)
async def test_a_bad_reply_is_one_line(search, service, name, reply, status, key):
    result = await search(name, reply, status)
    assert (result.summary.key, result.sources, len(service.visits)) == (key, (), 1)
    assert KEY not in repr(result)


def test_a_variable_is_for_the_services_own_address(home, monkeypatch):
    monkeypatch.setenv("BOCHA_API_KEY", KEY)
    for more, key in {"": KEY, 'url = "http://127.0.0.1"': ""}.items():
        (home / "config.toml").write_text(f'[web_search]\nservice = "Bocha"\n{more}')
        assert load_settings(Folders.find()).web_search.key == key


def test_it_is_offered_once_set_up_and_its_results_are_cited(ollark, model, service, home):
    service.routes["*"] = REPLIES["searxng"]
    (home / "config.toml").write_text('[web_search]\nservice = "ollama"')
    assert "OLLAMA_API_KEY" in ollark("hi").stderr
    assert "web_search" not in json.dumps(model.requests)
    (home / "config.toml").write_text(f'[web_search]\nurl = "{service.url}"')
    model.script = in_order([call("web_search", query="news")], ["Quiet."])
    assert (
        "https://example.org/0 · https://example.org/1" in ollark("--yes", "-s", "s", "hi").stderr
    )
    assert "example.org/4" in ollark("sessions", "show", "s").stdout


def test_an_address_is_shown_decoded_but_stays_text(ollark, model, service, home):
    kept = "%20%2F%0A%1B-%E2%80%AE-%C2%9B-%E2%80%8B-%E3%85%A4-%E3%80%80-%D7%90-%D6%D0-%E5%8F"
    url = f"https://example.org/%E5%8F%B0%e5%8c%97/{kept}"
    service.routes["*"] = {"results": [{"url": url, "title": "T"}]}
    (home / "config.toml").write_text(f'[web_search]\nurl = "{service.url}"')
    model.script = lambda request: (
        ["Quiet."] if len(request["messages"]) > 2 else [call("web_search", query="news")]
    )
    assert f"https://example.org/台北/{kept}\n" in ollark("--yes", "hi").stderr
    assert url in model.requests[-1]["messages"][-1]["content"]
    assert ollark.events("--yes", "hi")[-1]["sources"][0]["path"] == url
