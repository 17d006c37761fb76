"""Finds the files of the working folder that a message names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from tools.workspace import Workspace

MAX_FILES_FOR_STEMS = 60
MIN_RARE_STEM = 7  # in a larger folder, most shorter words are the stem of some file


def may_name_a_file(text: str) -> bool:
    """Spares most messages a walk of the folder."""
    return bool(re.search(r"\w\.\w|\wfile\b|\b(?:my|our) |[里裡中]", text, re.IGNORECASE))


def named_files(workspace: Workspace, text: str, by_stem: bool) -> list[tuple[str, int]]:
    """Paths and sizes, without secrets or ignored files. Blocks."""
    paths, found = workspace.file_paths(), []
    is_large = len(paths) > MAX_FILES_FOR_STEMS
    for path in (is_large and match_names(text, paths, False)) or match_names(text, paths, by_stem):
        with suppress(OSError):
            found.append((path, (workspace.folder / path).stat().st_size))
    return found


def possible_paths(workspace: Workspace, text: str) -> list[str]:
    """The files that `text` can be about; none if they are many, or it names another. Blocks."""
    paths = workspace.file_paths(4 * MAX_FILES_FOR_STEMS)
    if (
        len(paths) > MAX_FILES_FOR_STEMS
        or not workspace.folder_overview(len(paths) * 2 + 9).complete
    ):
        return []
    for word in re.findall(r"[\w~./\\-]*[./\\][\w./\\-]+", text[:2000], re.ASCII)[:20]:
        if word.startswith(("/", "~", "..")) or (
            os.path.isfile(workspace.folder / word) and word not in paths  # noqa: PTH113
        ):
            return []
    return paths


def match_names(text: str, paths: Sequence[str], by_stem: bool) -> list[str]:
    """In the order of the message. A bare name that several files have names none of them."""
    text, found = text.lower(), dict[str, list[str]]()
    for path in paths:
        parts = PurePosixPath(lower := path.lower())
        names = [lower, parts.name] if "." in parts.name or parts.name.endswith("file") else []
        if len(paths) <= MAX_FILES_FOR_STEMS and len((stem := parts.stem).encode()) >= 4:
            spoken = re.sub("[_-]", " ", stem)
            is_a_thing = (f"my {spoken}", f"our {spoken}", f"{stem}里", f"{stem}裡", f"{stem}中")
            in_any_number = (stem, spoken, f"{spoken}s", spoken.removesuffix("s"))
            names += in_any_number if by_stem else is_a_thing
        elif by_stem and len(parts.stem) >= MIN_RARE_STEM:
            names.append(parts.stem)
        if name := next((name for name in names if _is_named(name, text)), None):
            found.setdefault(name, []).append(path)
    chosen = []
    for name in sorted(found, key=text.find):
        exact = [path for path in found[name] if path.lower() == name] or found[name]
        chosen += exact * (len(exact) == 1)
    return chosen


def _is_named(name: str, text: str) -> bool:
    # Chinese has no spaces, so only ASCII neighbours make it part of another name.
    pattern = rf"(?<![\w.-])(?<![\w~]/){re.escape(name)}(?![\w/-]|\.\w)"
    return name in text and bool(re.search(pattern, text, re.ASCII))


def code_names(text: str) -> list[str]:
    """Words that can only be names in code: snake_case, camelCase, `quoted` or called()."""
    pattern = r"(?<![\w./])(?:\w*(?:_\w|[a-z][A-Z])\w*|\w+(?=\(|`))(?!\.?\w|/)"
    return list(dict.fromkeys(re.findall(pattern, text, re.ASCII)))


def chinese_file_names(text: str) -> list[str]:
    """What the one file name in `text` may be, if it is Chinese: no space need mark its start."""
    names = list(re.finditer(r"(.)(\.[a-z][a-z0-9]{0,4})(?![a-z0-9])", text[:500]))
    if len(names) != 1 or names[0][1].isascii() or re.search(r"[/\\]|文件夹|目[录錄]|資料夾", text):
        return []
    before, suffix = text[: names[0].start(2)].rpartition("\n")[2], names[0][2]
    return [before[start:] + suffix for start in range(len(before)) if before[start] != " "]
