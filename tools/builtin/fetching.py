"""The fetch_url tool."""

from tools.context import ToolContext
from tools.plans import CallPlan


def fetch_url(context: ToolContext, url: str, skip_chars: int = 0) -> CallPlan:
    """Get the text of a web page."""
    from tools.builtin.web_pages import plan_fetch  # its libraries take 0.1 s to load

    return plan_fetch(context, url, skip_chars)
