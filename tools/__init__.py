"""The tool registry, the built-in tools, approval rules and MCP."""
