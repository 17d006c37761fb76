"""Tells from a file's status that it has not changed, to save reading it again."""

import os
import time

Stamp = tuple[int, int, int, int]

_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def stamp(status: os.stat_result) -> Stamp | None:
    """None for a file so new that the file system's clock could miss another change."""
    changed = status.st_ctime_ns
    tick = _TICK_NS if changed % 10_000_000 else _COARSE_TICK_NS
    if abs(time.time_ns() - changed) < tick:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, changed
