"""Servers with OpenAI's chat API: vLLM, llama.cpp, LM Studio, and Ollama's own /v1."""

import json
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from chat.backends.address import Address
from chat.backends.base import BadToolCall, Chunk, Json, ModelInfo, Request, UnknownModel, Usage
from chat.backends.call_fragments import CallFragments
from chat.backends.errors import NeedsReasoning, NoTools, brief
from chat.backends.http_backend import HttpBackend
from chat.backends.ollama import Ollama, is_cloud, same_model
from chat.backends.stream_parser import HIT_LIMIT, StreamParser
from chat.backends.tokens import Estimator
from chat.text.catalogue import Problem
from sessions.messages import Message

if TYPE_CHECKING:
    from chat.backends.json_client import JsonClient

REASONING_FIELDS = ("reasoning_content", "reasoning")
MIN_TIMED = 0.05  # seconds; a reply that came in one burst tells nothing of the speed
WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")
# Ollama's options for loading a model. Here the server has settled them.
LOAD_OPTIONS = {"num_ctx", "num_batch", "num_gpu", "num_keep", "num_thread", "main_gpu", "use_mmap"}
IMAGE_TYPES = {"/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}  # by the start of the base64

_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|\bbge\b", re.IGNORECASE)


@dataclass(slots=True)
class _ModelFacts:
    """What is known of a model, since this API has no standard way to tell."""

    info: ModelInfo
    vendor: str = ""  # "ollama", else the listing's `owned_by`
    window: int | None = None
    reasoning_field: str = ""  # as the server has used it; strict ones refuse any other
    needs_reasoning: bool = False  # with every call, even one that was made without any
    refuses_no_effort: bool = False


class OpenAICompatible(HttpBackend):
    manages_models = False

    def __init__(self, address: Address, authorization: str = "") -> None:
        super().__init__(address, authorization)
        self._ollama = Ollama(address, authorization)
        self._known: dict[str, _ModelFacts] = {}

    async def models(self) -> list[str]:
        with self._expecting_shape():
            listed = await self._listing()
            listed.sort(key=lambda entry: entry.get("created") or 0, reverse=True)
            names = [entry["id"] for entry in listed if not is_cloud(entry["id"], entry)]
            return [name for name in names if not _NOT_FOR_CHAT.search(name)]

    async def describe(self, model: str) -> ModelInfo:
        return (await self._model(model)).info

    async def window(self, request: Request) -> int | None:
        known = await self._model(request.model)
        reported = known.window
        if known.vendor == "ollama" and known.info.cloud:
            reported = known.info.max_window
        elif known.vendor == "ollama":  # load it as /v1 will, with no options
            await self.http.ask("/api/chat", {"model": request.model}, runs_model=True)
            reported = known.window = await self._ollama.loaded_window(request.model)
        return reported or request.options.get("num_ctx")

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        known = await self._model(request.model)
        if known.vendor == "ollama" and known.window:
            # Ollama's /v1 drops the start of a long prompt unseen; its own API can refuse one.
            prompt = json.dumps(_body(request, known), ensure_ascii=False)
            if Estimator().count(prompt) > known.window * 0.75:
                await self._ollama.check_fit(request)
        path = f"{self.address.openai_prefix}/chat/completions"
        while True:
            body = _body(request, known) | {"stream_options": {"include_usage": True}}
            parser = _Parser(self.http, request, body, known)
            try:
                async with aclosing(self._stream(path, parser)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            except NoTools:  # such a server tells only by refusing
                if "tools" not in body:
                    raise
                known.info = replace(known.info, tools=False)
            except NeedsReasoning:  # as in a resumed session, before the server has sent any
                if known.needs_reasoning:
                    raise
                known.reasoning_field, known.needs_reasoning = "reasoning_content", True
            except Problem as problem:
                is_about_it = re.search(r"(?i)reasoning|think", str(problem.values.get("detail")))
                is_refused = problem.key == "backend.refused" and is_about_it
                if not (is_refused and body.get("reasoning_effort") == "none"):
                    raise
                known.refuses_no_effort = True

    async def warm(self, request: Request) -> Usage:
        if not request.messages:
            return Usage()
        request = replace(request, options={**request.options, "num_predict": 1})
        async with aclosing(self.stream(request)) as chunks:
            return [chunk.usage async for chunk in chunks if chunk.usage][-1]

    async def close(self) -> None:
        await self._ollama.close()
        await super().close()

    async def _listing(self) -> list[Json]:
        return list((await self.http.ask(f"{self.address.openai_prefix}/models"))["data"] or ())

    async def _model(self, name: str) -> _ModelFacts:
        if name not in self._known:
            with self._expecting_shape():
                self._known[name] = await self._look_up(name)
        return self._known[name]

    async def _look_up(self, name: str) -> _ModelFacts:
        try:
            listed = await self._listing()
        except Problem as problem:
            if problem.key != "backend.wrong_server":
                raise
            listed = [{"id": name}]  # some gateways serve chats and nothing else
        is_hosted = not self.address.openai_prefix  # such services list only some of their models
        entry = next(
            (
                each
                for each in listed
                if same_model(each["id"], name) or each["id"] == f"models/{name}"
            ),
            {} if is_hosted else None,
        )
        if entry is None:
            raise UnknownModel("backend.unlisted_model", url=self.url, model=brief(name))
        window = next((int(entry[field]) for field in WINDOW_FIELDS if entry.get(field)), None)
        parameters = (entry.get("meta") or {}).get("n_params") or None  # llama.cpp
        assumed = ModelInfo(
            name, tools=True, thinking=True, vision=True, max_window=window, parameters=parameters
        )
        known = _ModelFacts(assumed, entry.get("owned_by", ""), window)
        if known.vendor in ("deepseek", "moonshot"):
            known.reasoning_field = "reasoning_content"
        elif not is_hosted:
            with suppress(Problem), self._expecting_shape():
                await self._ask_own_api(known)
        return known

    async def _ask_own_api(self, known: _ModelFacts) -> None:
        name = known.info.name
        if known.vendor == "llamacpp":
            props = await self.http.ask(f"/props?model={quote(name, safe='')}")
            known.window = props["default_generation_settings"]["n_ctx"]
            known.info = replace(
                known.info,
                tools=props.get("chat_template_caps", {}).get("supports_tools", True),
                vision=props.get("modalities", {}).get("vision", True),
                max_window=known.window,
            )
        elif known.vendor == "organization_owner":  # LM Studio
            facts = await self.http.ask(f"/api/v0/models/{quote(name)}")
            known.window = facts.get("loaded_context_length")
            vision, longest = facts["type"] == "vlm", facts.get("max_context_length")
            known.info = replace(known.info, vision=vision, max_window=longest)
        elif not known.window and await self._ollama.version():
            known.info, known.vendor = await self._ollama.describe(name), "ollama"


class _Parser(StreamParser):
    """Server-sent events. Calls come in fragments, so they are given out at the end."""

    def __init__(
        self, http: "JsonClient", request: Request, body: Json, known: _ModelFacts
    ) -> None:
        super().__init__(http, request, body)
        self._known = known
        self._calls = CallFragments()
        self._counts: Json = {}
        self._started = 0.0

    def read(self, line: bytes) -> None:
        field, _, data = line.partition(b":")
        if field in (b"", b"event", b"id", b"retry"):
            return
        if field == b"error":  # older llama.cpp
            raise self.http.refusal(200, data.decode(errors="replace"), self.body["model"])
        data = data.lstrip() if field == b"data" else line
        if data == b"[DONE]":
            self._finish()
            return
        part = self.http.parse(data, self.body)
        self._counts = part.get("usage") or self._counts
        for choice in part.get("choices") or ():
            self._read_delta(choice.get("delta") or choice.get("message") or {})
            self.set_finish_reason(choice.get("finish_reason"))

    def last(self) -> Chunk:
        if self.finish_reason and not self.usage:  # not every server sends [DONE]
            self._finish()
        return super().last()

    def _read_delta(self, delta: Json) -> None:
        self._started = self._started or time.monotonic()
        thinking = None
        for field in REASONING_FIELDS:
            if thinking := delta.get(field):
                self._known.reasoning_field = field
                break
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            self.add(thinking, None)
            for part in content:  # Mistral puts reasoning among them, as parts of its own
                self.add(_text_of(part.get("thinking")), part.get("text"))
        else:
            self.add(thinking, content)
        for fragment in delta.get("tool_calls") or ():
            self._calls.add(fragment)

    def _finish(self) -> None:
        hit_limit = self.finish_reason in HIT_LIMIT
        for call in self._calls.joined():
            try:
                self.add_call(call.id, call.name, call.arguments)
            except BadToolCall:
                if not hit_limit:
                    raise
        seconds = self._started and time.monotonic() - self._started
        self.usage = Usage(
            self._counts.get("prompt_tokens") or 0,
            self._counts.get("completion_tokens") or 0,
            seconds if seconds > MIN_TIMED else 0.0,
            hit_limit,
        )


def _text_of(parts: str | list[Json] | None) -> str | None:
    return "".join(part.get("text") or "" for part in parts) if isinstance(parts, list) else parts


def _body(request: Request, known: _ModelFacts) -> Json:
    body = {name: value for name, value in request.options.items() if name not in LOAD_OPTIONS}
    if (limit := body.pop("num_predict", 0)) > 0:
        body["max_tokens"] = limit
    if known.vendor == "vllm" and "repeat_penalty" in body:
        body["repetition_penalty"] = body.pop("repeat_penalty")
    body["model"] = request.model
    body["messages"] = [_message(message, known) for message in request.messages]
    if request.tools and known.info.tools:
        body["tools"] = list(request.tools)
    if isinstance(request.format, dict):
        schema = {"name": "answer", "schema": request.format}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif request.format:
        body["response_format"] = {"type": "json_object"}
    if isinstance(request.think, str):
        body["reasoning_effort"] = "high" if request.think == "max" else request.think
    elif request.think is not None and known.vendor in ("llamacpp", "vllm", "sglang"):
        body["chat_template_kwargs"] = {"enable_thinking": request.think}
    elif request.think is False and not known.refuses_no_effort:
        body["reasoning_effort"] = "none"
    return body


def _message(message: Message, known: _ModelFacts) -> Json:
    sent: Json = {"role": message.role, "content": message.prompt}
    if images := [file.data for file in message.attachments if file.kind == "image"]:
        urls = (f"data:image/{IMAGE_TYPES.get(data[:4], 'png')};base64,{data}" for data in images)
        sent["content"] = [{"type": "text", "text": message.prompt}]
        sent["content"] += [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    if message.role == "tool":
        sent["tool_call_id"] = message.call_id
    if message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                },
            }
            for call in message.calls
        ]
        if known.needs_reasoning or (message.thinking and known.reasoning_field):
            sent[known.reasoning_field] = message.thinking
    return sent
