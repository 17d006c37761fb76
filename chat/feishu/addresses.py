"""Where the settings say that cards go."""

from urllib.parse import urlsplit

from chat.settings import FeishuSettings
from chat.words import Problem

BRANDS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
HOOK_PATH = "/bot/v2/hook/"


def uses_app(settings: FeishuSettings) -> bool:
    """True for an app bot, False for a webhook. Raises `Problem` if neither is whole."""
    needed = {name: getattr(settings, name) for name in ("app_id", "app_secret", "chat_id")}
    if all(needed.values()):
        api_host(settings.base_url)
        for approver in settings.approvers:
            check_approver(approver)
        return True
    if settings.webhook_url:
        check_webhook(settings.webhook_url)
        return False
    if any(needed.values()):
        missing = ", ".join(name for name, value in needed.items() if not value)
        raise Problem("feishu.incomplete", missing=missing)
    raise Problem("feishu.not_set_up")


def api_host(base_url: str) -> str:
    """The scheme and host, from a brand's name, a bare host, or any address on that host."""
    base_url = BRANDS.get(base_url.strip().lower(), base_url.strip())
    if host := _origin(base_url if "://" in base_url else f"https://{base_url}"):
        return host
    raise Problem("feishu.bad_base_url")


def check_webhook(url: str) -> None:
    if not (_origin(url) and url.partition(HOOK_PATH)[2]):
        raise Problem("feishu.bad_webhook_url")


def check_approver(open_id: str) -> None:
    if not (open_id.startswith("ou_") and open_id.isascii() and open_id.isidentifier()):
        raise Problem("feishu.bad_approver", value=open_id)


def receiver_kind(chat_id: str) -> str:
    """Feishu's `receive_id_type`: cards can go to one person as well as to a group."""
    if "@" in chat_id:
        return "email"
    return {"ou_": "open_id", "on_": "union_id"}.get(chat_id[:3], "chat_id")


def _origin(url: str) -> str:
    """Empty unless `url` is a usable web address."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return ""
    plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    return f"{parts.scheme}://{parts.netloc}" if usable and plain else ""
