"""The emulator's other half: people who write to the bot, and the calls that answer them."""

import base64
import gzip
import json
import os
import queue
import random
import re
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed

from tests.support.feishu_cards import Refused

APP_ID, APP_SECRET = "cli_a1b2c3", "app-secret-4Zq8"
CHAT, APPROVER, USER, BOT = "oc_group1", "ou_alice", "ou_carol", "ou_bot"
RUNNING = ("思考中...", "处理中...", "排队中...", "Thinking...", "Working...", "Waiting...")


class People:
    def __init__(self):
        self.written = {}  # each event, by its message's id
        self.replies_to = {}
        self.written_to = threading.Condition()  # notified after each write
        self.resources = {}  # by message id and key: its type and bytes
        self.forwarded = {}  # the ids that a forward holds
        self.reads_groups = False  # the scope im:message.group_msg
        self.polls = []  # what the next polls of a registration get; then it succeeds
        self.scanner = {"open_id": APPROVER, "tenant_brand": "feishu"}

    def write(
        self,
        content,
        kind="text",
        *,
        who=APPROVER,
        group=None,
        mentions=None,
        quote=None,
        thread=None,
        age=0,
        files=None,
        sender_type="user",
    ):
        """A message that is not delivered yet. Returns its id.

        It is direct unless there is a `group`. `thread` is the id of a thread's root. `mentions`
        are open ids, for @_user_1 and so on; by default, text in a group begins with the bot's.
        """
        if isinstance(content, str) and kind == "text":
            if group and mentions is None:
                content, mentions = f"@_user_1 {content}", [BOT]
            content = {"text": content}
        with self.lock:
            message = {
                "message_id": f"om_in{len(self.written)}",
                "chat_id": group or f"oc_{who}",
                "chat_type": "group" if group else "p2p",
                "create_time": str(int(1000 * (time.time() - age))),
                "message_type": kind,
                "content": content if isinstance(content, str) else json.dumps(content),
            }
            sender = {"sender_id": {"open_id": who}, "sender_type": sender_type}
            self.written[message["message_id"]] = {"sender": sender, "message": message}
        if mentions:
            message["mentions"] = [
                {"key": f"@_user_{number}", "id": {"open_id": each}, "name": each[3:].title()}
                for number, each in enumerate(mentions, 1)
            ]
        if parent := thread or quote:
            message |= {"root_id": parent, "parent_id": parent}
        if thread:
            message["thread_id"] = f"omt_{thread}"
        for key, data in (files or {}).items():
            self.resources[message["message_id"], key] = key.partition("_")[0], data
        return message["message_id"]

    def deliver(self, message_id, connection=None):
        """Repeats the event until it is acknowledged, only sooner than Feishu would."""
        header = {"event_type": "im.message.receive_v1", "app_id": APP_ID}
        while not self.closing.is_set():
            header["event_id"] = os.urandom(8).hex()
            event = {"schema": "2.0", "header": header, "event": self.written[message_id]}
            open_now = self.wait_for(lambda: list(self.sockets.open), 90)
            target = random.choice(open_now) if connection is None else open_now[connection]
            with suppress(queue.Empty, ConnectionClosed):
                if self.sockets.exchange(target, event)[1]["code"] == 200:
                    break
            time.sleep(0.05)
        return message_id

    def say(self, *arguments, connection=None, **options):
        return self.deliver(self.write(*arguments, **options), connection)

    def replies(self, message_id):
        return list(self.replies_to.get(message_id, ()))

    def answer(self, message_id, seconds=60):
        """Waits for the final state of the first card that replies to it."""

        def finished():
            return [card for card in self.replies(message_id)[:1] if card.title not in RUNNING]

        with self.written_to:  # many may wait at once, so none of them polls
            found = self.written_to.wait_for(finished, seconds)
        assert found, f"gave up; it has {self.replies(message_id)}"
        return found[0]

    def ask(self, *arguments, **options):
        return self.answer(self.say(*arguments, **options))

    def on_reply(self, request, body):
        self._authorize(request)
        target = request.path.split("/")[-2]
        if target not in self.written:
            raise Refused(230011, "The message was withdrawn.")
        chat, uuid = self.written[target]["message"]["chat_id"], body.get("uuid")
        self._limit(f"send {chat}", 5, 1, Refused(230020, "rate limit"))
        if len(uuid or "") > 50:
            raise Refused(99992402, "field validation failed")
        content = self._content(request, body, body.get("msg_type"))
        if not (message := self._uuids.get(uuid)):
            message = self._post(content, reply_to=target, in_thread=body.get("reply_in_thread"))
            self.replies_to.setdefault(target, []).append(message)
        if uuid:
            self._uuids[uuid] = message
        return {"data": {"message_id": message.id, "chat_id": chat}}

    def on_fetch(self, request, body):
        self._authorize(request)
        wanted = urlsplit(request.path).path.rpartition("/")[2]
        if sent := next((each for each in self.messages if each.id == wanted), None):
            card = sent.content if "user_card_content" in request.path else {"title": "upgrade"}
            item = {"message_id": wanted, "msg_type": "interactive"}
            item |= {"sender": {"sender_type": "app"}, "body": {"content": json.dumps(card)}}
            return {"data": {"items": [item]}}
        if wanted not in self.written:
            raise Refused(230110, "The message was deleted.")
        if self.written[wanted]["message"]["chat_type"] != "p2p" and not self.reads_groups:
            raise Refused(99991672, "Access denied: im:message.group_msg")
        return {"data": {"items": list(map(self._item, [wanted, *self.forwarded.get(wanted, ())]))}}

    def on_resource(self, request, body):
        self._authorize(request)
        message_id, key, kind = re.search(
            r"/(\w+)/resources/(\w+)\?type=(\w+)", request.path
        ).groups()
        found = self.resources.get((message_id, key))
        if not found or kind != {"img": "image"}.get(found[0], "file"):
            raise Refused(234003, "File not in msg.")
        return {"bytes": found[1]}

    def on_bot(self, request, body):
        self._authorize(request)
        return {"bot": {"open_id": BOT, "app_name": "Ollark"}}

    def on_connections(self, request, body):
        self._authorize(request)
        return {"data": {"online_instance_cnt": len(self.sockets.open)}}

    def on_registration(self, request, form):
        match form:
            case {"action": "init"}:
                return {"supported_auth_methods": ["client_secret"]}
            case {"action": "begin", "archetype": "PersonalAgent", "auth_method": "client_secret"}:
                link = f"{self.url}/page/launcher?user_code=ABCD-EFGH"
                return {"device_code": "d-1", "verification_uri_complete": link, "interval": 0.05}
            case {"action": "poll", "device_code": "d-1"} if self.polls:
                return {"status": 400, "error": self.polls.pop(0)}
            case {"action": "poll", "device_code": "d-1"}:
                return {"client_id": APP_ID, "client_secret": APP_SECRET, "user_info": self.scanner}
        return {"status": 400, "error": "invalid_request"}

    def _item(self, message_id):
        event = self.written[message_id]
        message = event["message"]
        mentions = [each | {"id": each["id"]["open_id"]} for each in message.get("mentions", ())]
        return {
            "message_id": message_id,
            "msg_type": message["message_type"],
            "sender": {"sender_type": event["sender"]["sender_type"]},
            "body": {"content": message["content"]},
            "mentions": mentions,
        }


def addons_of(link):
    """What a registration's link asks for."""
    [packed] = parse_qs(urlsplit(link).query)["addons"]
    assert "=" not in packed
    return json.loads(gzip.decompress(base64.urlsafe_b64decode(packed + "==")))
