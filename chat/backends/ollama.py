"""Ollama's own API. The `ollama` package would drop call ids, nested schemas and `truncate`."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace

from chat.backends.address import OLLAMA_CLOUD, Address
from chat.backends.base import Chunk, Json, ModelInfo, Overflow, Request, Unreachable, Usage
from chat.backends.http_backend import HttpBackend
from chat.backends.stream_parser import HIT_LIMIT, StreamParser
from chat.text.catalogue import Problem
from sessions.messages import Message

# `keep_alive: 0` would unload the model before the chat that it was loaded or warmed for.
WARM_KEEP_ALIVE = "30s"
# From this release on, llama.cpp's server runs the models, and a change of `shift` reloads one.
LLAMA_SERVER = (0, 30)
# This one dropped the conversion of safetensors to GGUF, and refuses the option `typical_p`.
NO_CONVERTER = (0, 34, 1)
_THINK_SWITCH = r"\.Think\b|enable_thinking"  # in a Go template, or a Jinja one


class Ollama(HttpBackend):
    manages_models = True

    def __init__(self, address: Address, authorization: str = "") -> None:
        super().__init__(address, authorization)
        self._described: dict[str, ModelInfo] = {}
        self._release: tuple[int, ...] | None = None
        self._windows: dict[tuple[str, int | None], int] = {}  # by model and `num_ctx`

    async def version(self) -> str:
        return str((await self.http.ask("/api/version")).get("version", ""))

    async def release(self) -> tuple[int, ...]:
        """The version's numbers; none if a gateway hides them. A build from source is newest."""
        if self._release is None:
            version = ""
            with suppress(Problem):
                version = await self.version()
            numbers = tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:3]))
            self._release = (999,) if numbers == (0, 0, 0) else numbers
        return self._release

    async def models(self) -> list[str]:
        with self._expecting_shape():
            listed = (await self.http.ask("/api/tags"))["models"] or []
            here = [entry for entry in listed if not is_cloud(entry["name"], entry)]
            here.sort(key=lambda entry: entry.get("modified_at", ""), reverse=True)
            chats = await asyncio.gather(*map(self._can_chat, here))
            return [entry["name"] for entry, chat in zip(here, chats, strict=True) if chat]

    async def describe(self, model: str) -> ModelInfo:
        shown = await self.http.ask("/api/show", {"model": model})
        await self.release()  # for the requests that follow
        with self._expecting_shape():
            capabilities = shown.get("capabilities") or ()
            facts, template = shown.get("model_info") or {}, shown.get("template") or ""
            self._described[model] = ModelInfo(
                model,
                tools="tools" in capabilities,
                thinking="thinking" in capabilities,
                always_thinks="<think>" in template and not re.search(_THINK_SWITCH, template),
                vision="vision" in capabilities,
                only_embeds="embedding" in capabilities and "completion" not in capabilities,
                cloud=is_cloud(model, shown) or self.address.origin == OLLAMA_CLOUD,
                system=shown.get("system") or "",
                max_window=facts.get(f"{facts.get('general.architecture')}.context_length"),
                parameters=facts.get("general.parameter_count") or _parameters(shown),
            )
        return self._described[model]

    async def window(self, request: Request) -> int | None:
        info = self._described.get(request.model) or await self.describe(request.model)
        if info.cloud:
            return info.max_window
        load = Request(request.model, options=request.options, keep_alive=request.keep_alive)
        await self._prepare(load)
        asked: int | None = request.options.get("num_ctx")
        if window := await self.loaded_window(request.model):
            self._windows[request.model, asked] = window
            return window
        return asked and min(asked, info.max_window or asked)

    async def loaded_window(self, model: str) -> int | None:
        # A gateway may hide /api/ps, and behind a load balancer another server may answer it.
        with suppress(Problem), self._expecting_shape():
            for loaded in (await self.http.ask("/api/ps"))["models"]:
                if same_model(loaded["name"], model):
                    return int(loaded["context_length"])
        return None

    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        parser = _Parser(self.http, request, self._body(request))
        if "shift" not in parser.body:
            parser.window = self._windows.get((request.model, request.options.get("num_ctx")))
        return self._stream("/api/chat", parser)

    async def warm(self, request: Request) -> Usage:
        # Zero would not mean none: the model would write a whole reply.
        options = {**request.options, "num_predict": 1}
        with self._expecting_shape():
            return _usage(await self._prepare(replace(request, options=options)))

    async def check_fit(self, request: Request) -> None:
        """Raises `Overflow` if the prompt is too long for the model as /v1 loads it."""
        body = _body(replace(request, options={"num_predict": 1}, format=None, keep_alive=None))
        try:
            await self.http.ask("/api/chat", body | {"stream": False}, runs_model=True)
        except Problem as problem:
            if isinstance(problem, Overflow):  # any other is for the chat itself to report
                raise

    def _body(self, request: Request) -> Json:
        body, release = _body(request), self._release or ()
        if release >= NO_CONVERTER:
            body.get("options", {}).pop("typical_p", None)
        # Later, this would reload the model at each turn between us and any other client.
        return body | {"shift": False} if release < LLAMA_SERVER else body

    async def _prepare(self, request: Request) -> Json:
        body = self._body(request) | {"stream": False}
        if re.fullmatch(r"0[hms]?", str(request.keep_alive)):
            body["keep_alive"] = WARM_KEEP_ALIVE
        return await self.http.ask("/api/chat", body, runs_model=True)

    async def _can_chat(self, entry: Json) -> bool:
        if "capabilities" not in entry:  # only newer servers list them
            try:
                entry = await self.http.ask("/api/show", {"model": entry["name"]})
            except Unreachable:
                raise
            except Problem:  # one damaged model must not hide the rest
                return False
        return "completion" in (entry.get("capabilities") or ("completion",))


