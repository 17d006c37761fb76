"""The approval rules: what is free, what asks, and what "always" covers."""

import glob
import json
import os
import re
import stat
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.files.text_files import Unreadable, read_bytes
from tools.permissions.listings import Listings
from tools.permissions.saved_rules import SavedRules
from tools.permissions.secret_files import holds_private_key, is_secret_file, is_secret_folder
from tools.permissions.secret_links import Linked, SecretLinks
from tools.plans import Grant, RequiredApproval
from tools.results import Permission, Phrase

if TYPE_CHECKING:
    from tools.permissions.shell_syntax import Word

WRITE_INSIDE: Grant = ("write", "")
MAX_CHECKED_WORDS = 1000


class AccessRules:
    def __init__(
        self, folder: Path, own_folders: Sequence[Path], data_folder: Path | None = None
    ) -> None:
        self.folder = _real(folder)
        self.saved = SavedRules(self.folder, data_folder) if data_folder else None
        # Settings are often links into a repository of dotfiles, and are ours there too.
        ours = [path for own in own_folders for path in (own, *_links_in(own))]
        self.own = {_real(path) for path in ours}
        self._own = {str(path).lower() for path in self.own}
        self._given_own = [_real(own.parent) / own.name for own in own_folders]
        self._home = _real(Path("~"))
        self.listings = Listings(self.is_own)
        self.links = SecretLinks(self.listings, self._home, self.own)
        self._granted: set[Grant] = set()

    def resolve(self, given: str) -> Path:
        """Where a path really leads, links followed."""
        return _real(self.folder / os.path.expanduser(given))  # noqa: PTH111 (never raises)

    def name(self, path: Path) -> str:
        """The shortest way to write a resolved path."""
        if path.is_relative_to(self.folder):
            inside = path.relative_to(self.folder).as_posix()
            return f"./{inside}" if inside.startswith("~") else inside
        if path.is_relative_to(self._home):
            return Path("~", path.relative_to(self._home)).as_posix()
        return str(path)

    def covers(self, approval: RequiredApproval) -> bool:
        """Blocks."""
        return not approval.refusal and any(
            grant in self._granted or (self.saved is not None and grant in self.saved)
            for grant in approval.grants
        )

    def remember(self, approval: RequiredApproval) -> None:
        self._granted.update(approval.grants[:1])

    def granted(self) -> list[Grant]:
        return sorted(self._granted)

    def forget(self, grant: Grant) -> None:
        self._granted.discard(grant)

    @property
    def is_open(self) -> bool:
        """Whether the working folder can be read without asking."""
        return self.for_read(".", search=True) is None

    def could_plant_settings(self) -> bool:
        """Whether writing in the working folder could make or swap one of our folders."""
        inside = [own for own in self._given_own if own.is_relative_to(self.folder)]
        fixed = {own for own in inside if own.exists() and not own.is_symlink()}
        return any(fixed.isdisjoint((own, *own.parents)) for own in inside)

    def is_own(self, path: str) -> bool:
        """Whether `path` itself is one of our folders or files."""
        return path.lower() in self._own

    def linked_secrets(self, folder: Path, *, below: bool = True) -> frozenset[str]:
        """Where links with a secret's name lead, as far as they bear on `folder`. Blocks."""
        return self._linked(folder, below=below).targets

    def hard_link_test(
        self, folder: Path, *, below: bool = True
    ) -> Callable[[os.stat_result], bool]:
        """Tells whether a file in `folder` is a secret under another name. The test blocks."""
        secrets = cache(lambda: self._linked(folder, below=below, hard=True).files)
        return lambda status: status.st_nlink > 1 and (status.st_dev, status.st_ino) in secrets()

    def _linked(self, folder: Path, *, below: bool, hard: bool = False) -> Linked:
        found = self.links.find(self.folder, below=not self.is_broad(self.folder), hard=hard)
        if self._is_inside(folder):
            return found
        more = self.links.find(folder, below=below and not self.is_broad(folder), hard=hard)
        return Linked(found.targets | more.targets, found.files | more.files)

    def is_secret(self, given: str) -> bool:
        """By its name, by where it leads, by the name of a link to it, or by its text. Blocks."""
        path = self.resolve(given)
        if any(_folded(path).is_relative_to(own) for own in self._own):
            return True
        for named in (path, Path(os.path.normpath(self.folder / given))):
            if any(map(is_secret_folder, named.parts)):
                return True
            if is_secret_file(str(named)) and not os.path.isdir(path):  # noqa: PTH112
                return True
        if path == self.folder:  # which is asked at every launch, and needs no walk
            linked = self.links.find(path, below=False).targets
        else:
            linked = self.linked_secrets(path.parent, below=False)
        if any(_folded(path).is_relative_to(target.lower()) for target in linked):
            return True
        try:
            if not stat.S_ISREG((status := path.stat()).st_mode):
                return False
            if self.hard_link_test(path.parent, below=False)(status):
                return True
            return bool(status.st_size) and holds_private_key(read_bytes(path, given))
        except (OSError, Unreadable):
            return False

    def for_read(self, given: str, *, search: bool = False) -> RequiredApproval | None:
        path = self.resolve(given)
        named = {"path": self.name(path)}
        if self.is_secret(given):
            return RequiredApproval(Permission(Phrase("tools.ask_secret", named), str(path)))
        if self._is_inside(path):
            return None
        whole_folder = search and os.path.isdir(path)  # noqa: PTH112 (never raises)
        question = Phrase("tools.ask_search" if whole_folder else "tools.ask_read", named)
        if _in_git(path):
            return RequiredApproval(Permission(question, str(path)))
        folder = path if whole_folder else path.parent
        # Agreeing to ~/notes.txt must not open every folder below the home folder.
        kind = "search" if whole_folder else "files"
        grants = [(kind, str(folder))] if self.is_broad(folder) else []
        grants += [("tree", str(f)) for f in (folder, *folder.parents) if not self.is_broad(f)]
        always = Phrase("tools.always_read", {"folder": self.name(folder)})
        return RequiredApproval(Permission(question, str(path), always=always), tuple(grants))

    def for_write(self, given: str, question: Phrase, diff: str) -> RequiredApproval:
        path = self.resolve(given)
        in_git = _in_git(path) or _in_git(Path(given))  # .git may be a link
        if self._is_inside(path) and not in_git and not self.is_secret(given):
            always = Phrase("tools.always_write")
            return RequiredApproval(Permission(question, diff, "diff", always), (WRITE_INSIDE,))
        return RequiredApproval(Permission(question, diff, "diff"))

    def for_command(self, command: str, question: Phrase) -> RequiredApproval:
        from tools.permissions.prefixes import prefix_of, simple_words

        words = simple_words(command)
        prefix = prefix_of(words)
        if prefix and self._names_secret(words):
            prefix = None
        rule = ("prefix", prefix) if prefix else None
        always = Phrase("tools.always_command")
        permission = Permission(
            question, command, always=always, can_save=True, prefix=prefix or ""
        )
        return RequiredApproval(
            permission, (("command", command), *filter(None, [rule])), prefix=rule
        )

    def _names_secret(self, words: "list[Word]") -> bool:
        patterns = (word.pattern for word in words if word.pattern)
        matches = (name for each in patterns for name in glob.iglob(each, root_dir=self.folder))  # noqa: PTH207
        names = [part for word in words[1:] for part in re.split("[=@:]", word.text)]
        names += islice(matches, MAX_CHECKED_WORDS)
        existing = (name for name in names if name and os.path.lexists(self.folder / name))
        return len(names) >= MAX_CHECKED_WORDS or any(map(self.is_secret, existing))

    def _is_inside(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) and not self.is_broad(self.folder)

    def is_broad(self, folder: Path) -> bool:
        """The home folder, or above it."""
        return _folded(self._home).is_relative_to(_folded(folder)) or folder == folder.parent


def for_fetch(url: str, host: str) -> RequiredApproval:
    question = Phrase("tools.ask_fetch", {"host": host})
    always = Phrase("tools.always_host", {"host": host})
    return RequiredApproval(
        Permission(question, url, always=always, can_save=True), (("host", host),)
    )


def for_call(tool: str, source: str, arguments: dict[str, Any]) -> RequiredApproval:
    question = Phrase("tools.ask_call", {"tool": tool, "source": source})
    detail = f"{tool} {json.dumps(arguments, ensure_ascii=False, indent=2)}"
    always = Phrase("tools.always_tool", {"tool": tool})
    return RequiredApproval(
        Permission(question, detail, always=always, can_save=True), (("tool", f"{source}/{tool}"),)
    )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (never raises)


def _links_in(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.is_symlink()]
    except OSError:
        return []


def _folded(path: Path | str) -> Path:
    """For comparisons that must hold where the file system ignores letter case."""
    return Path(str(path).lower())


def _in_git(path: Path) -> bool:
    return ".git" in _folded(path).parts
