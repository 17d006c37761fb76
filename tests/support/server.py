"""A loopback server that speaks Ollama's API (and its /v1), as strictly, from a script.

The steps of a scripted reply:

    "text"                          content
    {"thinking": ...}               any other message fragment, such as {"tool_calls": [...]}
    b"bytes"                        sent as they are
    0.5                             a pause, in seconds
    threading.Event()               a pause until it is set
    {"error": ...}                  an error in mid-stream
    {"status": 503, "error": ...}   an HTTP error; only pauses may come before it
    {"done_reason": "length"}       fields of the last chunk; also eval_count, prompt_eval_count
    CUT                             ends the response cleanly, with no last chunk
    DROP                            cuts the connection
"""

import json
import select
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = None
CUT = object()
MODEL = "replay:latest"
STAMP = "2027-01-01T00:00:00.000001Z"
OVERFLOW = "the input length exceeds the context length"
CHAT_PATHS = ("/api/chat", "/v1/chat/completions")
LAST_CHUNK_FIELDS = {"done_reason", "eval_count", "prompt_eval_count"}


class Replay(ThreadingHTTPServer):
    """`script` maps a chat request to the steps of its reply, sent at `rate` steps a second."""

    daemon_threads = True

    def __init__(
        self, script=lambda request: ["Hello."], rate=500, context=131072, tls=None, port=0
    ):
        super().__init__(("127.0.0.1", port), Handler)
        self.script, self.rate = script, rate
        self.context = context  # the window of a request that names none
        self.max_context = max(131072, context)  # the model's trained length
        self.models = [MODEL]  # newest first
        self.capabilities = ["completion", "tools", "thinking"]
        self.system = ""  # the model's own system prompt
        self.shown = {}  # by model: fields that replace those of /api/show
        self.routes = {}  # by path: a page, or a function of the Handler, to answer with instead
        self.requests = []  # chat requests that want an answer, refused ones too
        self.warmups = []  # those that only load the model or fill its cache
        self.registry = {}  # by model: the lines (or Events) of a pull; `pulling()` makes them
        self.pulls = []  # the models asked for
        self.visits = []  # the path and headers of every request
        self.loaded = {}  # the window of each loaded model
        self.due = {}  # when each piece of content was first due on the wire
        self.hangups = 0  # clients that closed in mid-reply
        self.hung_up = threading.Event()  # set by the first of them
        self.closed = False
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.closed = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients hang up on purpose
            super().handle_error(request, client_address)

    def installed(self, name):
        spellings = (name.lower(), f"{name.lower()}:latest")
        return next((model for model in self.models if model.lower() in spellings), None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Replay

    def log_message(self, format, *args):
        pass

    def serve(self):
        self.data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "Transfer-Encoding" in self.headers:
            while piece := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                self.data += piece
        if self.server.closed:  # a connection that was kept alive
            self.close_connection = True
            return
        self.server.visits.append((self.path, self.headers))
        self.v1, self.streaming = self.path.startswith("/v1"), False
        route = self.server.routes.get(self.path, self.server.routes.get("*"))
        try:
            if callable(route):
                route(self)
            elif route is not None:
                self.reply(route)
            elif self.path in ("/api/show", "/api/generate", *CHAT_PATHS):
                self.serve_model(self.body)
            elif self.path == "/api/pull":
                self.serve_pull(self.body["model"])
            else:
                self.serve_page()
        except ConnectionError:
            self.close_connection = True
            self.server.hangups += 1
            self.server.hung_up.set()

    do_GET = do_HEAD = do_POST = serve

    @property
    def body(self):
        return json.loads(self.data or "{}")

    def serve_page(self):
        server = self.server
        running = [
            listing(name) | {"context_length": window, "expires_at": STAMP, "size_vram": 0}
            for name, window in list(server.loaded.items())
        ]
        pages = {
            "/": {},
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [listing(name) for name in server.models]},
            "/api/ps": {"models": running},
            "/v1/models": {"data": [{"id": name, "object": "model"} for name in server.models]},
        }
        if self.path in pages:
            self.reply(pages[self.path])
        else:
            self.reply(b"404 page not found", 404)

    def serve_model(self, body):
        server = self.server
        if self.path != "/api/show":
            (server.warmups if is_warm_up(body) else server.requests).append(body)
        self.model = server.installed(body.get("model", ""))
        if not self.model:
            return self.refuse(404, f"model '{body.get('model')}' not found")
        info = {"general.architecture": "llama", "llama.context_length": server.max_context}
        shown = {"capabilities": server.capabilities, "model_info": info, "details": {}}
        shown |= {"system": server.system} if server.system else {}
        shown |= server.shown.get(self.model, {})
        if self.path == "/api/show":
            return self.reply({"template": "{{ .Prompt }}", "parameters": ""} | shown)
        for field, capability in (("tools", "tools"), ("think", "thinking")):
            if body.get(field) and capability not in shown["capabilities"]:
                return self.refuse(400, f"{self.model} does not support {capability}")
        asked = (body.get("options") or {}).get("num_ctx") or server.context
        window = server.loaded[self.model] = min(asked, server.max_context)
        self.prompt_tokens = prompt_tokens(body)
        if body.get("truncate") is False and self.prompt_tokens > window:
            return self.refuse(400, OVERFLOW)
        return self.play(body, [] if is_warm_up(body) else server.script(body))

    def serve_pull(self, model):
        self.server.pulls.append(model)
        self.send_line({"status": "pulling manifest"})
        missing = [{"error": "pull model manifest: file does not exist"}]
        for line in self.server.registry.get(model, missing):
            if isinstance(line, threading.Event):
                self.wait_for(line)
                continue
            if line.get("status") == "success":
                self.server.models.insert(0, model if ":" in model else f"{model}:latest")
            self.send_line(line)
        self.send(b"")

    def play(self, body, steps):
        streamed = body.get("stream", not self.v1)
        last, text, due = {}, "", time.monotonic()
        for step in steps:
            if isinstance(step, threading.Event):
                self.wait_for(step)
                due = time.monotonic()
                continue
            due += step if isinstance(step, float) else 1 / self.server.rate
            self.pause(due - time.monotonic())
            if step is DROP:
                self.close_connection = True
                return None
            if step is CUT:
                return self.send(b"")
            if isinstance(step, str):
                self.server.due.setdefault(step, due)
                step = {"content": step}
            if isinstance(step, bytes):
                self.send(step)
            elif isinstance(step, float):
                pass
            elif "status" in step:
                return self.refuse(step["status"], step["error"])
            elif "error" in step:
                self.send_line(step)
                return self.send(b"")
            elif step.keys() <= LAST_CHUNK_FIELDS:
                last |= step
            elif streamed:
                self.send_line(self.chunk(step))
            else:
                text += step.get("content", "")
        if not streamed:
            return self.reply(self.chunk({"content": text}, last))
        self.send_line(self.chunk({}, last))
        if self.v1:
            self.send(b"data: [DONE]\n\n")
        return self.send(b"")

    def wait_for(self, event):
        while not event.is_set():
            self.pause(0.005)

    def pause(self, seconds):
        """Sleeps, but raises as soon as the client has gone."""
        readable, _, _ = select.select([self.connection], [], [], max(0, seconds))
        # The plain socket's method, since a TLS one cannot peek.
        gone = readable and not socket.socket.recv(self.connection, 1, socket.MSG_PEEK)
        if gone or self.server.closed:
            raise ConnectionError

    def chunk(self, fragment, last=None):
        message = {"role": "assistant", "content": ""} | fragment
        done = last is not None
        if done:
            counts = {"prompt_eval_count": self.prompt_tokens, "eval_count": 10}
            last = counts | {"eval_duration": 10**8, "done_reason": "stop"} | last
        if not self.v1:
            line = {"model": self.model, "created_at": STAMP, "message": message, "done": done}
            return line | last if done else line
        choice = {"index": 0, "delta": message, "message": message}
        choice["finish_reason"] = last["done_reason"] if done else None
        line = {"id": "c", "object": "chat.completion.chunk", "model": self.model}
        if done:
            line["usage"] = {
                "prompt_tokens": last["prompt_eval_count"],
                "completion_tokens": last["eval_count"],
            }
        return line | {"choices": [choice]}

    def send_line(self, line):
        frame = "data: {}\n\n" if self.v1 else "{}\n"
        text = frame.format(json.dumps(line, ensure_ascii=False))
        self.send(text.encode(errors="backslashreplace"))

    def send(self, data):
        """Sends one piece of a stream; an empty one ends it. No header goes before the first."""
        if not self.streaming:
            self.streaming = True
            self.send_response(200)
            kind = "text/event-stream" if self.v1 else "application/x-ndjson"
            self.send_header("Content-Type", kind)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def refuse(self, status, error):
        self.reply({"error": {"message": error} if self.v1 else error}, status)

    def reply(self, page, status=200, **headers):
        data = page if isinstance(page, bytes) else json.dumps(page).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


def pulling(*midway):
    """The lines of a pull of two layers, 1,000 bytes in all."""
    first, second = (
        {"status": f"pulling {name}", "digest": f"sha256:{name}", "total": size}
        for name, size in (("aa", 900), ("bb", 100))
    )
    start = [first, first | {"completed": 450}, *midway, first | {"completed": 900}]
    return [*start, second | {"completed": 100}, {"status": "success"}]


def listing(name):
    details = {"family": "llama", "format": "gguf"}
    facts = {"modified_at": STAMP, "size": 10**9, "digest": "0" * 64, "details": details}
    return {"name": name, "model": name} | facts


def prompt_tokens(body):
    """A token for every four bytes of the messages and tools; images are free."""
    messages = [
        {key: value for key, value in message.items() if key != "images"}
        for message in body.get("messages") or ()
    ]
    return len(json.dumps([messages, body.get("tools")], ensure_ascii=False).encode()) // 4


def is_warm_up(body):
    """A request that only loads the model or fills its cache, and wants no answer."""
    limit = (body.get("options") or {}).get("num_predict") or body.get("max_tokens")
    return not body.get("messages") or limit == 1
