"""The fetch_url tool."""

from tools.plans import CallPlan
from tools.workspace import Workspace


def fetch_url(workspace: Workspace, url: str, skip_chars: int = 0) -> CallPlan:
    """Get the text of a web page."""
    from tools.builtin.web_pages import plan_fetch  # its libraries take 0.1 s to load

    return plan_fetch(workspace, url, skip_chars)
