"""Asking a search service, and reading its reply."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import httpx

from tools.builtin.web_pages import parse_url, send
from tools.plans import CallPlan, OutputCallback, RequiredApproval, ToolError, timed_out
from tools.results import Permission, Phrase, ToolResult
from tools.util.search_service import SearchService
from tools.util.text import brief, head, readable_url, utf8_size

MAX_RESULTS = 5
MAX_SNIPPET_BYTES = 600
SEARCH_SECONDS = 30
_PATHS = {"searxng": "/search", "ollama": "/api/web_search", "bocha": "/v1/web-search"}
_URL = re.compile(r"https?://[^\s<>]{1,400}")


class Found(NamedTuple):
    title: str
    url: str
    snippet: str


def plan_search(service: SearchService, query: str) -> CallPlan:
    try:
        address = parse_url(service.address)
    except ToolError:
        raise ToolError("The search is not set up properly.", "web.needs_url") from None
    path = _PATHS[service.service]
    address = address.copy_with(path=address.path.rstrip("/").removesuffix(path) + path)
    host = address.netloc.decode()

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        try:
            async with asyncio.timeout(SEARCH_SECONDS):
                response, body = await send(address, **_request(service, query))
        except TimeoutError:
            raise timed_out(host, SEARCH_SECONDS) from None
        except (httpx.HTTPError, ValueError) as error:
            # By its type alone, as the text of a refused header would quote the key.
            raise _failed(host, type(error).__name__) from None
        if response.status_code == 403 and service.service == "searxng":
            raise ToolError("The search server refused.", "web.needs_json", host=host)
        return _result(query, _read(response.status_code, body, host), budget)

    question, always = Phrase("web.ask", {"host": host}), Phrase("web.always")
    permission = Permission(question, query, always=always, can_save=True)
    approval = RequiredApproval(permission, (("tool", "built-in/web_search"),))
    return CallPlan(Phrase("web.searching", {"query": brief(query)}), host, run, approval)


def _request(service: SearchService, query: str) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {service.key}"} if service.key else {}
    if service.service == "searxng":
        return {"params": {"q": query, "format": "json"}, "headers": headers}
    more = {"max_results": MAX_RESULTS}
    if service.service == "bocha":
        more = {"count": MAX_RESULTS, "summary": True}
    return {"method": "POST", "json": {"query": query, **more}, "headers": headers}


def _read(status: int, body: bytes, host: str) -> list[Found]:
    reply: Any = None
    with suppress(ValueError, RecursionError):
        reply = json.loads(body)
    if status != 200 or str(_at(reply, "code") or 200) != "200":
        cause = _text(reply, "message", "msg", "error")
        raise _failed(host, f"HTTP {_at(reply, 'code') or status} {cause}".strip())
    if not (isinstance(reply, dict) and reply.keys() & {"results", "data"}):
        raise ToolError("The search server gave no results list.", "web.not_results", host=host)
    items = _at(reply, "results") or _at(reply, "data", "webPages", "value")
    found = {
        url: Found(_text(item, "title", "name"), url, _text(item, "content", "summary", "snippet"))
        for item in (items[:50] if isinstance(items, list) else ())
        if _URL.fullmatch(url := _text(item, "url"))
    }
    if not found and _at(reply, "unresponsive_engines"):  # SearXNG says 200 then too
        raise ToolError("No results: search engines did not respond.", "web.no_engines", host=host)
    return list(found.values())[:MAX_RESULTS]


def _result(query: str, found: list[Found], budget: int) -> ToolResult:
    share = budget // max(len(found), 1)
    texts = {}
    for title, url, snippet in found:
        title = brief(title, 80)
        room = min(share - utf8_size(title + url) - 4, MAX_SNIPPET_BYTES)
        texts[url] = f"{title}\n{head(brief(snippet, MAX_SNIPPET_BYTES), room)}".strip()
    return ToolResult(
        "\n\n".join(f"{url}\n{text}" for url, text in texts.items()) or "Nothing was found.",
        Phrase("web.searched", {"query": brief(query), "count": len(found)}),
        output="\n".join(f"{brief(each.title, 80)} · {readable_url(each.url)}" for each in found),
        form="list",
        sources=tuple(texts.items()),
    )


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(item: Any, *names: str) -> str:
    """The first of these fields that holds text."""
    values = (_at(item, name) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")


def _failed(host: str, cause: str) -> ToolError:
    cause = brief(cause, 300)
    return ToolError(f"The search failed: {cause}", "web.failed", host=host, cause=cause)
