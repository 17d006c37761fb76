"""What to tell a model that names a path which does not exist."""

import os
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from tools.builtin.overview import file_paths
from tools.context import ToolContext
from tools.plans import ToolError


def missing(context: ToolContext, path: Path, advice: str) -> ToolError:
    name, folder = context.access.name(path), context.access.folder
    if near := _by_ending(context, path) or _by_name(context, path):
        advice = f"Did you mean {near}?"
    content = f"{name} does not exist. Paths are relative to the working folder, {folder}."
    return ToolError(f"{content} {advice}", "tools.missing", path=name)


def _by_ending(context: ToolContext, path: Path) -> str:
    """Small models invent folders such as /path/to."""
    access = context.access
    for start in range(max(1, len(path.parts) - 20), len(path.parts)):
        ending = "/".join(path.parts[start:])
        if os.path.lexists(access.folder / ending) and access.for_read(ending) is None:
            return ending
    return ""


def _by_name(context: ToolContext, path: Path) -> str:
    files = file_paths(context)
    folders = dict.fromkeys(file.rpartition("/")[0] for file in files if "/" in file)
    by_name: dict[str, list[str]] = {}
    for known in (*files, *folders):
        by_name.setdefault(known.rpartition("/")[2].lower(), []).append(known)
    name, stem = path.name.lower()[:255], path.stem.lower()
    names = (
        ([name] if name in by_name else [])
        or [other for other in by_name if PurePosixPath(other).stem == stem]
        or get_close_matches(name, by_name, n=1, cutoff=0.75)
    )
    return " or ".join([known for other in names for known in by_name[other]][:3])
