"""httpx, imported without its optional command line.

httpx loads that, and with it most of rich, wherever click happens to be installed. Measured, this
is 30 of the 55 ms that its import takes, and the first request waits for it.
"""

import sys

sys.modules.setdefault("click", None)  # type: ignore[arg-type]  # None fails an import at once
try:
    import httpx
finally:
    if not sys.modules["click"]:
        del sys.modules["click"]

__all__ = ["httpx"]
