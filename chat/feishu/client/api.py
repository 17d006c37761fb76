"""Feishu's HTTP API, for an app bot and for a group's webhook. Each failure is a `FeishuError`."""

import asyncio
import base64
import hmac
import json
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote_to_bytes, urlsplit

from chat.backends.errors import brief
from chat.backends.exchange import trust_for
from chat.config.settings import FeishuSettings
from chat.feishu.cards.templates import Card, to_json
from chat.feishu.client.addresses import WEBHOOK_PATH, api_origin, uses_app
from chat.feishu.client.errors import FeishuError, error_for_code
from chat.feishu.client.pacing import Pacer
from chat.text.catalogue import Problem
from tools.permissions.masking import Mask
from tools.util.network import origin_of, proxy_for

if TYPE_CHECKING:
    import httpcore

T = TypeVar("T")

REQUEST_TIMEOUT = 8.0
_RECEIVE_ID_TYPES = {"ou_": "open_id", "on_": "union_id"}


class ReplyTo(NamedTuple):
    message_id: str
    in_thread: bool


class _Response(NamedTuple):
    status: int
    headers: dict[bytes, bytes]
    body: bytes


class TooLarge(Exception):
    """A response is past the size that its caller allowed."""


class BaseApi:
    def __init__(self, settings: FeishuSettings, url: str, timeout: float) -> None:
        self.call_count = 0
        self.last_success = 0.0  # on the monotonic clock
        self.host = urlsplit(url).netloc
        self._settings, self._url, self._timeout = settings, url, timeout
        self._pool: httpcore.AsyncConnectionPool | None = None
        webhook_id = settings.webhook_url.partition(WEBHOOK_PATH)[2]
        self._mask = Mask([settings.app_secret, settings.webhook_secret, webhook_id])

    async def load(self) -> "httpcore.AsyncConnectionPool":
        """Sends nothing. The first call does this, if nobody has."""
        if not self._pool:
            pool = await asyncio.to_thread(_make_pool, self._url)
            self._pool = self._pool or pool
        return self._pool

    async def aclose(self) -> None:
        if self._pool:
            await self._pool.aclose()

    async def _request(self, method: str, url: str, body: str, token: str = "") -> dict[str, Any]:
        return self._parse(await self._exchange(method, url, body, _headers(token)))

    async def _exchange(
        self, method: str, url: str, body: str, headers: dict[str, str], max_bytes: int = 0
    ) -> _Response:
        """`max_bytes` makes it a download, which may last for as long as data keeps coming."""
        pool = await self.load()
        import httpcore

        # Connecting has its own, shorter timeout: if that one expires, nothing was sent.
        limits = {"timeout": {"connect": self._timeout / 2}}
        fields = {"Host": urlsplit(url).netloc, "Accept-Encoding": "identity", **headers}
        exchange = pool.stream(
            method,
            url,
            headers=list(fields.items()),
            content=body.encode() or None,
            extensions=limits,
        )
        self.call_count += 1
        try:
            async with asyncio.timeout(self._timeout) as deadline, exchange as response:
                data = bytearray()
                async for piece in response.aiter_stream():
                    data += piece
                    if max_bytes and response.status == 200:
                        if len(data) > max_bytes:
                            raise TooLarge
                        deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)
                by_name = {name.lower(): value for name, value in response.headers}
                return _Response(response.status, by_name, bytes(data))
        except (httpcore.ConnectError, httpcore.ConnectTimeout, httpcore.ProxyError) as error:
            cause = brief(self._mask(str(error))) or type(error).__name__
            failure = FeishuError("transient", "feishu.no_connection", host=self.host, cause=cause)
        except (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError):
            failure = FeishuError("transient", "feishu.no_answer", host=self.host)
            failure.may_have_arrived = True
        raise failure

    def _parse(self, response: _Response) -> dict[str, Any]:
        status = response.status
        try:
            reply: dict[str, Any] = json.loads(response.body)
            code = int(reply["code"])
        except (ValueError, LookupError, TypeError):
            if status != 429 and status < 500:
                raise self._not_feishu() from None
            reply, code = {}, status
        if code == 0:
            self.last_success = time.monotonic()
            return reply
        error = error_for_code(code, brief(self._mask(str(reply.get("msg")))), status)
        error.may_have_arrived = status >= 500
        if (seconds := response.headers.get(b"x-ogw-ratelimit-reset", b"")).isdigit():
            error.retry_after = min(float(seconds), 120)
        raise error

    def _not_feishu(self) -> FeishuError:
        return FeishuError("permanent", "feishu.not_feishu", host=self.host)


