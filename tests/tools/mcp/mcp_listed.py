"""An MCP server that offers the tools in tools.json, notes each start, and echoes each call."""

import json
from pathlib import Path

from plain_server import serve, text

with Path("starts").open("a") as starts:
    starts.write("x")
tools = json.loads(Path("tools.json").read_text())
serve(lambda params: {"tools": tools}, lambda params: text(json.dumps(params["arguments"])))
