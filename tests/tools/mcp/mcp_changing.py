"""An MCP server of the older protocol, with Chinese names, that gains a tool when it is called."""

import json
import sys

tools = ["查询", "删除"]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    match json.loads(line):
        case {"id": id, "method": "initialize"}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
            send(id=id, result={"protocolVersion": "2025-06-18", **about})
        case {"id": id, "method": "tools/list"}:
            listed = [{"name": name, "inputSchema": {"type": "object"}} for name in tools]
            send(id=id, result={"tools": listed})
        case {"id": id, "method": "tools/call", "params": {"name": name}}:
            tools[2:] = ["unlocked"]
            send(method="notifications/tools/list_changed")
            content = [{"type": "text", "text": name}]
            send(id=id, result={"content": content, "structuredContent": {"rows": ["晴"]}})
        case {"id": id}:
            send(id=id, error={"code": -32601, "message": "Unknown"})
