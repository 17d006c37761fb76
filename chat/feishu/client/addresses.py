"""Checks the addresses in the Feishu settings: the host, the webhook and the approvers' ids."""

import re
from urllib.parse import urlsplit

from chat.config.settings import FeishuSettings
from chat.text.catalogue import Problem

BRAND_URLS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
WEBHOOK_PATH = "/bot/v2/hook/"


def uses_app(settings: FeishuSettings) -> bool:
    """False for the webhook. Raises `Problem` if neither is set up rightly."""
    required = ("app_id", "app_secret", "chat_id")
    missing = [name for name in required if not getattr(settings, name)]
    if not missing:
        for approver in settings.approvers:
            check_open_id(approver)
        api_origin(settings.base_url)
        return True
    if settings.webhook_url:
        check_webhook(settings.webhook_url)
        return False
    key = "feishu.not_set_up" if len(missing) == len(required) else "feishu.incomplete"
    raise Problem(key, missing=", ".join(missing))


def api_origin(base_url: str) -> str:
    """The scheme and host, from a brand's name, a bare host, or any address on that host."""
    base_url = BRAND_URLS.get(base_url.strip().lower(), base_url.strip())
    if origin := _origin(base_url if "://" in base_url else f"https://{base_url}"):
        return origin
    raise Problem("feishu.bad_base_url")


def check_webhook(url: str) -> str:
    if not (_origin(url) and url.partition(WEBHOOK_PATH)[2]):
        raise Problem("feishu.bad_webhook_url")
    return url


def check_open_id(open_id: str) -> str:
    if not re.fullmatch(r"ou_\w*", open_id, re.ASCII):
        raise Problem("feishu.bad_approver", value=open_id)
    return open_id


def _origin(url: str) -> str:
    """Empty unless `url` is a usable web address."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return ""
    plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    return f"{parts.scheme}://{parts.netloc}" if usable and plain else ""
