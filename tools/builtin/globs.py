"""Globs as models write them."""

import fnmatch
import re
from collections.abc import Callable, Iterator

from tools.plans import ToolError

_MAX_GLOBS = 1000


def glob_test(glob: str) -> Callable[[str], object]:
    """Matches a path's end, so that "*.py" and "tests/*.{js,ts}" work at any depth."""
    if not glob:
        return bool
    if glob.startswith("!"):
        is_excluded = glob_test(glob[1:])
        return lambda path: not is_excluded(path)
    regexes = set()
    for choice in {glob, *_expand_braces(f"{{{glob}}}")}:  # so "*.js,*.ts" is a choice too
        choice = choice.strip().removeprefix("./").lstrip("/") + "*" * choice.endswith("/")
        for folders in ("", "*/"):
            regexes.add(fnmatch.translate(f"*/{choice}".replace("**/", folders)))
        regexes.add(fnmatch.translate(f"*/{choice}".replace("[", "[[]")))  # pages/[id].tsx
    match = re.compile("|".join(regexes), re.IGNORECASE).match
    return lambda path: match("/" + path)


def _expand_braces(glob: str) -> Iterator[str]:
    waiting = [glob]
    for _ in range(_MAX_GLOBS):
        glob = waiting.pop()
        if braces := re.search(r"{([^{}]*)}", glob):
            start, end = glob[: braces.start()], glob[braces.end() :]
            waiting += [start + choice.strip() + end for choice in braces[1].split(",")]
        else:
            yield glob
        if not waiting:
            return
    raise ToolError("The glob has too many choices.", "tools.bad_arguments", tool="search_files")
