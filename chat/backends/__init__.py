"""Model servers, behind one interface."""

import sys

# httpx imports its optional command line, and with it click and most of rich: over half of its
# import time. Marked as absent, that module is skipped as it is where click is not installed.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
