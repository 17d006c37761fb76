"""The system prompt of a new session. It holds no clock, so a server's cache stays valid."""

from pathlib import Path


def compose(own: str, with_tools: bool) -> str:
    """`own`, the model's or the user's system prompt, stands in place of our general part."""
    general = own.strip() or _read("system.md")
    return f"{general}\n\n{_read('tools.md')}" if with_tools else general


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8").strip()
