"""Holds Feishu's long connection, and stores each click and message for whoever wants it.

This runs as a child job, because the SDK blocks for ever, takes an event loop at import and logs
secrets to stdout.
"""

import json
import logging
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import truststore
from lark_channel import EventDispatcherHandler  # type: ignore[import-untyped]
from lark_channel.ws.exception import ClientException  # type: ignore[import-untyped]

from chat.feishu.client.api import REQUEST_TIMEOUT
from chat.feishu.client.errors import TOO_MANY_CONNECTIONS
from chat.feishu.receiving.clicks import deliver_click, mailbox_id
from chat.feishu.receiving.lark_patches import LarkClient
from chat.feishu.receiving.wakeups import wake_all
from chat.text.catalogue import Language, translate
from sessions.inbox import Inbox
from tools.process.jobs import report_progress
from tools.util.network import origin_of, proxy_for

logger = logging.getLogger(__name__)


def listen(
    base_url: str, app_id: str, secret: str, approvers: list[str], store: str, language: Language
) -> tuple[int, str] | None:
    """Reports connecting and each message. Returns Feishu's error, or None if a retry may work."""

    def on_click(click: Any) -> dict[str, object]:
        try:
            value, who = click.event.action.value or {}, click.event.operator.open_id
            kind, key = _handle_click(Path(store), approvers, value, who)
        except Exception:
            logger.exception("Could not deliver a click")
            kind, key = "error", "card.toast_failed"
        return {"toast": {"type": kind, "content": translate(language, key, {})}}

    inbox = cache(lambda: Inbox(Path(store), app_id))

    def on_message(delivery: Any) -> None:
        """Feishu gives each message to any one connection, so every receiver must keep it."""
        try:
            message = delivery.event["message"]
            sent = int(message["create_time"]) / 1000
            inbox().put(message["message_id"], sent, json.dumps(delivery.event))
        except Exception:
            logger.exception("Could not store a message")
            raise  # so that Feishu sends it again
        wake_all(Path(store))
        report_progress("message")

    truststore.inject_into_ssl()  # the SDK makes its own contexts; this process is ours alone
    handlers = EventDispatcherHandler.builder("", "").register_p2_card_action_trigger(on_click)
    handlers.register_p2_customized_event("im.message.receive_v1", on_message)
    proxy = proxy_for(origin_of(base_url))
    client = LarkClient(
        app_id,
        secret,
        event_handler=handlers.build(),
        domain=base_url,
        # With socks5h the proxy resolves host names, as it does for httpx.
        proxy_url=proxy and re.sub("^socks5:", "socks5h:", proxy),
        trust_env_proxy=False,
        handshake_timeout=REQUEST_TIMEOUT,
    )
    client.on_connected = lambda: report_progress("connected")
    # The SDK would wait up to 30 s, then 2 minutes between tries. The parent restarts us sooner.
    client.on_reconnecting = sys.exit
    try:
        client.start()
    except ClientException as error:
        # For a refused upgrade the SDK raises 514 only at the connection limit, and omits why.
        code = TOO_MANY_CONNECTIONS if error.code == 514 and error.__context__ else error.code
        return code, str(error).replace(secret, "***")
    except SystemExit:
        pass
    return None


def _handle_click(
    store_file: Path, approvers: list[str], value: dict[str, Any], who: str
) -> tuple[str, str]:
    """Returns the kind of toast to show, and the key of its text."""
    # The chat that asked opens a slot for each of its own approvers, so `approvers`, which may
    # differ, affects only the toast. Anyone may click the button of `feishu setup`.
    slot = f"{value['approval']}:{who}" if "approval" in value else f"setup:{value.get('setup')}"
    if deliver_click(store_file, slot, who, str(value.get("choice"))):
        wake_all(store_file)
        return "success", "card.toast_taken"
    if value.get("mailbox") not in (None, mailbox_id(store_file)):
        return "warning", "card.toast_other_machine"
    if "approval" in value and who not in approvers:
        return "error", "card.toast_not_approver"
    return "warning", "card.toast_stale"
