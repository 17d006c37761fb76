"""Feishu's HTTP calls, for an app bot and for a group's webhook. Each failure is a `Refusal`."""

import asyncio
import base64
import hmac
import json
import time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from chat.backends.address import parse_address
from chat.feishu.addresses import HOOK_PATH, api_host, receiver_kind, uses_app
from chat.feishu.refusals import Refusal, explain
from chat.feishu.template import Card, dump
from chat.settings import FeishuSettings
from chat.visible import one_line
from tools.masking import Mask

if TYPE_CHECKING:
    import httpx

TIMEOUT = 8.0


class _Bot:
    def __init__(self, settings: FeishuSettings, url: str, timeout: float) -> None:
        self.calls = 0
        self.succeeded = 0.0  # when a call last did, on the monotonic clock
        self.host = urlsplit(url).netloc
        self._settings, self._url, self._timeout = settings, url, timeout
        self._transport: httpx.AsyncHTTPTransport | None = None
        hook_id = settings.webhook_url.partition(HOOK_PATH)[2]
        self._hide_secrets = Mask([settings.app_secret, settings.webhook_secret, hook_id])

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()

    async def _call(self, method: str, url: str, body: str, token: str = "") -> dict[str, Any]:
        if not self._transport:
            self._transport = await asyncio.to_thread(_make_transport, self._url)
        import httpx

        headers = {"Content-Type": "application/json; charset=utf-8"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # Half the time is for connecting, so a slow connection is known not to have sent anything.
        limits = {"timeout": {"connect": self._timeout / 2}}
        request = httpx.Request(method, url, headers=headers, content=body, extensions=limits)
        self.calls += 1
        try:
            async with asyncio.timeout(self._timeout):
                # Not through a client, which would log the address: a webhook's is its secret.
                response = await self._transport.handle_async_request(request)
                await response.aread()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = self._hide_secrets(one_line(str(error))) or type(error).__name__
            raise Refusal("passing", "feishu.no_connection", host=self.host, cause=cause) from None
        except (httpx.HTTPError, OSError):  # TimeoutError is one
            refusal = Refusal("passing", "feishu.no_answer", host=self.host)
            refusal.unsure = True
            raise refusal from None
        return self._read(response)

    def _read(self, response: "httpx.Response") -> dict[str, Any]:
        status = response.status_code
        try:
            reply: dict[str, Any] = response.json()
            code = int(reply["code"])
        except (ValueError, LookupError, TypeError):
            if status != 429 and status < 500:
                raise self._not_feishu() from None
            reply, code = {}, status
        if code == 0:
            self.succeeded = time.monotonic()
            return reply
        refusal = explain(code, one_line(self._hide_secrets(str(reply.get("msg"))))[:200], status)
        refusal.unsure = status >= 500
        if (wait := response.headers.get("x-ogw-ratelimit-reset", "")).isdecimal():
            refusal.wait = min(float(wait), 120)
        raise refusal

    def _not_feishu(self) -> Refusal:
        return Refusal("lasting", "feishu.not_feishu", host=self.host)


class AppBot(_Bot):
    room = 27_000  # bytes of a card. The limit is 30 KB, and Feishu counts styles extra

    def __init__(self, settings: FeishuSettings, timeout: float = TIMEOUT) -> None:
        super().__init__(settings, api_host(settings.base_url), timeout)
        self._token, self._token_expires = "", 0.0

    async def send(self, content: Card | str, uuid: str) -> str:
        """Returns the message's id. Feishu makes at most one message for each `uuid`."""
        chat = self._settings.chat_id
        body = {
            "receive_id": chat,
            "msg_type": "text" if isinstance(content, str) else "interactive",
            "content": dump({"text": content} if isinstance(content, str) else content),
            "uuid": uuid,
        }
        match await self._messages("POST", f"?receive_id_type={receiver_kind(chat)}", body):
            case {"data": {"message_id": str(message_id)}}:
                return message_id
        raise self._not_feishu()

    async def update(self, message_id: str, card: Card) -> None:
        await self._messages("PATCH", f"/{quote(message_id, safe='')}", {"content": dump(card)})

    async def sign_in(self) -> None:
        url = f"{self._url}/open-apis/auth/v3/tenant_access_token/internal"
        body = {"app_id": self._settings.app_id, "app_secret": self._settings.app_secret}
        match await self._call("POST", url, json.dumps(body)):
            case {"tenant_access_token": str(token), "expire": int(seconds)}:
                # The wall clock, since the monotonic one stops while a laptop sleeps.
                self._token, self._token_expires = token, time.time() + seconds - 300
            case _:
                raise self._not_feishu()

    async def probe_long_connection(self) -> None:
        """Asks for an address to take clicks on, and does not use it."""
        body = {"AppID": self._settings.app_id, "AppSecret": self._settings.app_secret}
        await self._call("POST", f"{self._url}/callback/ws/endpoint", json.dumps(body))

    async def _messages(self, method: str, rest: str, body: dict[str, str]) -> dict[str, Any]:
        url, text = f"{self._url}/open-apis/im/v1/messages{rest}", self._hide_secrets(dump(body))
        if time.time() >= self._token_expires:
            await self.sign_in()
        try:
            return await self._call(method, url, text, self._token)
        except Refusal as refusal:
            if refusal.kind != "token":
                raise
        await self.sign_in()  # tokens sometimes expire early
        return await self._call(method, url, text, self._token)


class Webhook(_Bot):
    room = 18_500  # of 20 KB

    def __init__(self, settings: FeishuSettings, timeout: float = TIMEOUT) -> None:
        super().__init__(settings, settings.webhook_url, timeout)

    async def send(self, content: Card | str, uuid: str) -> str:
        """A webhook takes no `uuid` and gives no id, so what may have arrived is not sent again."""
        body: dict[str, object] = (
            {"msg_type": "text", "content": {"text": content}}
            if isinstance(content, str)
            else {"msg_type": "interactive", "card": content}
        )
        if secret := self._settings.webhook_secret:
            timestamp = str(int(time.time()))
            body |= {"timestamp": timestamp, "sign": signature(timestamp, secret)}
        try:
            await self._call("POST", self._url, self._hide_secrets(dump(body)))
        except Refusal as refusal:
            if refusal.unsure:
                raise Refusal("unconfirmed", "feishu.unconfirmed", host=self.host) from None
            raise
        return ""


Bot = AppBot | Webhook


def choose_bot(settings: FeishuSettings, timeout: float = TIMEOUT) -> Bot:
    return AppBot(settings, timeout) if uses_app(settings) else Webhook(settings, timeout)


def signature(timestamp: str, secret: str) -> str:
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def _make_transport(url: str) -> "httpx.AsyncHTTPTransport":
    """Slow for its imports, so it runs in a thread."""
    import anyio

    from chat.backends.transport import route

    anyio.run(anyio.sleep, 0)  # or the first request would import anyio's back end on the loop
    return route(parse_address(api_host(url)).origin)
