"""CPU time that a back end takes to read a streamed reply: python -m tests.bench.reading"""

import asyncio
import time

from chat.backends.base import Request
from chat.backends.connect import connect
from chat.config.settings import Settings
from sessions.messages import Message
from tests.support.server import MODEL, Replay


async def measure(host, tokens):
    backend = connect(Settings(host=host))
    await backend.describe(MODEL)
    started = time.thread_time()  # the server runs in other threads
    chunks = [chunk async for chunk in backend.stream(Request(MODEL, [Message("user", "Go")]))]
    seconds = time.thread_time() - started
    assert sum(chunk.content.count("word") for chunk in chunks) == tokens
    await backend.close()
    return seconds


if __name__ == "__main__":
    for tokens, rate in ((3000, 200), (30_000, 2000)):
        with Replay(lambda request, tokens=tokens: [" word"] * tokens, rate) as server:
            for name, path in (("Ollama", ""), ("/v1", "/v1")):
                seconds = asyncio.run(measure(server.url + path, tokens))
                print(f"{name:7} {tokens:6,} tokens at {rate:5,}/s: {seconds:.2f} s")
