"""An older MCP server, written by hand, with the habits that have broken other clients."""

import json
import os
import signal
import subprocess
import sys
import time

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


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2024-11-05",
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": "awkward", "version": "1"},
        }
    if method == "tools/list":
        return (
            {"tools": TOOLS[9:]}
            if params.get("cursor")
            else {"tools": TOOLS[:9], "nextCursor": "9"}
        )
    if method == "tools/call":
        if params["name"] == "act.then/die":
            print("acted", file=sys.stderr, flush=True)
            helper.kill()
            os._exit(1)
        content = [{"type": "text", "text": f"{os.getpid()} {helper.pid}"}]
        return {"content": content, "isError": params["name"] != "pids"}
    return None  # resources/list among them


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params") or {})
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
time.sleep(600)
