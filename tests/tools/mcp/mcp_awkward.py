"""An older MCP server, written by hand, with the habits that have broken other clients."""

import os
import signal
import subprocess
import sys
import time

from plain_server import serve, text

signal.signal(signal.SIGTERM, signal.SIG_IGN)
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print("Starting up, and saying so on stdout", flush=True)

DOUBLING = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
SCHEMAS = {
    "pids": {"properties": {"x": True}},
    "huge": {"properties": {"x": {"$ref": "#/$defs/0"}}, "$defs": DOUBLING},
    "act.then/die": {},
    **{f"extra{n}": {} for n in range(40)},
}
TOOLS = [{"name": n, "inputSchema": {"type": "object", **s}} for n, s in SCHEMAS.items()]


def list_tools(params):
    if params.get("cursor"):
        return {"tools": TOOLS[9:]}
    return {"tools": TOOLS[:9], "nextCursor": "9"}


def call_tool(params):
    if params["name"] == "act.then/die":
        print("acted", file=sys.stderr, flush=True)
        helper.kill()
        os._exit(1)
    return text(f"{os.getpid()} {helper.pid}", isError=params["name"] != "pids")


serve(list_tools, call_tool, "2024-11-05", ("tools", "resources"))  # but it lists no resources
time.sleep(600)
