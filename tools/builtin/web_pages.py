"""Fetching a page as readable text."""

import asyncio
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import httpx

from tools.context import ToolContext
from tools.documents.document import Document
from tools.documents.reader import format_of, read_document, read_web_page
from tools.files.text_files import is_utf8
from tools.permissions.access import for_fetch
from tools.plans import CallPlan, OutputCallback, ToolError, timed_out
from tools.results import Phrase, ToolResult
from tools.util.network import is_loopback, origin_of, proxy_for
from tools.util.text import brief, format_size, utf8_size, whole_lines
from tools.util.threads import run_in_thread

FETCH_SECONDS = 60
MAX_PAGE_BYTES = 32 * 2**20
_MAX_REDIRECTS = 10
_NOTE_BYTES = 110
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; ollark)"}


def plan_fetch(context: ToolContext, url: str, skip_chars: int) -> CallPlan:
    address = parse_url(url.strip())
    host = _host(address)

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                response, body = await _follow(context, address)
                document = await run_in_thread(lambda: _read(response, body))
                text = await run_in_thread(lambda: context.mask(document.text))
        except TimeoutError:
            raise timed_out(host, FETCH_SECONDS) from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:  # or a bad proxy setting
            raise _failed(host, brief(str(error) or type(error).__name__, 100)) from None
        return _excerpt(document, text, response.status_code, host, max(skip_chars, 0), budget)

    return CallPlan(
        Phrase("tools.fetching", {"host": host}), host, run, for_fetch(str(address), host)
    )


def parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        address = httpx.URL(url if "://" in url else f"https://{url}")
        if "://" not in url and is_loopback(address.host):
            address = address.copy_with(scheme="http")
        if address.scheme in ("http", "https") and address.host:
            return address
    raise ToolError("url must be an http or https address.", "tools.bad_url", url=brief(url))


def _host(address: httpx.URL) -> str:
    """With its port if unusual, and in ASCII, where a look-alike letter shows."""
    return address.netloc.decode()


async def _follow(context: ToolContext, address: httpx.URL) -> tuple[httpx.Response, bytes]:
    host = _host(address)
    for _ in range(_MAX_REDIRECTS):
        response, body = await send(address)
        if response.next_request is None:
            return response, body
        address = parse_url(str(response.next_request.url))
        other = _host(address)
        if other != host and not context.access.covers(for_fetch(str(address), other)):
            raise ToolError(
                f"The page has moved to another host. To follow, call fetch_url with {address}",
                "tools.redirected",
                host=host,
                other=other,
            )
    raise ToolError("Too many redirects.", "tools.redirect_loop", host=host)


async def send(
    address: httpx.URL, method: str = "GET", **options: Any
) -> tuple[httpx.Response, bytes]:
    """One request, which follows no redirect. `options` are those of httpx."""
    proxy = proxy_for(origin_of(str(address)))
    # In a thread, as it loads certificates.
    transport = await run_in_thread(lambda: httpx.AsyncHTTPTransport(proxy=proxy))
    client = httpx.AsyncClient(transport=transport, timeout=None, headers=_HEADERS)
    body = bytearray()
    async with client, client.stream(method, address, **options) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_PAGE_BYTES:
                limit = MAX_PAGE_BYTES // 2**20
                raise ToolError(
                    f"The page is larger than {limit} MB.",
                    "tools.too_large",
                    path=_host(address),
                    limit=limit,
                )
    return response, bytes(body)


def _read(response: httpx.Response, body: bytes) -> Document:
    # Only the ending of the path: the rest may be private, and the name can reach a card.
    ending = PurePosixPath(response.url.path).suffix.lower()
    name = _host(response.url) + ("/….ipynb" if ending == ".ipynb" else "")
    if format_of(body, name) not in ("text", "html", "notebook"):
        return read_document(body, name)
    # Many servers declare Latin-1 for everything, so valid UTF-8 overrides the declaration.
    if response.charset_encoding and not is_utf8(body):
        with suppress(LookupError, ValueError):
            body = body.decode(response.charset_encoding).encode()
    kind = response.headers.get("content-type", "").lower()
    if "html" in kind or (not kind and b"<html" in body[:1000].lower()):
        return read_web_page(body, name, str(response.url))
    return read_document(body, name)


def _excerpt(
    page: Document, text: str, status: int, host: str, skip: int, budget: int
) -> ToolResult:
    shown = whole_lines(text[skip:], budget - _NOTE_BYTES)
    if status >= 400:
        summary = _failed(host, f"HTTP {status}").summary
        return ToolResult(f"HTTP status {status}.\n{shown[:500]}", summary, "error", shown)
    content = shown or "The page has no text."
    if (reached := skip + len(shown)) < len(text):
        rest = f"for more, call fetch_url with skip_chars={reached}"
        content += f"\n[Cut to fit, of {len(text)} characters; {rest}.]"
    summary = Phrase("tools.fetched", {"host": host, "size": format_size(utf8_size(text))})
    if encoding := page.guessed_encoding:
        summary = Phrase("tools.fetched_guessed", {**summary.values, "encoding": encoding})
    elif page.left_out:
        summary = Phrase("documents.fetched", summary.values)
    return ToolResult(content, summary, output=shown)


def _failed(host: str, cause: str) -> ToolError:
    return ToolError(
        f"Cannot fetch from {host}: {cause}", "tools.fetch_failed", host=host, cause=cause
    )
