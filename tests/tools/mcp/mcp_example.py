"""A real MCP server on the official SDK. With a socket's descriptor, it serves HTTP there."""

import os
import sys

import anyio
from mcp.server.mcpserver import MCPServer

server = MCPServer("example")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def pid() -> int:
    """This process's id."""
    return os.getpid()


@server.tool()
def variable(name: str) -> str:
    """A variable of the environment."""
    print(os.environ.get(name), file=sys.stderr, flush=True)
    return os.environ.get(name, "unset")


@server.tool()
async def wait() -> None:
    """Never answer."""
    await anyio.sleep_forever()


def serve_http(descriptor):
    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = (
            scope["type"] != "http" or (b"authorization", b"Bearer t0ken-t0ken") in scope["headers"]
        )
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    uvicorn.run(guarded, fd=descriptor, log_level="critical")


if __name__ == "__main__":
    serve_http(int(sys.argv[1])) if sys.argv[1:] else server.run()
