"""JSON over HTTP to one server. Whatever goes wrong comes out as a `Problem`."""

import json
import logging
import os
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import httpx

from chat import __version__
from chat.backends.address import Address
from chat.backends.base import Json, StreamCut, Unreachable
from chat.backends.errors import brief, refusal
from chat.backends.size_limit import READ_WHOLE, limit_size
from chat.backends.transport import Transport, proxy_for
from chat.text.catalogue import Problem
from chat.text.escaping import well_formed
from tools.permissions.masking import MASK, Mask
from tools.util.network import is_loopback

# A model may be silent for minutes while it loads, reads or writes a call. A look-up may not.
MODEL_TIMEOUT = httpx.Timeout(None, connect=10)
LOOKUP_TIMEOUT = httpx.Timeout(30, connect=10)

log = logging.getLogger(__name__)
_decode = json.JSONDecoder().decode


class JsonClient:
    def __init__(self, address: Address, authorization: str) -> None:
        self.address = address
        user, _, password = address.login.partition(":")
        self._secrets = {authorization.partition(" ")[2], password or user} - {""}
        self.limit_size = partial(limit_size, address.url)
        self.new_transport = partial(Transport, address, authorization)
        self._client = httpx.AsyncClient(
            transport=self.new_transport(),
            headers={
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",  # a proxy that compresses holds tokens back
                "User-Agent": f"ollark/{__version__}",
            },
            event_hooks={"response": [self.limit_size]},
            follow_redirects=True,
            trust_env=False,
        )

    async def ask(self, path: str, body: Json | None = None, *, runs_model: bool = False) -> Json:
        async with self._exchange(
            path, body, MODEL_TIMEOUT if runs_model else LOOKUP_TIMEOUT
        ) as response:
            data = await response.aread()
            if log.isEnabledFor(logging.DEBUG):
                log.debug("reply from %s: %s", path, self.scrub(response.text))
            return self.parse(data, body or {})

    async def lines(self, path: str, body: Json) -> AsyncGenerator[list[bytes], None]:
        """The lines that came together. Only the newline byte ends one: U+2028 may be text."""
        async with self._exchange(path, body, MODEL_TIMEOUT) as response:
            unfinished: list[bytes] = []
            async for data in response.aiter_bytes():
                *lines, rest = data.split(b"\n")
                if lines:
                    lines[0] = b"".join((*unfinished, lines[0]))
                    unfinished.clear()
                    yield lines
                unfinished.append(rest)
            yield [b"".join(unfinished)]

    async def put(self, path: str, pieces: AsyncIterator[bytes]) -> None:
        async with self._exchange(path, {}, MODEL_TIMEOUT, pieces):
            pass

    def parse(self, data: bytes, body: Json) -> Json:
        """One object of the reply to `body`. Raises the error that it may hold."""
        text = data.decode(errors="replace")
        try:
            page = _decode(text)
            if "\\ud" in text or "\\uD" in text:  # half a surrogate pair cannot be stored or shown
                page = _decode(well_formed(json.dumps(page, ensure_ascii=False)))
        except (ValueError, RecursionError):
            log.debug("unreadable reply: %s", text)
            if text.startswith("{") and body.get("stream"):
                raise StreamCut("backend.cut") from None
            raise self.garbled() from None
        if not isinstance(page, dict):
            raise self.garbled()
        if page.get("error"):
            raise self.refusal(200, text, body.get("model", ""))
        return page

    def scrub(self, text: str) -> str:
        """Hides our key, which some servers quote when they refuse it."""
        text = Mask(self._secrets)(text)
        for secret in self._secrets:
            if len(secret) < 6:  # too short for `Mask`, as it may be part of a word
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", MASK, text)
        return text

    def garbled(self) -> Problem:
        return Problem("backend.garbled", url=self.address.url)

    def refusal(self, status: int, text: str, model: str) -> Problem:
        """`text` is the server's answer: JSON with an error in one of the usual places, or not."""
        log.debug("error reply, status %s: %s", status, self.scrub(text))
        try:
            page = _decode(text)
            error = page.get("error") or page.get("message") or page.get("detail") or ""
            error = error.get("message", error) if isinstance(error, dict) else error
            sign_in = str(page.get("signin_url", ""))
        except (ValueError, AttributeError, RecursionError):
            error, sign_in = "" if text.lstrip().startswith("<") else text, ""
        return refusal(self.address, model, status, self.scrub(str(error)), sign_in)

    def failure(self, error: Exception) -> Problem:
        """What an error of httpx means to the user."""
        cause = _first_cause(error)
        values = {"url": self.address.url, "detail": brief(self.scrub(_describe(cause)))}
        match error, cause:
            case _, ssl.SSLCertVerificationError():
                return Problem("backend.certificate", **values)
            case httpx.ConnectError(), ssl.SSLError():
                return Problem("backend.tls", **values)
            case httpx.DecodingError(), _:
                return self.garbled()
            case httpx.ReadTimeout(), _:
                return Problem("backend.silent", **values)
            case httpx.ReadError() | httpx.WriteError() | httpx.RemoteProtocolError(), _:
                return StreamCut("backend.dropped", **values)
            case ssl.SSLError(), _:  # httpx lets it through once the handshake is over
                return StreamCut("backend.dropped", **values)
        if proxy_for(self.address.origin):
            return Unreachable("backend.unreachable_by_proxy", **values)
        if is_loopback(self.address.host) and not self.address.is_openai:
            key = "backend.port_80" if self.address.port == 80 else "backend.not_running"
            return Unreachable(key, **values)
        return Unreachable("backend.unreachable", **values)

    async def close(self) -> None:
        await self._client.aclose()

    @asynccontextmanager
    async def _exchange(
        self,
        path: str,
        body: Json | None,
        timeout: httpx.Timeout,
        content: bytes | AsyncIterator[bytes] | None = None,
    ) -> AsyncIterator[httpx.Response]:
        method = "GET" if body is None else "POST"
        url, text = self.address.root + path, ""
        if body:
            text = well_formed(json.dumps(body, ensure_ascii=False))
            content = text.encode()
        log.debug("%s %s %s", method, url, text)
        try:
            extensions = {READ_WHOLE: not (body and body.get("stream"))}
            async with self._client.stream(
                method, url, content=content, timeout=timeout, extensions=extensions
            ) as reply:
                if reply.request.method != method:  # a 301 or 302 turns POST into an empty GET
                    target = brief(str(reply.url.copy_with(query=None, userinfo=b"")))
                    target = self.scrub(target.removesuffix(path)) + "/v1" * self.address.is_openai
                    raise Problem("backend.moved", url=self.address.url, target=target)
                if not reply.is_success:
                    await reply.aread()
                    raise self.refusal(reply.status_code, reply.text, (body or {}).get("model", ""))
                yield reply
        except (httpx.HTTPError, httpx.InvalidURL, httpx.StreamError, ssl.SSLError) as error:
            raise self.failure(error) from None


def _first_cause(error: BaseException) -> BaseException:
    """The system's own error, which httpx and the layers below it each wrap anew."""
    while not (isinstance(error, OSError) and error.errno) and not isinstance(error, TimeoutError):
        if (cause := error.__cause__ or error.__context__) is None:
            break
        error = cause
    return error


def _describe(cause: BaseException) -> str:
    match cause:
        case ssl.SSLCertVerificationError():
            return getattr(cause, "verify_message", None) or str(cause)
        case ssl.SSLError():
            return getattr(cause, "reason", None) or str(cause)
        case ConnectionError() if cause.errno:
            return os.strerror(cause.errno)
    return str(cause) or type(cause).__name__
