"""Pulls and creates models on an Ollama, and embeds texts, through the `ollama` package."""

import asyncio
import importlib
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import httpx

from chat.backends.base import Json, StreamCut
from chat.backends.errors import brief
from chat.backends.exchange import HttpError
from chat.backends.httpx_client import as_http_error, client_options
from chat.backends.json_client import JsonClient
from chat.text.catalogue import Problem

if TYPE_CHECKING:
    from ollama import AsyncClient, ProgressResponse

Progress = Callable[[int, int], None]  # bytes done, and in all
UPLOAD_PIECE = 2**20

_NO_SUCH_MODEL = re.compile(r"file does not exist|not found|invalid model name|manifest.unknown")
_NO_ROUTE = re.compile(r"pull model manifest: (?!412)|dial tcp|max retries exceeded")


class RegistryUnreachable(Problem):
    """The server cannot get through to Ollama's registry."""


class _Refused(Exception):
    """The server's own words for why it could not do the job."""


async def pull(http: JsonClient, model: str, progress: Progress) -> None:
    """Ollama writes a model's manifest last, and resumes the layers of an interrupted pull."""
    layers: dict[str, tuple[int, int]] = {}

    def count(step: "ProgressResponse") -> None:
        if step.digest and step.total:
            layers[step.digest] = step.completed or 0, step.total
            done, totals = zip(*layers.values(), strict=True)
            progress(sum(done), sum(totals))

    try:
        await _follow(http, model, lambda client: client.pull(model, stream=True), count)
    except _Refused as refused:
        values = {"model": brief(model), "detail": brief(str(refused))}
        if _NO_SUCH_MODEL.search(str(refused)):
            raise Problem("backend.no_such_model", **values) from None
        if _NO_ROUTE.search(str(refused)):
            raise RegistryUnreachable("backend.no_registry", **values) from None
        raise Problem("backend.pull_failed", **values) from None


async def upload(http: JsonClient, path: Path, digest: str, sent: Callable[[int], None]) -> None:
    """The package's `create_blob` reads a file twice, in small pieces, and shows no progress."""

    async def pieces() -> AsyncIterator[bytes]:
        with path.open("rb") as file:
            while piece := await asyncio.to_thread(file.read, UPLOAD_PIECE):
                yield piece
                sent(len(piece))

    await http.put(f"/api/blobs/{digest}", pieces())


async def create(http: JsonClient, model: str, recipe: Json) -> None:
    """`recipe` holds the arguments of the package's `create`."""
    try:
        await _follow(http, model, lambda client: client.create(model, stream=True, **recipe))
    except _Refused as refused:
        raise Problem("backend.import_failed", model=model, detail=brief(str(refused))) from None


async def embed(http: JsonClient, model: str, texts: list[str]) -> Sequence[Sequence[float]]:
    """A vector for each text, all of one length."""
    client = await _client(http)
    from ollama import ResponseError

    try:
        async with client:
            vectors = (await client.embed(model, texts)).embeddings
    except ResponseError as error:
        raise http.refusal(error.status_code, str(error.error), model) from None
    except ConnectionError as error:  # the package's name for `httpx.ConnectError`
        raise http.failure(HttpError("unreachable", str(error))) from None
    except httpx.HTTPError as error:
        raise http.failure(as_http_error(error)) from None
    except (AttributeError, TypeError, ValueError):
        raise http.garbled() from None
    if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
        raise http.garbled()
    return vectors


async def _client(http: JsonClient) -> "AsyncClient":
    await _import_ollama()
    from ollama import AsyncClient

    return AsyncClient(http.address.url, **client_options(http.address, http.authorization))


async def _follow(
    http: JsonClient,
    model: str,
    start: Callable[["AsyncClient"], Awaitable[AsyncIterator["ProgressResponse"]]],
    on_step: Callable[["ProgressResponse"], None] = lambda step: None,
) -> None:
    client = await _client(http)
    from ollama import ResponseError

    status = None
    try:
        steps = cast("AsyncGenerator[ProgressResponse, Any]", await start(client))
        async with client, aclosing(steps):
            async for step in steps:
                status = step.status
                on_step(step)
    except ResponseError as error:
        if error.status_code in (-1, 400, 500):  # -1 is an error in mid-stream
            raise _Refused(http.scrub(str(error.error))) from None
        raise http.refusal(error.status_code, str(error.error), "") from None
    except httpx.HTTPError as error:
        if not isinstance(problem := http.failure(as_http_error(error)), StreamCut):
            raise problem from None
    except (AttributeError, TypeError, ValueError):
        raise http.garbled() from None
    if status != "success":
        raise Problem("backend.pull_cut", model=brief(model))


async def _import_ollama() -> None:
    """The package builds a client as it is imported, which some proxies and hosts make fail."""
    with suppress(Exception):
        await asyncio.to_thread(importlib.import_module, "ollama")
        return
    # The slow part stays imported, so the variables are missing for a moment only.
    names = [name for name in os.environ if re.search(r"_proxy$|^ollama_|^ssl_cert_", name, re.I)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        importlib.import_module("ollama")
    finally:
        os.environ.update(hidden)
