"""Walks a tree as git would see it, leaving out secrets."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tools.files.text_files import Unreadable, read_text
from tools.permissions.access import AccessRules
from tools.permissions.listings import REPOSITORIES
from tools.permissions.secret_files import is_secret_file, is_secret_folder
from tools.util.text import encodable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Entry = os.DirEntry[str]
Rules = tuple[tuple[int, "GitIgnoreSpec"], ...]  # each with its folder's length; deepest first


class Listing(NamedTuple):
    entries: list[Entry]
    rules: Rules  # for the folders among them
    is_whole: bool


class FileTree:
    def __init__(self, root: Path, access: AccessRules, *, names_only: bool = False) -> None:
        """With `names_only` no text is read, so the tree is not searched for links to secrets."""
        self.left_out = 0
        self.root, self._access = str(root), access
        self.rules = _rules_above(root, access.folder)
        self._linked = access.linked_secrets(root, below=not names_only)

    def top(self) -> list[Entry]:
        return self.folder(self.root, self.rules).entries

    def relative(self, entry: Entry) -> str:
        return entry.path[len(self.root.rstrip(os.sep)) + 1 :].replace(os.sep, "/")

    def walk(self) -> Iterator[Entry]:
        """Every entry, those of a folder before those below it. Links are not followed."""
        waiting = [(self.root, self.rules)]
        while waiting:
            try:
                entries, rules, _ = self.folder(*waiting.pop())
            except OSError:
                self.left_out += 1
                continue
            yield from entries
            waiting += [(e.path, rules) for e in entries[::-1] if e.is_dir(follow_symlinks=False)]

    def folder(self, folder: str, rules: Rules, limit: int | None = None) -> Listing:
        """One folder's entries by name, from the first `limit` that the system gives."""
        with os.scandir(folder) as scan:
            found = sorted(islice(scan, limit), key=attrgetter("name"))
            is_whole = next(scan, None) is None
        if not is_whole or any(entry.name == ".gitignore" for entry in found):
            rules = _read_rules(Path(folder), ".gitignore") + rules
        entries = [e for e in found if e.name not in REPOSITORIES]
        shown = [entry for entry in entries if not self._is_hidden(entry, rules)]
        self.left_out += len(entries) - len(shown)
        return Listing(shown, rules, is_whole)

    def _is_hidden(self, entry: Entry, rules: Rules) -> bool:
        is_folder = entry.is_dir(follow_symlinks=False)
        return (
            (is_secret_folder(entry.name) if is_folder else is_secret_file(entry.path))
            or self._access.is_own(entry.path)
            or entry.path in self._linked
            or _is_ignored(entry.path + os.sep * is_folder, rules)
        )


def _is_ignored(path: str, rules: Rules) -> bool:
    for length, spec in rules:
        if (verdict := spec.check_file(encodable(path[length:])).include) is not None:
            return verdict
    return False


def _rules_above(root: Path, working_folder: Path) -> Rules:
    """The rules of the repository, or else the working folder, that `root` is in."""
    folders = [root, *root.parents]
    repositories = (f for f in folders if os.path.lexists(f / ".git"))
    top = next(repositories, working_folder if working_folder in folders else root)
    rules = _read_rules(top, ".git/info/exclude")
    for folder in reversed(folders[1 : folders.index(top) + 1]):
        rules = _read_rules(folder, ".gitignore") + rules
    # Whoever names an ignored folder means to look inside it.
    return () if root != top and _is_ignored(f"{root}{os.sep}", rules) else rules


def _read_rules(folder: Path, name: str) -> Rules:
    try:
        lines = read_text(folder / name, limit=2**20).split("\n")
    except Unreadable:
        return ()
    from pathspec import GitIgnoreSpec  # takes 25 ms
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    patterns = []
    for line in lines:
        with suppress(ValueError):  # git passes over a bad line too
            patterns.append(GitIgnoreSpecPattern(line))
    if not any(pattern.include is not None for pattern in patterns):
        return ()
    length = len(str(folder).rstrip(os.sep)) + 1
    return ((length, GitIgnoreSpec(patterns, backend="re2")),)
