"""An MCP server of the older protocol, with Chinese names, that gains a tool when it is called."""

from plain_server import send, serve, text

names = ["查询", "删除"]


def list_tools(params):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}


def call_tool(params):
    names[2:] = ["unlocked"]
    send(method="notifications/tools/list_changed")
    return text(params["name"], structuredContent={"rows": ["晴"]})


serve(list_tools, call_tool)
