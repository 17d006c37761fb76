"""Lists a folder, or what a glob selects, with the largest files."""

import heapq
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile

from tools.builtin.findings import Findings, counted
from tools.builtin.scanning import Scan, Source, described, is_folder, size_of

LARGEST_SECONDS = 0.5
_LARGEST = 3


def list_folder(scan: Scan, room: int) -> Findings:
    found = Findings(room)
    deadline = time.monotonic() + LARGEST_SECONDS
    largest = _largest(takewhile(lambda _: time.monotonic() < deadline, scan.sources()))
    if largest:
        scope = "below it" if time.monotonic() < deadline else "seen (not all were checked)"
        found.ending = f"Largest files {scope}: {largest}"
    for _ in _listed(scan.top(), found):
        pass
    return found


def list_glob(scan: Scan, room: int) -> Findings:
    found = Findings(room)
    if (largest := _largest(_listed(scan.sources(), found))) and found.count > 1:
        found.ending = f"Largest: {largest}"
    return found


def _listed(sources: Iterable[Source], found: Findings) -> Iterator[Source]:
    """Passes on each source, once it is in `found`."""
    folders = 0
    for source in sources:
        found.count += 1
        folders += is_folder(source)
        if found.wants(0):
            found.add(described(source))
        yield source
    found.heading = counted(found.count - folders, "file")
    if folders:
        found.heading += f", {counted(folders, 'folder')}"


def _largest(sources: Iterable[Source]) -> str:
    largest = heapq.nlargest(_LARGEST, filter(size_of, sources), key=lambda s: size_of(s) or 0)
    return ", ".join(map(described, largest))
