from dataclasses import dataclass, field

from chat.backends.base import Request, Usage
from chat.text.catalogue import Problem
from sessions.messages import Message
from tests.support.server import MODEL

HELLO = Request(MODEL, [Message("user", "Hi")])
TOOL = {"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}


@dataclass
class Heard:
    content: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)
    usage: Usage | None = None
    problem: Problem | None = None


async def hear(backend, request=HELLO):
    heard = Heard()
    try:
        async for chunk in backend.stream(request):
            assert heard.usage is None, "a chunk came after the last"
            heard.content += chunk.content
            heard.thinking += chunk.thinking
            heard.calls += chunk.calls
            heard.usage = chunk.usage
    except Problem as problem:
        heard.problem = problem
        assert "\n" not in str(problem)
    return heard


def says(server, *steps):
    server.script = lambda request: steps
