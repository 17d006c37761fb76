"""An MCP server that offers the tools in tools.json, notes each start, and echoes each call."""

import json
import sys
from pathlib import Path

with Path("starts").open("a") as starts:
    starts.write("x")
tools = json.loads(Path("tools.json").read_text())


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    match json.loads(line):
        case {"id": id, "method": "initialize"}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
            send(id=id, result={"protocolVersion": "2025-06-18", **about})
        case {"id": id, "method": "tools/list"}:
            send(id=id, result={"tools": tools})
        case {"id": id, "method": "tools/call", "params": {"arguments": arguments}}:
            send(id=id, result={"content": [{"type": "text", "text": json.dumps(arguments)}]})
        case {"id": id}:
            send(id=id, error={"code": -32601, "message": "Unknown"})
