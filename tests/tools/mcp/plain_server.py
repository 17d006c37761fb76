"""The older MCP protocol over stdio, for test servers that do without the SDK."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve(list_tools, call_tool, version="2025-06-18", capabilities=("tools",)):
    """Each function takes a request's parameters, and returns its result."""
    about = {
        "protocolVersion": version,
        "capabilities": {name: {} for name in capabilities},
        "serverInfo": {"name": "plain", "version": "1"},
    }
    methods = {"initialize": lambda _: about, "tools/list": list_tools, "tools/call": call_tool}
    for request in map(json.loads, sys.stdin):
        if "id" in request and (method := methods.get(request["method"])):
            send(id=request["id"], result=method(request.get("params") or {}))
        elif "id" in request:
            send(id=request["id"], error={"code": -32601, "message": "Unknown"})


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}