class _Parser(StreamParser):
    window: int | None = None  # set where the server would write past it, forgetting the start
    _lines = 0  # each holds at least one token

    def read(self, line: bytes) -> None:
        part = self.http.parse(line, self.body)
        self._lines += 1
        message = part.get("message") or {}
        self.add(message.get("thinking"), message.get("content"))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self.add_call(call.get("id"), function.get("name"), function.get("arguments"))
        if part.get("done"):
            self.set_finish_reason(part.get("done_reason"))
            self.usage = usage = _usage(part)
            if self.window and usage.prompt_tokens + usage.reply_tokens > self.window:
                self.usage = replace(usage, hit_limit=True)
        elif self.window and self._lines > self.window:
            self.usage = Usage(reply_tokens=self._lines, hit_limit=True)


def same_model(one: str, other: str) -> bool:
    return one.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")


def is_cloud(name: str, entry: Json) -> bool:
    tag = name.lower().partition(":")[2]
    return bool(entry.get("remote_host")) or tag == "cloud" or tag.endswith("-cloud")


def _parameters(shown: Json) -> int | None:
    """From a size such as `7.6B` or `134.52M`."""
    size = (shown.get("details") or {}).get("parameter_size")
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([KMBT]?)", str(size).upper()):
        return round(float(match[1]) * 1000 ** ["", *"KMBT"].index(match[2])) or None
    return None


def _body(request: Request) -> Json:
    keep_alive = request.keep_alive
    if isinstance(keep_alive, str) and re.fullmatch(r"-?[0-9]+", keep_alive):
        keep_alive = int(keep_alive)  # as a string it would need a unit
    optional = {
        "tools": list(request.tools) or None,
        "think": request.think,
        "options": dict(request.options) or None,
        "format": request.format,
        "keep_alive": keep_alive,
    }
    return {
        "model": request.model,
        "messages": [_message(message) for message in request.messages],
        "truncate": False,  # the server must never drop part of the conversation unseen
        **{name: value for name, value in optional.items() if value is not None},
    }


def _message(message: Message) -> Json:
    optional = {
        "thinking": message.thinking,
        "images": [file.data for file in message.attachments if file.kind == "image"],
        "tool_calls": [
            {
                "id": call.id,
                "function": {"index": i, "name": call.name, "arguments": call.arguments},
            }
            for i, call in enumerate(message.calls)
        ],
        "tool_name": message.tool_name,
        "tool_call_id": message.call_id,
    }
    present = {name: value for name, value in optional.items() if value}
    return {"role": message.role, "content": message.prompt, **present}


def _usage(last: Json) -> Usage:
    return Usage(
        last.get("prompt_eval_count") or 0,
        last.get("eval_count") or 0,
        (last.get("eval_duration") or 0) / 1e9,
        hit_limit=last.get("done_reason") in HIT_LIMIT,
    )
