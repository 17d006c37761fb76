"""Feishu's HTTP API, for an app bot and for a group's webhook. Each failure is a `FeishuError`."""

import asyncio
import base64
import hmac
import json
import time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from chat.backends.errors import brief
from chat.config.settings import FeishuSettings
from chat.feishu.cards.templates import Card, to_json
from chat.feishu.client.addresses import WEBHOOK_PATH, api_origin, check_approver, check_webhook
from chat.feishu.client.errors import FeishuError, error_for_code
from chat.text.catalogue import Problem
from tools.permissions.masking import Mask
from tools.util.network import origin_of

if TYPE_CHECKING:
    import httpx

REQUEST_TIMEOUT = 8.0
_RECEIVE_ID_TYPES = {"ou_": "open_id", "on_": "union_id"}


class _BaseApi:
    def __init__(self, settings: FeishuSettings, url: str, timeout: float) -> None:
        self.call_count = 0
        self.last_success = 0.0  # on the monotonic clock
        self.host = urlsplit(url).netloc
        self._settings, self._url, self._timeout = settings, url, timeout
        self._transport: httpx.AsyncHTTPTransport | None = None
        webhook_id = settings.webhook_url.partition(WEBHOOK_PATH)[2]
        self._mask = Mask([settings.app_secret, settings.webhook_secret, webhook_id])

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.aclose()

    async def _request(self, method: str, url: str, body: str, token: str = "") -> dict[str, Any]:
        if not self._transport:
            self._transport = await asyncio.to_thread(_make_transport, self._url)
        import httpx

        headers = {"Content-Type": "application/json; charset=utf-8"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # Connecting has its own, shorter timeout: if that one expires, nothing was sent.
        limits = {"timeout": {"connect": self._timeout / 2}}
        request = httpx.Request(method, url, headers=headers, content=body, extensions=limits)
        self.call_count += 1
        try:
            async with asyncio.timeout(self._timeout):
                # An httpx client would log the URL, and a webhook's URL is its secret.
                response = await self._transport.handle_async_request(request)
                await response.aread()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = brief(self._mask(str(error))) or type(error).__name__
            failure = FeishuError("transient", "feishu.no_connection", host=self.host, cause=cause)
        except (httpx.HTTPError, OSError):  # includes TimeoutError
            failure = FeishuError("transient", "feishu.no_answer", host=self.host)
            failure.may_have_arrived = True
        else:
            return self._parse(response)
        raise failure

    def _parse(self, response: "httpx.Response") -> dict[str, Any]:
        status = response.status_code
        try:
            reply: dict[str, Any] = response.json()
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
        if (seconds := response.headers.get("x-ogw-ratelimit-reset", "")).isdecimal():
            error.retry_after = min(float(seconds), 120)
        raise error

    def _not_feishu(self) -> FeishuError:
        return FeishuError("permanent", "feishu.not_feishu", host=self.host)


class AppApi(_BaseApi):
    max_card_bytes = 27_000  # the limit is 30 KB, and Feishu counts styles extra

    def __init__(self, settings: FeishuSettings, timeout: float = REQUEST_TIMEOUT) -> None:
        super().__init__(settings, api_origin(settings.base_url), timeout)
        self._token, self._token_expires = "", 0.0

    async def send(self, content: Card | str, uuid: str) -> str:
        """Returns the message's id. Feishu makes at most one message for each `uuid`."""
        chat = self._settings.chat_id
        id_type = "email" if "@" in chat else _RECEIVE_ID_TYPES.get(chat[:3], "chat_id")
        body = {
            "receive_id": chat,
            "msg_type": "text" if isinstance(content, str) else "interactive",
            "content": to_json({"text": content} if isinstance(content, str) else content),
            "uuid": uuid,
        }
        match await self._messages("POST", f"?receive_id_type={id_type}", body):
            case {"data": {"message_id": str(message_id)}}:
                return message_id
        raise self._not_feishu()

    async def update(self, message_id: str, card: Card) -> None:
        await self._messages("PATCH", f"/{quote(message_id, safe='')}", {"content": to_json(card)})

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

    async def _messages(self, method: str, suffix: str, body: dict[str, str]) -> dict[str, Any]:
        url, text = f"{self._url}/open-apis/im/v1/messages{suffix}", self._mask(to_json(body))
        if time.time() >= self._token_expires:
            await self.sign_in()
        try:
            return await self._request(method, url, text, self._token)
        except FeishuError as error:
            if error.kind != "token":
                raise
        await self.sign_in()  # tokens sometimes expire early
        return await self._request(method, url, text, self._token)


class WebhookApi(_BaseApi):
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
    required = ("app_id", "app_secret", "chat_id")
    missing = [name for name in required if not getattr(settings, name)]
    if not missing:
        for approver in settings.approvers:
            check_approver(approver)
        return AppApi(settings, timeout)
    if settings.webhook_url:
        return WebhookApi(settings, check_webhook(settings.webhook_url), timeout)
    key = "feishu.not_set_up" if len(missing) == len(required) else "feishu.incomplete"
    raise Problem(key, missing=", ".join(missing))


def signature(timestamp: str, secret: str) -> str:
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def _make_transport(url: str) -> "httpx.AsyncHTTPTransport":
    """Runs in a thread, because importing httpx takes 50 ms."""
    import anyio

    from chat.backends.transport import route

    anyio.run(anyio.sleep, 0)  # or the first request would import anyio's back end on the loop
    return route(origin_of(url))