class AppApi(BaseApi):
    max_card_bytes = 27_000  # the limit is 30 KB, and Feishu counts styles extra

    def __init__(
        self, settings: FeishuSettings, timeout: float = REQUEST_TIMEOUT, pacer: Pacer | None = None
    ) -> None:
        super().__init__(settings, api_origin(settings.base_url), timeout)
        self._token, self._token_expires, self._pacer = "", 0.0, pacer

    async def send(self, content: Card | str, uuid: str) -> str:
        """Returns the message's id. Feishu makes at most one message for each `uuid`."""
        chat = self._settings.chat_id
        id_type = "email" if "@" in chat else _RECEIVE_ID_TYPES.get(chat[:3], "chat_id")
        path = f"/im/v1/messages?receive_id_type={id_type}"
        return await self._post(path, content, receive_id=chat, uuid=uuid)

    async def reply(self, to: ReplyTo, content: Card | str, uuid: str) -> str:
        path = f"{_message_path(to.message_id)}/reply"
        return await self._post(path, content, reply_in_thread=to.in_thread, uuid=uuid)

    async def update(self, message_id: str, card: Card) -> None:
        await self._call("PATCH", _message_path(message_id), {"content": to_json(card)})

    async def fetch(self, message_id: str) -> list[Any]:
        """The message and, if it is a forward, all that it holds."""
        path = f"{_message_path(message_id)}?card_msg_content_type=user_card_content"
        match await self._call("GET", path):
            case {"data": {"items": list(items)}}:
                return items
        raise self._not_feishu()

    async def download(self, message_id: str, key: str, kind: str, max_bytes: int) -> bytes:
        """Raises `TooLarge` as soon as that is clear."""
        path = f"{_message_path(message_id)}/resources/{quote(key, safe='')}?type={kind}"

        async def attempt() -> bytes:
            url, headers = f"{self._url}/open-apis{path}", _headers(self._token)
            response = await self._exchange("GET", url, "", headers, max_bytes)
            if response.status == 200:
                return response.body
            self._parse(response)
            raise self._not_feishu()

        return await self._signed_in("GET", attempt)

    async def bot_id(self) -> str:
        match await self._call("GET", "/bot/v3/info"):
            case {"bot": {"open_id": str(open_id)}} if open_id:
                return open_id
        raise self._not_feishu()

    async def count_connections(self) -> int:
        match await self._call("GET", "/event/v1/connection"):
            case {"data": {"online_instance_cnt": int(count)}}:
                return count
        raise self._not_feishu()

    async def sign_in(self) -> None:
        url = f"{self._url}/open-apis/auth/v3/tenant_access_token/internal"
        body = {"app_id": self._settings.app_id, "app_secret": self._settings.app_secret}
        match await self._request("POST", url, json.dumps(body)):
            case {"tenant_access_token": str(token), "expire": int(seconds)}:
                # The wall clock, since the monotonic one stops while a laptop sleeps.
                self._token, self._token_expires = token, time.time() + seconds - 300
            case _:
                raise self._not_feishu()

    async def probe_long_connection(self) -> None:
        """Asks for the long connection's address, without connecting to it."""
        body = {"AppID": self._settings.app_id, "AppSecret": self._settings.app_secret}
        await self._request("POST", f"{self._url}/callback/ws/endpoint", json.dumps(body))

    async def _post(self, path: str, content: Card | str, **fields: object) -> str:
        body = fields | {
            "msg_type": "text" if isinstance(content, str) else "interactive",
            "content": to_json({"text": content} if isinstance(content, str) else content),
        }
        match await self._call("POST", path, body):
            case {"data": {"message_id": str(message_id)}}:
                return message_id
        raise self._not_feishu()

    async def _call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        url, text = f"{self._url}/open-apis{path}", self._mask(to_json(body)) if body else ""
        return await self._signed_in(method, lambda: self._request(method, url, text, self._token))

    async def _signed_in(self, method: str, attempt: Callable[[], Awaitable[T]]) -> T:
        if self._pacer:
            await self._pacer.wait(method)
        if time.time() >= self._token_expires:
            await self.sign_in()
        try:
            return await attempt()
        except FeishuError as error:
            if error.kind != "token":
                raise
        await self.sign_in()  # tokens sometimes expire early
        return await attempt()


class WebhookApi(BaseApi):
    max_card_bytes = 18_500  # the limit is 20 KB

    async def send(self, content: Card | str, uuid: str) -> str:
        """A webhook ignores `uuid` and returns no id, so a retry could post a duplicate."""
        body: dict[str, object] = (
            {"msg_type": "text", "content": {"text": content}}
            if isinstance(content, str)
            else {"msg_type": "interactive", "card": content}
        )
        if secret := self._settings.webhook_secret:
            timestamp = str(int(time.time()))
            body |= {"timestamp": timestamp, "sign": signature(timestamp, secret)}
        try:
            await self._request("POST", self._url, self._mask(to_json(body)))
        except FeishuError as error:
            if error.may_have_arrived:
                raise FeishuError("unconfirmed", "feishu.unconfirmed", host=self.host) from None
            raise
        return ""


def make_api(settings: FeishuSettings, timeout: float = REQUEST_TIMEOUT) -> AppApi | WebhookApi:
    """The app if its settings are complete, else the webhook. Raises `Problem` for neither."""
    if uses_app(settings):
        return AppApi(settings, timeout)
    return WebhookApi(settings, settings.webhook_url, timeout)


def signature(timestamp: str, secret: str) -> str:
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def _headers(token: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json; charset=utf-8"}
    return headers | ({"Authorization": f"Bearer {token}"} if token else {})


def _message_path(message_id: str) -> str:
    return f"/im/v1/messages/{quote(message_id, safe='')}"


def _make_pool(url: str) -> "httpcore.AsyncConnectionPool":
    """httpcore is what httpx sends with. Importing httpx too would double the 50 ms of this."""
    import anyio
    import httpcore

    anyio.run(anyio.sleep, 0)  # or the first request would import anyio's back end on the loop
    origin = origin_of(url)
    try:
        proxy = _proxy(address) if (address := proxy_for(origin)) else None
    except (ValueError, TypeError):
        raise Problem("backend.bad_proxy") from None
    return httpcore.AsyncConnectionPool(
        trust_for(origin), proxy, max_connections=100, keepalive_expiry=5
    )


def _proxy(address: str) -> "httpcore.Proxy":
    import httpcore

    parts = urlsplit(address)
    if parts.scheme not in ("http", "https", "socks5", "socks5h") or not parts.hostname:
        raise ValueError
    login = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
    url = httpcore.URL(scheme=parts.scheme, host=parts.hostname, port=parts.port, target="/")
    return httpcore.Proxy(url, login if any(login) else None)
