"""A loopback Feishu, as strict as the real one is documented or reported to be.

    with Feishu() as feishu:
        settings = feishu.app()          # or .webhook(), or .environment() for a process
        ...
        feishu.messages[0].title
        feishu.click(feishu.messages[1], "once")
        feishu.ask("hello").text         # to a running bot; see feishu_people.py

Where it is not known whether Feishu looks inside code, this one does.
"""

import base64
import hashlib
import hmac
import json
import os
import random
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlsplit

from chat.config.settings import FeishuSettings
from tests.support.feishu_cards import Refused, check_card, check_text, nodes, texts
from tests.support.feishu_people import APP_ID, APP_SECRET, APPROVER, BOT, CHAT, USER, People
from tests.support.feishu_socket import LongConnections

__all__ = ["APPROVER", "APP_ID", "APP_SECRET", "BOT", "CHAT", "USER", "Feishu"]

HOOK_ID, HOOK_SECRET = "0f9e8d7c-hook-id", "hook-secret-7Yx2"


@dataclass
class Message:
    id: str
    history: list  # each card it has shown, or its text
    reply_to: str = ""
    in_thread: bool = False

    @property
    def content(self):
        return self.history[-1]

    @property
    def title(self):
        return self.content["header"]["title"]["content"]

    @property
    def subtitle(self):
        return self.content["header"]["subtitle"]["content"]

    @property
    def color(self):
        return self.content["header"]["template"]

    @property
    def text(self):
        return self.content if isinstance(self.content, str) else "\n".join(texts(self.content))

    def element(self, element_id):
        found = (node for node in nodes(self.content) if node.get("element_id") == element_id)
        return next(found, None)

    def buttons(self, version=-1):
        """The value of each button, by its choice."""
        buttons = (node for node in nodes(self.history[version]) if node.get("tag") == "button")
        values = (button["behaviors"][0]["value"] for button in buttons)
        return {value.get("choice"): value for value in values}


@dataclass
class Call:
    kind: str  # as in ROUTES
    time: float
    code: int | None = None  # None until it is answered


@dataclass
class Fault:
    kind: str
    code: int | None
    times: float
    status: int = 400
    message: str = "injected"
    headers: dict = field(default_factory=dict)
    carried_out: bool = False


