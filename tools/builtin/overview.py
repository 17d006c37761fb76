"""A quick look at the working folder, to tell the model where it is."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from tools.builtin.walking import Entry, FileTree, Rules
from tools.context import ToolContext

MAX_COUNT = 200  # entries counted in a folder that is not expanded
_MAX_SCANNED = 1000  # entries looked at in one folder
_MAX_OPENED = 30  # folders that are tried for expanding


@dataclass(frozen=True, slots=True)
class OverviewEntry:
    path: str  # relative, with "/"
    size: int | None  # None for a folder
    count: int | None = None  # of a folder that was not expanded; MAX_COUNT means at least that


class Overview(NamedTuple):
    entries: tuple[OverviewEntry, ...] = ()  # each folder is followed by what it holds
    complete: bool = False


def folder_overview(context: ToolContext, max_entries: int = 40) -> Overview:
    """Breadth first. Below the top, a folder is expanded whole or not at all."""
    if not (tree := _tree(context)):
        return Overview()
    try:
        listing = tree.folder(tree.root, tree.rules, _MAX_SCANNED)
    except OSError:
        return Overview()
    ranked = sorted(listing.entries, key=lambda e: (e.name.startswith("."), not _is_folder(e)))
    shown = ranked[:max_entries]
    complete = listing.is_whole and len(ranked) <= max_entries
    waiting = deque((entry, listing.rules) for entry in shown if _is_folder(entry))
    expanded = set()
    count_entries = cache(_count)
    for _ in range(_MAX_OPENED):
        if not waiting:
            break
        entry, rules = waiting.popleft()
        room = max_entries - len(shown)
        with suppress(OSError):
            if count_entries(entry.path) > 2 * room + 10:  # some will be left out
                continue
            listing = tree.folder(entry.path, rules, _MAX_SCANNED)
            if listing.is_whole and len(listing.entries) <= room:
                expanded.add(entry.path)
                shown += listing.entries
                waiting += [(e, listing.rules) for e in listing.entries if _is_folder(e)]
    entries = []
    for entry in sorted(shown, key=lambda e: tree.relative(e).split("/")):
        size = count = None
        with suppress(OSError):  # it has just gone, or is locked, or is a link to nothing
            if not entry.is_dir():
                size = entry.stat().st_size
            elif entry.path not in expanded:
                complete, count = False, count_entries(entry.path)
            entries.append(OverviewEntry(tree.relative(entry), size, count))
    return Overview(tuple(entries), complete)


def file_paths(context: ToolContext, limit: int = 5000) -> list[str]:
    """Relative paths, the shallowest first, from at most `limit` files and folders."""
    if not (tree := _tree(context)):
        return []
    entries = islice(_breadth_first(tree, limit), limit)
    return [tree.relative(entry) for entry in entries if not _is_folder(entry)]


def _breadth_first(tree: FileTree, limit: int) -> Iterator[Entry]:
    waiting: deque[tuple[str, Rules]] = deque([(tree.root, tree.rules)])
    while waiting and tree.left_out < limit:
        with suppress(OSError):
            listing = tree.folder(*waiting.popleft(), limit)
            yield from listing.entries
            waiting += [(e.path, listing.rules) for e in listing.entries if _is_folder(e)]


def _tree(context: ToolContext) -> FileTree | None:
    """None where a listing would ask: in the home folder or above, or among secrets."""
    access = context.access
    return FileTree(access.folder, access, names_only=True) if access.is_open else None


def _is_folder(entry: Entry) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _count(folder: str) -> int:
    with os.scandir(folder) as scan:
        return sum(1 for _ in islice(scan, MAX_COUNT))
