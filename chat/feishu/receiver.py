"""The child process that holds the long connection and hands each click to the store's mailbox.

Feishu's SDK blocks for ever, takes an event loop at import and logs secrets to stdout, so it gets
a process to itself. That reads one line of JSON from stdin and ends when stdin does. It reports
with lines of JSON: `["up"]`, and then, as it ends, `["down"]` or `["failed", code, message]`.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any

from chat.backends.address import parse_address
from chat.backends.transport import proxy_for
from chat.feishu.bots import TIMEOUT
from chat.words import say_in
from sessions.errors import StoreError
from sessions.mailbox import Mailbox


class _FrameKind(Enum):
    """The SDK's list, but a click marked `card`, which it would drop, counts as an event."""

    EVENT = "event"
    PING = "ping"
    PONG = "pong"

    @classmethod
    def _missing_(cls, value: object) -> "_FrameKind | None":
        return cls.EVENT if value == "card" else None


class _ConnectionWatch(logging.Handler):
    """The SDK says that it has connected in its log and nowhere else."""

    def __init__(self, report: Callable[..., None]) -> None:
        super().__init__()
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("connected to"):
            self._report("up")


def take_click(setup: dict[str, Any], value: dict[str, Any], who: str) -> tuple[str, str]:
    """Returns the kind of toast to show, and its words."""
    # An approval's owner offers one slot for each of its own approvers, so our list, which may
    # differ, decides nothing but the wording. The button of `feishu setup` is for anyone.
    slot = f"{value['approval']}:{who}" if "approval" in value else f"hello:{value.get('hello')}"
    mailbox = Mailbox(Path(setup["store_file"]))
    try:
        if mailbox.claim(slot, json.dumps([time.time(), who, str(value.get("choice"))])):
            return "success", "card.toast_taken"
    finally:
        mailbox.close()
    if "approval" in value and who not in setup["approvers"]:
        return "error", "card.toast_not_approver"
    return "warning", "card.toast_stale"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the chat
    setup = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    reports, sys.stdout = sys.stdout, sys.stderr  # which the parent discards

    def report(*words: object) -> None:
        print(json.dumps(words), file=reports, flush=True)

    def end(*words: object) -> None:
        report(*words)
        os._exit(1)

    def on_click(click: Any) -> dict[str, object]:
        try:
            value, who = click.event.action.value or {}, click.event.operator.open_id
            kind, key = take_click(setup, value, who)
        except StoreError:
            kind, key = "error", "card.toast_failed"
        return {"toast": {"type": kind, "content": say_in(setup["language"], key, {})}}

    from lark_channel import EventDispatcherHandler  # type: ignore[import-untyped]
    from lark_channel.ws import client as sdk  # type: ignore[import-untyped]

    sdk.MessageType = _FrameKind
    logging.getLogger("Lark").addHandler(_ConnectionWatch(report))
    proxy = proxy_for(parse_address(setup["host"]).origin) or ""
    client = sdk.Client(
        setup["app_id"],
        setup["app_secret"],
        event_handler=EventDispatcherHandler.builder("", "")
        .register_p2_card_action_trigger(on_click)
        .build(),
        domain=setup["host"],
        proxy_url=proxy if proxy.startswith("http") else None,  # the SDK has no SOCKS
        trust_env_proxy=False,
        handshake_timeout=TIMEOUT,
    )
    # The SDK would wait up to 30 s, then 2 minutes between tries. The parent restarts us sooner.
    client.on_reconnecting = lambda: end("down")
    try:
        client.start()
    except Exception as error:
        code = getattr(error, "code", 0)
        if code == 514 and error.__context__:
            code = 1000040350  # the one refused upgrade that the SDK takes as final; it drops why
        end("failed", code, str(error).replace(setup["app_secret"], "***"))


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