class Feishu(ThreadingHTTPServer, People):
    """`second` shrinks the windows of the rate limits, for tests that shrink their own pauses."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, second=1.0, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        People.__init__(self)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.ping_interval = 120
        self.second = second
        self.delay = 0.0  # before each answer
        self.audit = False  # refuse e-mail addresses and phone numbers
        self.messages, self.calls, self.mentions = [], [], []
        self.overlapped = False  # two writes were ever in progress at once
        self.tokens = set()
        self.sockets = LongConnections(tls)
        self.closing = threading.Event()
        self.lock = threading.RLock()
        self.writing = 0
        self._faults, self._uuids, self._rates = [], {}, {}
        self._clicking = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.closing.set()
        self.sockets.close()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""

    def app(self, **changes):
        values = {"app_id": APP_ID, "app_secret": APP_SECRET, "chat_id": CHAT, "base_url": self.url}
        return FeishuSettings(**values | changes)

    def webhook(self, **changes):
        url = f"{self.url}/open-apis/bot/v2/hook/{HOOK_ID}"
        values = {"webhook_url": url, "webhook_secret": HOOK_SECRET, "base_url": self.url}
        return FeishuSettings(**values | changes)

    def environment(self, approvers=""):
        return {
            "FEISHU_APP_ID": APP_ID,
            "FEISHU_APP_SECRET": APP_SECRET,
            "FEISHU_CHAT_ID": CHAT,
            "FEISHU_BASE_URL": self.url,
            "FEISHU_APPROVERS": approvers,
        }

    def fail(self, kind, code, times=1, **details):
        """The next calls of that kind get this code; with None for a code, no answer at all."""
        self._faults.append(Fault(kind, code, times, **details))

    def recover(self):
        self._faults.clear()

    def count(self, *kinds):
        return sum(call.kind in kinds for call in self.calls)

    def wait_for(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, f"gave up; Feishu holds {self.messages}"
            time.sleep(0.01)
        return found

    def with_buttons(self):
        """Other than Stop."""
        cards = (message for message in self.messages if isinstance(message.content, dict))
        return [card for card in cards if card.buttons().keys() - {"stop"}]

    def click(self, message, choice, who=APPROVER, connection=None, **framing):
        """Clicks a button as the message first showed it, and returns the toast."""
        versions = map(message.buttons, range(len(message.history)))
        value = next(filter(None, versions))[choice]
        open_now = self.wait_for(lambda: list(self.sockets.open))
        event = {
            "schema": "2.0",
            "header": {
                "event_id": os.urandom(8).hex(),
                "event_type": "card.action.trigger",
                "app_id": APP_ID,
                "create_time": str(time.time_ns() // 1000),
            },
            "event": {
                "operator": {"open_id": who},
                "token": "c-token",
                "action": {"tag": "button", "value": value},
                "context": {"open_message_id": message.id, "open_chat_id": CHAT},
            },
        }
        target = random.choice(open_now) if connection is None else open_now[connection]
        self._clicking.add(message.id)
        try:
            return self.sockets.deliver(target, event, **framing)["toast"]
        finally:
            self._clicking.discard(message.id)

    def take_fault(self, kind):
        with self.lock:
            fault = next((f for f in self._faults if f.kind == kind and f.times > 0), None)
            if fault:
                fault.times -= 1
            return fault

    def on_token(self, request, body):
        if (body.get("app_id"), body.get("app_secret")) != (APP_ID, APP_SECRET):
            raise Refused(10014, "app secret invalid", status=200)
        if not self.tokens:
            self.tokens.add(f"t-{os.urandom(8).hex()}")
        return {"tenant_access_token": next(iter(self.tokens)), "expire": 7200}

    def on_endpoint(self, request, body):
        if (body.get("AppID"), body.get("AppSecret")) != (APP_ID, APP_SECRET):
            raise Refused(514, "auth failed", status=200)
        timing = {"PingInterval": self.ping_interval, "ReconnectCount": -1}
        timing |= {"ReconnectInterval": 120, "ReconnectNonce": 30}
        return {"data": {"URL": self.sockets.new_address(), "ClientConfig": timing}}

    def on_send(self, request, body):
        self._authorize(request)
        self._limit(f"send {CHAT}", 5, 1, Refused(230020, "rate limit"))
        kind = parse_qs(urlsplit(request.path).query).get("receive_id_type", [""])[0]
        known = {"chat_id": CHAT, "open_id": APPROVER, "email": "alice@example.com"}
        uuid = body.get("uuid")
        if kind not in known or len(uuid or "") > 50:
            raise Refused(99992402, "field validation failed")
        if body.get("receive_id") != known[kind]:
            raise Refused(230034, "The receive_id is invalid.")
        content = self._content(request, body, body.get("msg_type"))
        if not (message := self._uuids.get(uuid)):
            message = self._post(content)
        if uuid:
            self._uuids[uuid] = message
        return {"data": {"message_id": message.id, "chat_id": CHAT}}

    def on_patch(self, request, body):
        self._authorize(request)
        wanted = request.path.rpartition("/")[2]
        message = next((m for m in self.messages if m.id == wanted), None)
        if not message or isinstance(message.content, str):
            raise Refused(230001, "not a card")
        self._limit(wanted, 5, 1, Refused(230020, "rate limit"))
        if wanted in self._clicking:
            raise Refused(230099, "ext=ErrCode: 11310; ErrMsg: card action is lock;")
        card = self._content(request, body, "interactive")
        if not all(c.get("config", {}).get("update_multi") for c in (card, message.content)):
            raise Refused(230001, "update_multi must be true")
        message.history.append(card)
        return {"data": {}}

    def on_hook(self, request, body):
        if not request.path.endswith(f"/{HOOK_ID}"):
            raise Refused(19001, "incoming webhook access token invalid", status=200)
        if request.size > 20_000:
            raise Refused(9499, "Bad Request")
        stamp = body.get("timestamp")
        key = f"{stamp}\n{HOOK_SECRET}".encode()
        sign = base64.b64encode(hmac.new(key, digestmod=hashlib.sha256).digest()).decode()
        if (
            not isinstance(stamp, str)
            or body["sign"] != sign
            or abs(time.time() - int(stamp)) > 3600
        ):
            raise Refused(19021, "sign match fail", status=200)
        for calls, seconds in ((5, 1), (100, 60)):
            self._limit("hook", calls, seconds, Refused(11232, "frequency limited", status=200))
        if body.get("msg_type") not in ("text", "interactive"):
            raise Refused(19002, "params error, msg_type need", status=200)
        content = body["content"]["text"] if body["msg_type"] == "text" else body["card"]
        try:
            self._inspect(content)
        except Refused as refused:
            code = 11246 if refused.code == 230099 else refused.code
            raise Refused(code, refused.message, status=200) from None
        self._post(content)
        return {"data": {}, "StatusCode": 0}

    def _authorize(self, request):
        if not (header := request.headers.get("Authorization")):
            raise Refused(99991661, "Missing access token")
        if header.removeprefix("Bearer ") not in self.tokens:
            raise Refused(99991663, "Invalid access token")
        for calls, seconds in ((50, 1), (1000, 60)):
            headers = {"x-ogw-ratelimit-limit": calls, "x-ogw-ratelimit-reset": 1}
            self._limit(request.command, calls, seconds, Refused(99991400, "limit", 429, headers))

    def _limit(self, name, calls, seconds, refusal):
        now, key = time.monotonic(), (name, seconds)
        recent = [at for at in self._rates.get(key, ()) if now - at < seconds * self.second]
        if len(recent) >= calls:
            raise refusal
        self._rates[key] = [*recent, now]

    def _content(self, request, body, kind):
        if kind not in ("text", "interactive") or not isinstance(body.get("content"), str):
            raise Refused(230001, "content must be a JSON string")
        if request.size > (150_000 if kind == "text" else 30_000):
            raise Refused(230025, "The length of the message content reaches its limit.")
        content = json.loads(body["content"])
        return self._inspect(content["text"] if kind == "text" else content)

    def _inspect(self, content):
        mentions = check_text(content) if isinstance(content, str) else check_card(content)
        shown = content if isinstance(content, str) else "\n".join(texts(content))
        if self.audit and re.search(r"\w@[\w-]+\.\w|1[3-9]\d{9}", shown, re.ASCII):
            raise Refused(230028, "The messages do NOT pass the audit.")
        self.mentions += mentions
        return content

    def _post(self, content, **reply):
        self.messages.append(Message(f"om_{len(self.messages)}", [content], **reply))
        return self.messages[-1]


ROUTES = (
    ("POST", r"/open-apis/auth/v3/tenant_access_token/internal", "token"),
    ("POST", r"/open-apis/im/v1/messages\?.*", "send"),
    ("PATCH", r"/open-apis/im/v1/messages/\w+", "patch"),
    ("POST", r"/open-apis/bot/v2/hook/.*", "hook"),
    ("POST", r"/callback/ws/endpoint", "endpoint"),
    ("POST", r"/open-apis/im/v1/messages/\w+/reply", "reply"),
    ("GET", r"/open-apis/im/v1/messages/\w+(\?.*)?", "fetch"),
    ("GET", r"/open-apis/im/v1/messages/\w+/resources/.*", "resource"),
    ("GET", r"/open-apis/bot/v3/info", "bot"),
    ("GET", r"/open-apis/event/v1/connection", "connections"),
    ("POST", r"/oauth/v1/app/registration", "registration"),
)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Feishu

    def log_message(self, format, *args):
        pass

    def serve(self):
        feishu = self.server
        self.size = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(self.size)
        kinds = (k for m, path, k in ROUTES if m == self.command and re.fullmatch(path, self.path))
        if not (kind := next(kinds, None)):
            return self.answer(404, b"404 page not found")
        call, fault = Call(kind, time.monotonic()), feishu.take_fault(kind)
        writes = kind in ("send", "reply", "patch", "hook")
        with feishu.lock:
            feishu.calls.append(call)
            feishu.writing += writes
            feishu.overlapped |= feishu.writing > 1
        try:
            feishu.closing.wait(feishu.delay)
            status, reply, headers = self.carry_out(kind, data, fault)
        finally:
            with feishu.lock:
                feishu.writing -= writes
            with feishu.written_to:
                feishu.written_to.notify_all()
        if reply["code"] is None:
            self.close_connection = True
            with suppress(OSError):
                self.rfile.read(1)  # until the client gives up
            return None
        call.code = reply["code"]
        if "bytes" in reply:
            return self.answer(status, reply["bytes"])
        if kind == "registration":  # it has no codes
            status, reply = reply.pop("status", status), reply | {"code": None}
        return self.answer(status, json.dumps(reply).encode(), headers)

    do_GET = do_POST = do_PATCH = serve

    def carry_out(self, kind, data, fault):
        try:
            is_form = kind == "registration"
            wanted = "application/x-www-form-urlencoded" if is_form else "application/json"
            if data and not self.headers.get("Content-Type", "").startswith(wanted):
                raise Refused(9499, "Bad Request")
            body = dict(parse_qsl(data.decode())) if is_form else json.loads(data.decode() or "{}")
            if not fault or fault.carried_out:
                with self.server.lock:
                    fields = getattr(self.server, f"on_{kind}")(self, body)
            if fault:
                raise Refused(fault.code, fault.message, fault.status, fault.headers)
        except Refused as refused:
            return refused.status, {"code": refused.code, "msg": refused.message}, refused.headers
        return 200, {"code": 0, "msg": "success", **fields}, {}

    def answer(self, status, data, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
