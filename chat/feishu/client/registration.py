"""Creates an app through Feishu's device flow: its owner scans a code, and we poll for the keys."""

import asyncio
import base64
import gzip
import json
import time
from typing import Any, NamedTuple
from urllib.parse import urlencode

from chat.backends.errors import brief
from chat.config.settings import FeishuSettings
from chat.feishu.cards.templates import to_json
from chat.feishu.client.addresses import BRAND_URLS, api_origin
from chat.feishu.client.api import REQUEST_TIMEOUT, BaseApi
from chat.feishu.client.errors import FeishuError
from chat.text.catalogue import Problem

SCOPES = (
    "im:message:send_as_bot",
    "im:message.p2p_msg:readonly",
    "im:message.group_at_msg:readonly",
    "im:message:readonly",  # for pictures, files and quotes
)
_ACCOUNTS = {
    BRAND_URLS["feishu"]: "https://accounts.feishu.cn",
    BRAND_URLS["lark"]: "https://accounts.larksuite.com",
}
_SLOW_DOWN_SECONDS = 5


class NewApp(NamedTuple):
    base_url: str
    app_id: str
    app_secret: str
    owner: str  # an open id; empty if Feishu gave none


class Registration(BaseApi):
    def __init__(self, settings: FeishuSettings) -> None:
        self._base_url = api_origin(settings.base_url)
        super().__init__(settings, _ACCOUNTS.get(self._base_url, self._base_url), REQUEST_TIMEOUT)
        self._code, self._interval, self._deadline = "", 5.0, 0.0

    async def begin(self) -> str:
        """Returns the link to scan or open."""
        if "client_secret" not in str((await self._post("init")).get("supported_auth_methods")):
            raise Problem("feishu.qr_failed", cause="client_secret")
        reply = await self._post(
            "begin",
            archetype="PersonalAgent",
            auth_method="client_secret",
            request_user_info="open_id",
        )
        try:
            self._code, link = reply["device_code"], str(reply["verification_uri_complete"])
            self._interval = float(reply.get("interval") or 5)
            self._deadline = time.monotonic() + float(reply.get("expires_in") or 600)
        except (KeyError, TypeError, ValueError):
            raise _failure(reply) from None
        source = {"from": "sdk", "tp": "sdk", "source": "python-sdk/ollark"}
        app = {"name": "Ollark", "createOnly": "true", "addons": _addons()}
        return f"{link}{'&' if '?' in link else '?'}{urlencode(source | app)}"

    async def wait(self) -> NewApp:
        while time.monotonic() < self._deadline:
            await asyncio.sleep(self._interval)
            try:
                reply = await self._post("poll", device_code=self._code)
            except FeishuError as error:
                if error.kind != "transient":
                    raise
                continue
            user = reply["user_info"] if isinstance(reply.get("user_info"), dict) else {}
            has_moved = user.get("tenant_brand") == "lark" and self._move_to_lark()
            match reply:
                case {"client_id": str(app_id), "client_secret": str(secret)} if app_id and secret:
                    return NewApp(self._base_url, app_id, secret, str(user.get("open_id") or ""))
                case {"error": "slow_down"}:
                    self._interval += _SLOW_DOWN_SECONDS
                case {"error": "expired_token"}:
                    break
                case {"error": error} if error != "authorization_pending" and not has_moved:
                    raise _failure(reply)
        raise Problem("feishu.qr_expired")

    def _move_to_lark(self) -> bool:
        if self._base_url != BRAND_URLS["feishu"]:
            return False
        self._base_url = BRAND_URLS["lark"]
        self._url = _ACCOUNTS[self._base_url]
        return True

    async def _post(self, action: str, **fields: str) -> dict[str, Any]:
        """The answer is JSON at any HTTP status."""
        url, form = f"{self._url}/oauth/v1/app/registration", urlencode({"action": action} | fields)
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        response = await self._exchange("POST", url, form, headers)
        try:
            return dict(json.loads(response.body))
        except (ValueError, TypeError):
            return self._parse(response)


def _addons() -> str:
    """Without `preset: false`, the app would get every scope of Feishu's stock agent too."""
    wanted = {
        "preset": False,
        "scopes": {"tenant": SCOPES},
        "events": {"items": {"tenant": ["im.message.receive_v1"]}},
        "callbacks": {"items": ["card.action.trigger"]},
    }
    packed = gzip.compress(to_json(wanted).encode(), mtime=0)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def _failure(reply: dict[str, Any]) -> Problem:
    cause = reply.get("error_description") or reply.get("error") or reply.get("msg") or "?"
    return Problem("feishu.qr_failed", cause=brief(str(cause)))
