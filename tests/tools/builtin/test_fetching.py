import os
import re
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.tools.conftest import worded
from tests.tools.documents.files import docx, notebook, pdf
from tools.builtin import web_pages

pytestmark = pytest.mark.anyio

PAGE = """<html><head><style>p {color: red}</style><script>track()</script></head>
<body><nav><a href="/">Home</a></nav><h1>系统状态</h1><p>一切正常 &amp; <b>well</b>.</p>
<pre>def f():\n    pass</pre></body></html>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages.get(self.path, (404, {}, b"No such page"))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    servers = []

    def serve(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.pages, server.asked = pages, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        ("text/html; charset=utf-8", "utf-8"),
        ("text/html; charset=gb2312", "gb18030"),
        ("text/html; charset=utf-8", "gb18030"),
        ("text/html; charset=nonsense", "utf-8"),
        ("text/html", "gb18030"),
        ("text/html; charset=iso-8859-1", "utf-8"),
    ],
)
async def test_a_page_becomes_readable_text(box, site, kind, encoding):
    server = site({"/": (200, {"Content-Type": kind}, PAGE.encode(encoding))})
    result = await box.call("fetch_url", url=server.url)
    assert result.content == "# 系统状态\n\n一切正常 & **well**.\n\n```\ndef f():\n    pass\n```"


async def test_text_in_a_form_is_kept_links_are_whole_and_a_loss_is_told(box, site):
    page = '<html><form><p>See <a href="/docs">this</a></p></form>' + "<div>" * 2000 + "deep"
    url = site({"/": (200, {}, page.encode())}).url
    content = (await box.call("fetch_url", url=url)).content
    assert content.endswith(f"See [this]({url}/docs)")
    assert "skipped" in content


async def test_a_pdf_is_read_and_a_picture_is_not(box, site):
    server = site({"/a": (200, {}, pdf("Report")), "/b": (200, {}, b"\x89PNG\r\n\x1a\n\0\0\0\r")})
    assert (await box.call("fetch_url", url=f"{server.url}/a")).content == "[page 1]\nReport"
    assert (await box.call("fetch_url", url=f"{server.url}/b")).summary.key == "tools.binary"


async def test_documents_are_read_whatever_type_the_server_gives(box, site):
    plain = {"Content-Type": "text/plain; charset=iso-8859-1"}
    url = site({"/a": (200, plain, docx("报告")), "/b.ipynb": (200, plain, notebook("x"))}).url
    assert (await box.call("fetch_url", url=f"{url}/a")).content == "报告"
    assert (await box.call("fetch_url", url=f"{url}/b.ipynb")).content.startswith("[cell 1]")


async def test_always_covers_one_host_and_a_redirect_to_another_is_not_followed(box, site):
    other = site({"/": (200, {}, b"elsewhere")})
    pages = {"/a": (302, {"Location": "/b"}, b""), "/b": (301, {"Location": other.url}, b"")}
    first = site(pages)
    assert (await box.ask("fetch_url", url=f"{first.url}/a?q=1")).detail == f"{first.url}/a?q=1"
    assert first.asked == []
    await box.always("fetch_url", url=first.url)
    assert await box.ask("fetch_url", url=f"{first.url}/a") is None
    assert await box.ask("fetch_url", url=f"{first.url}@{other.url.removeprefix('http://')}")
    assert other.url in (await box.call("fetch_url", url=f"{first.url}/a")).content
    assert (first.asked, other.asked) == (["/a", "/b"], [])
    await box.always("fetch_url", url=other.url)
    assert (await box.call("fetch_url", url=f"{first.url}/a")).content == "elsewhere"


async def test_a_long_page_says_how_to_get_the_rest(box, site):
    text = "".join(f"第 {n} 行\n" for n in range(100))
    url = site({"/": (200, {}, text.encode())}).url
    first = await box.call("fetch_url", url=url, budget=700)
    rest = await box.call("fetch_url", url=url, skip_chars=re.search(r"=(\d+)", first.content)[1])
    assert first.output + rest.output == text


async def test_endless_bodies_and_redirects_are_bounded(box, site, monkeypatch):
    monkeypatch.setattr(web_pages, "MAX_PAGE_BYTES", 2**20)
    endless = iter(lambda: b"x" * 65536, None)
    url = site({"/big": (200, {}, endless), "/loop": (302, {"Location": "/loop"}, b"")}).url
    assert (await box.call("fetch_url", url=f"{url}/big")).summary.key == "tools.too_large"
    assert (await box.call("fetch_url", url=f"{url}/loop")).summary.key == "tools.redirect_loop"


async def test_failures_name_their_cause(box, site, monkeypatch):
    assert "HTTP 404" in worded((await box.call("fetch_url", url=site({}).url)).summary)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{ours.getsockname()[1]}"
        assert (await box.call("fetch_url", url=url)).summary.key == "tools.fetch_failed"
        ours.listen()
        monkeypatch.setattr(web_pages, "FETCH_SECONDS", 0.2)
        assert (await box.call("fetch_url", url=url)).summary.key == "tools.timed_out"


async def test_only_web_addresses_are_taken(box, work):
    for url in (f"file://{work}/a", "", "http://"):
        assert await box.ask("fetch_url", url=url) is None
        assert (await box.call("fetch_url", url=url)).summary.key == "tools.bad_url"


async def test_this_machine_is_reached_without_the_proxy(box, site, monkeypatch):
    proxy, server = site({}), site({"/": (200, {}, b"direct")})
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert (await box.call("fetch_url", url=server.url)).content == "direct"


async def test_a_socks_proxy_as_desktops_write_it(box, monkeypatch):
    def answer(listener):
        with listener.accept()[0] as connection:
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.0 200 OK\r\n\r\nproxied"):
                connection.recv(4096)
                connection.sendall(reply)

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=(listener,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{listener.getsockname()[1]}/")
        assert (await box.call("fetch_url", url="http://site.invalid/")).content == "proxied"
