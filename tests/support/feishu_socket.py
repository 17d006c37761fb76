"""The emulator's long connection. Its frames are coded by hand, so the SDK checks them for us."""

import base64
import json
import os
import queue
import threading
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

CONTROL, DATA = 0, 1


class LongConnections:
    def __init__(self, tls=None):
        self.open = []  # in the order they were made
        self.pings = []
        self.limit = 50
        self.is_deaf = False  # pings get no answer
        self._scheme = "wss" if tls else "ws"
        self._tickets, self._acks = set(), {}
        self._server = serve(self._serve, "127.0.0.1", 0, process_request=self._admit, ssl=tls)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.drop()
        self._server.shutdown()

    def drop(self):
        for connection in list(self.open):
            connection.close()

    def new_address(self):
        """Good for one connection."""
        ticket = os.urandom(8).hex()
        self._tickets.add(ticket)
        port = self._server.socket.getsockname()[1]
        query = f"device_id=1&service_id=1&access_key=k&ticket={ticket}"
        return f"{self._scheme}://127.0.0.1:{port}/ws?{query}"

    def deliver(self, connection, event, kind="event", parts=1):
        """Returns the reply to a click."""
        headers, ack = self.exchange(connection, event, kind, parts)
        assert "biz_rt" in headers and ack["code"] == 200, ack
        return json.loads(base64.b64decode(ack["data"]))

    def exchange(self, connection, event, kind="event", parts=1):
        """Returns the headers and payload of the ack, which must come within 3 s."""
        payload, message_id = json.dumps(event).encode(), os.urandom(8).hex()
        acks = self._acks[message_id] = queue.Queue()
        step = -(-len(payload) // parts)
        for seq in reversed(range(parts)):
            headers = {"type": kind, "message_id": message_id, "trace_id": "t"}
            headers |= {"sum": str(parts), "seq": str(seq)}
            connection.send(encode(DATA, headers, payload[seq * step : (seq + 1) * step]))
        return acks.get(timeout=3)

    def _admit(self, connection, request):
        ticket = parse_qs(urlsplit(request.path).query).get("ticket", [""])[0]
        if ticket in self._tickets and len(self.open) < self.limit:
            self._tickets.remove(ticket)
            return None
        response = connection.respond(400, "")
        too_many = ticket in self._tickets
        response.headers["handshake-status"] = "514" if too_many else "403"
        response.headers["handshake-msg"] = "connection limit" if too_many else "forbidden"
        response.headers["handshake-autherrcode"] = "1000040350" if too_many else "0"
        return response

    def _serve(self, connection):
        self.open.append(connection)
        with suppress(ConnectionClosed):
            for frame in connection:
                method, headers, payload = decode(frame)
                if method == CONTROL:
                    self.pings.append(frame)
                    if not self.is_deaf:
                        connection.send(encode(CONTROL, {"type": "pong"}, b""))
                else:
                    self._acks[headers["message_id"]].put((headers, json.loads(payload)))
        self.open.remove(connection)


def encode(method, headers, payload):
    pairs = (_field(1, k.encode()) + _field(2, v.encode()) for k, v in headers.items())
    fields = [(1, 0), (2, 0), (3, 1), (4, method), *((5, pair) for pair in pairs), (8, payload)]
    return b"".join(_field(number, value) for number, value in fields)


def decode(frame):
    fields = list(_fields(frame))
    single = dict(fields)
    assert {1, 2, 3, 4} <= set(single), "a required field is missing"
    pairs = (dict(_fields(value)) for number, value in fields if number == 5)
    return single[4], {pair[1].decode(): pair[2].decode() for pair in pairs}, single.get(8, b"")


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _fields(data):
    stream = iter(data)

    def varint(byte):
        return byte if byte < 128 else byte & 127 | varint(next(stream)) << 7

    for first in stream:
        key, value = varint(first), varint(next(stream))
        yield key >> 3, bytes(next(stream) for _ in range(value)) if key & 7 else value
