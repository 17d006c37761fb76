"""Which files an index covers."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.files.text_files import Unreadable
from tools.permissions.access import AccessRules

MAX_FILES = 50_000
_NOT_DOCUMENTS = ("node_modules", "__pycache__")


class Scope(NamedTuple):
    root: str  # a folder's absolute path, with links resolved
    glob: str = ""  # relative to it; `*` stops at a slash, and `**` does not

    def name(self, access: AccessRules) -> str:
        return f"{access.name(Path(self.root)).rstrip('/')}/{self.glob}"


def list_files(scope: Scope, access: AccessRules) -> dict[str, str]:
    """Each file's relative path and stamp. No secret, ignored or hidden file, and no link."""
    name = scope.name(access)
    if access.is_secret(scope.root):
        raise Unreadable("folders.secret", f"{name} may hold secrets.", path=name)
    with suppress(OSError):
        # A link that has taken its place leads to a folder that the user never named.
        if os.path.realpath(scope.root) == scope.root:
            return dict(_walk(scope, access))
    raise Unreadable("folders.gone", f"{name} cannot be opened.", path=name)


def stamp_of(status: os.stat_result) -> str:
    """With the time of change, which a program that restores the modified time cannot set."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _walk(scope: Scope, access: AccessRules) -> Iterator[tuple[str, str]]:
    from wcmatch import glob

    from tools.builtin.walking import FileTree

    try:
        matcher = scope.glob and glob.compile(scope.glob, flags=glob.GLOBSTAR | glob.BRACE)
    except Exception:  # wcmatch keeps the class of this error private
        raise Unreadable("folders.bad_glob", "Bad glob.", path=scope.name(access)) from None
    depth = scope.glob.count("/") if matcher and "**" not in scope.glob else MAX_FILES
    tree, count = FileTree(Path(scope.root), access), 0
    is_hard_link = access.hard_link_test(Path(scope.root))
    waiting = [(tree.root, tree.rules, 0)]
    while waiting:
        folder, rules, level = waiting.pop()
        try:
            listing = tree.folder(folder, rules, MAX_FILES + 1)
        except OSError:
            if not level:
                raise
            continue
        if (count := count + len(listing.entries)) > MAX_FILES or not listing.is_whole:
            name = scope.name(access)
            raise Unreadable("folders.too_many", "Too many files.", path=name, most=MAX_FILES)
        for entry in listing.entries:
            if entry.name.startswith((".", "~$")) or entry.name in _NOT_DOCUMENTS:
                continue
            with suppress(OSError):  # it has just gone
                if entry.is_dir(follow_symlinks=False) and level < depth:
                    waiting.append((entry.path, listing.rules, level + 1))
                elif entry.is_file(follow_symlinks=False):
                    path = tree.relative(entry)
                    is_wanted = isinstance(matcher, str) or matcher.match(path)
                    if is_wanted and not is_hard_link(status := entry.stat(follow_symlinks=False)):
                        yield path, stamp_of(status)
