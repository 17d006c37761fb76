"""JSON over HTTP to one server. Whatever goes wrong comes out as a `Problem`."""

import json
import logging
import os
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from chat import __version__
from chat.backends import plain_http
from chat.backends.address import Address
from chat.backends.base import Json, StreamCut, Unreachable
from chat.backends.errors import brief, refusal
from chat.backends.exchange import HttpError, HttpReply, HttpRequest
from chat.text.catalogue import Problem
from chat.text.escaping import well_formed
from tools.permissions.masking import MASK, Mask
from tools.util.network import is_loopback, proxy_for
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from chat.backends.httpx_client import HttpxClient

# A model may be silent for minutes while it loads, reads or writes a call. A look-up may not.
MODEL_TIMEOUT, LOOKUP_TIMEOUT = None, 30.0
HEADERS = {
    "Content-Type": "application/json",
    "Accept-Encoding": "identity",  # a proxy that compresses holds tokens back
    "User-Agent": f"ollark/{__version__}",
}

log = logging.getLogger(__name__)
_decode = json.JSONDecoder().decode


class JsonClient:
    def __init__(self, address: Address, authorization: str) -> None:
        self.address, self.authorization = address, authorization
        user, _, password = address.login.partition(":")
        self._secrets = {authorization.partition(" ")[2], password or user} - {""}
        self._is_plain = address.scheme == "http" and not proxy_for(address.origin)
        self._httpx: HttpxClient | None = None

    async def ask(self, path: str, body: Json | None = None, *, runs_model: bool = False) -> Json:
        async with self._exchange(
            path, body, MODEL_TIMEOUT if runs_model else LOOKUP_TIMEOUT
        ) as response:
            data = await response.read()
            if log.isEnabledFor(logging.DEBUG):
                log.debug("reply from %s: %s", path, self.scrub(data.decode(errors="replace")))
            return self.parse(data, body or {})

    async def lines(self, path: str, body: Json) -> AsyncGenerator[list[bytes], None]:
        """The lines that came together. Only the newline byte ends one: U+2028 may be text."""
        async with self._exchange(path, body, MODEL_TIMEOUT) as response:
            unfinished: list[bytes] = []
            async for data in response.body:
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

    def failure(self, error: HttpError) -> Problem:
        """What it means to the user."""
        cause = _first_cause(error)
        values = {"url": self.address.url, "detail": brief(self.scrub(_describe(cause)))}
        match error.kind, cause:
            case _, ssl.SSLCertVerificationError():
                return Problem("backend.certificate", **values)
            case "unreachable", ssl.SSLError():
                return Problem("backend.tls", **values)
            case "garbled", _:
                return self.garbled()
            case "silent", _:
                return Problem("backend.silent", **values)
            case "dropped", _:
                return StreamCut("backend.dropped", **values)
        if proxy_for(self.address.origin):
            return Unreachable("backend.unreachable_by_proxy", **values)
        if is_loopback(self.address.host) and not self.address.is_openai:
            key = "backend.port_80" if self.address.port == 80 else "backend.not_running"
            return Unreachable(key, **values)
        return Unreachable("backend.unreachable", **values)

    async def close(self) -> None:
        if self._httpx:
            await self._httpx.close()

    @asynccontextmanager
    async def _exchange(
        self,
        path: str,
        body: Json | None,
        timeout: float | None,
        pieces: AsyncIterator[bytes] | None = None,
    ) -> AsyncIterator[HttpReply]:
        method = "GET" if body is None else "POST"
        text = well_formed(json.dumps(body, ensure_ascii=False)) if body else ""
        log.debug("%s %s %s", method, self.address.root + path, text)
        streams = bool(body and body.get("stream"))
        request = HttpRequest(method, path, HEADERS, pieces or text.encode(), timeout, streams)
        try:
            async with AsyncExitStack() as closing:
                reply = await self._send(request, closing)
                if reply.moved_to:
                    target = reply.moved_to.removesuffix(path)
                    if target != reply.moved_to:  # and not to some other page, such as a login
                        target += self.address.url.removeprefix(self.address.root)
                    target = brief(self.scrub(target))
                    raise Problem("backend.moved", url=self.address.url, target=target)
                if not reply.is_success:
                    said = (await reply.read()).decode(errors="replace")
                    raise self.refusal(reply.status, said, (body or {}).get("model", ""))
                yield reply
        except HttpError as error:
            raise self.failure(error) from None

    async def _send(self, request: HttpRequest, closing: AsyncExitStack) -> HttpReply:
        """A server that needs httpx is asked again through it, as it is from then on."""
        if self._is_plain and isinstance(request.content, bytes):
            try:
                sending = plain_http.send(self.address, self.authorization, request)
                return await closing.enter_async_context(sending)
            except plain_http.NotPlain:
                self._is_plain = False
        if not self._httpx:
            module = await run_in_thread(lambda: import_module("chat.backends.httpx_client"))
            self._httpx = self._httpx or module.HttpxClient(self.address, self.authorization)
        return await closing.enter_async_context(self._httpx.send(request))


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
