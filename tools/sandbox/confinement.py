"""Decides whether a command can run unasked, and draws the boundary for it."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tools.permissions.access import AccessRules
from tools.permissions.looking import Look, look_of, stays_inside
from tools.permissions.masking import Mask
from tools.permissions.reading_programs import NotReading
from tools.permissions.secret_files import is_secret_file
from tools.permissions.secret_links import MAX_ENTRIES
from tools.sandbox import reach
from tools.sandbox.boundary import Boundary, CannotConfine
from tools.sandbox.environment import outside_program, toolchains
from tools.sandbox.git_history import GitHistory
from tools.sandbox.git_settings import git_settings
from tools.sandbox.sandbox import Sandbox
from tools.sandbox.survey import FileCheck, Findings, Survey
from tools.util.text import cause_of

MAX_PROTECTED = 500  # each is a mount, and they take quadratic time
_GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_GIT_ELSEWHERE = ("modules", "commondir", "objects/info/alternates")
_DEVICES = ("null", "zero", "random", "urandom", "stdin", "stdout", "stderr", "fd")


@dataclass(frozen=True, slots=True)
class Confined:
    boundary: Boundary
    left_out: list[str]  # what is hidden, of all that the output may depend on
    shows_parent: bool = False


class Confinement:
    """Everything here blocks."""

    def __init__(self, access: AccessRules, mask: Mask, data_folder: Path | None) -> None:
        self._access, self._folder = access, access.folder
        self.sandbox = Sandbox(access.folder, data_folder, mask)
        self._survey = Survey(access)
        self._history = GitHistory(access.folder, self.sandbox)
        self._protected: set[Path] = set()  # from every command that may still be writing

    def for_looking(self, command: str) -> Confined | None:
        """None unless it only reads. Raises `CannotConfine` if the answer inside could be wrong."""
        with _as_refusal(), suppress(NotReading):
            if self._access.is_open:
                return self._for_looking(look_of(command, self._folder))
        return None

    def for_changing(self, command: str) -> Confined:
        """For any command under `--auto`. Raises `CannotConfine` if it must ask."""
        with _as_refusal():
            return self._for_changing(command)

    def require_settled(self, boundary: Boundary, *, is_shared: bool) -> None:
        """A task that is running could swap a path for a link just before it is mounted."""
        protected = {*boundary.hidden, *boundary.locked}
        if is_shared and not protected <= self._protected:
            raise CannotConfine("sandbox.ask_task_running")
        self._protected = protected

    def command_line(self, boundary: Boundary, command: str) -> list[str]:
        if len(boundary.hidden) + len(boundary.locked) > MAX_PROTECTED:
            raise CannotConfine("sandbox.ask_too_many_files")
        shell = outside_program("bash", self._folder) or "/bin/sh"
        return self.sandbox.launcher().wrap(boundary, [str(shell), "-c", command])

    def was_stopped(self, boundary: Boundary, output: str) -> bool:
        return reach.met_boundary(output, self._folder, lambda p: self._is_withheld(p, boundary))

    def uncovered(self) -> list[Path]:
        """What a checkpoint leaves out, whatever its size."""
        with _as_refusal():
            found = self._survey.of(self._folder, "contents")
        return [*_secrets(found), *map(Path, found.special + found.repositories + found.packages)]

    def _for_looking(self, look: Look) -> Confined:
        access, folder = self._access, self._folder
        programs = [outside_program(name, folder) for name in (*look.programs, "bash")]
        named = [*look.read, *look.searched, *filter(os.path.isdir, look.paths)]
        if None in programs or any(access.is_secret(str(path)) for path in named):
            raise NotReading
        if not all(p.is_file() or p.is_dir() or not p.exists() for p in look.read):
            raise NotReading  # a pipe would never end
        if look.shows_owners and _has_other_owner(look):
            raise CannotConfine("sandbox.ask_differs")  # inside, other users are all "nobody"
        boundary = self._boundary(filter(None, programs), builds=False)
        searched = _outermost(path.resolve() for path in look.searched)
        reads = bool(look.read or look.may_read or searched or look.git == "contents")
        found = Findings()
        if folder not in searched:
            check: FileCheck = "names" if reads else "none"
            found = self._survey.of(folder, "contents" if look.git == "contents" else check)
        for root in searched:
            found.extend(self._survey.of(root, "contents", packages=True))
        if look.follows_links:
            for link in map(Path, found.links):
                if _is_under(link, searched) and (
                    not stays_inside(link, folder) or link.is_dir() or access.is_secret(str(link))
                ):
                    raise CannotConfine("sandbox.ask_needs_outside", name=access.name(link))
        # A program that shows only names and sizes would get those of a hidden file wrong.
        hidden = [Path(path) for path in found.secret_folders]
        if reads:
            hidden = [*_secrets(found), *_repository_settings(found)]
        if look.git and not self._has_repository(found):
            raise NotReading  # `git diff` then compares any two files
        if look.git:
            hidden = [path for path in hidden if path != folder / ".git" / "config"]
            boundary = self._with_git(boundary, found, trusts_settings=False)
            if look.git == "contents":
                self._history.require_clean(
                    boundary, found.secret_files, access.linked_secrets(folder)
                )
            if hidden:
                names = [f"{path.relative_to(folder)}/" for path in hidden]
                if any(f"{n}/".startswith(tuple(names)) for n in self._history.tracked(boundary)):
                    raise CannotConfine("sandbox.ask_differs")  # git would take it for changed
        hidden = _outermost(hidden)
        for path in map(Path.resolve, look.paths) if hidden else ():
            if _is_under(path.parent, hidden):
                raise CannotConfine("sandbox.ask_needs_outside", name=access.name(path))
        if not set(hidden).isdisjoint(map(Path.resolve, look.read)):
            raise NotReading
        deep = [*searched, *(path.resolve() for path in look.walked)]
        shallow = {path.resolve() for path in look.listed if look.shows_owners}
        left_out = [
            path
            for path in hidden
            if _is_under(path, deep)
            or shallow & {path, path.parent}
            or (look.git and path.is_dir())
        ]
        left_out += [path for path in boundary.replaced if _is_under(path, searched)]
        return Confined(replace(boundary, hidden=hidden), self._names(left_out), look.shows_parent)

    def _for_changing(self, command: str) -> Confined:
        access, folder = self._access, self._folder
        usable = (p for p in toolchains() if os.path.lexists(p) and not access.is_broad(p))
        boundary = self._boundary(usable, builds=True)
        found = self._survey.of(folder, "contents")
        secrets = _secrets(found)
        hidden, locked = [*secrets, *map(Path, found.special)], list(map(Path, found.packages))
        repositories = set(map(Path, found.repositories))
        if any(link.lower().endswith("/.git") for link in found.links):
            raise CannotConfine("sandbox.ask_git_outside")  # a link cannot be locked
        linked = (
            Path(os.path.realpath(r / part)) for r in repositories for part in ("hooks", "config")
        )
        locked += [
            p
            for p in linked
            if folder in p.parents and p.exists() and not _is_under(p, repositories)
        ]
        try:
            with_git = self._with_git(boundary, found, trusts_settings=True)
            self._history.require_clean(with_git, found.secret_files, access.linked_secrets(folder))
            boundary = with_git
            repositories.remove(folder / ".git")
            locked.append(folder / ".git")
        except CannotConfine:
            if self._has_repository(found) and ("git", True) in reach.words(command):
                raise
        # Our own folders, and a key kept beside the user's scripts, may lie in a toolchain.
        beside = (p for place in boundary.readable if place.name == "bin" for p in place.glob(".*"))
        hidden += [path for path in beside if is_secret_file(str(path)) and not path.is_symlink()]
        visible = [folder, *boundary.readable, *self.sandbox.launcher().system]
        hidden += [own for own in access.own if _is_under(own, visible) and own.exists()]
        hidden = _outermost([*hidden, *repositories])
        boundary = replace(boundary, writable=True, hidden=hidden, locked=locked)
        if word := reach.needs_outside(command, folder, lambda p: self._is_withheld(p, boundary)):
            raise CannotConfine("sandbox.ask_needs_outside", name=word)
        unset = reach.unset_variables(command, dict(boundary.environment))
        targets = {Path(link): Path(os.path.realpath(link)) for link in found.links}
        leaving = [
            link for link, to in targets.items() if self._is_withheld(to, boundary) and to.exists()
        ]
        left_out = _outermost([*secrets, *repositories, *leaving])
        return Confined(boundary, [*unset, *self._names(left_out)])

    def _has_repository(self, found: Findings) -> bool:
        around = (folder / ".git" for folder in (self._folder, *self._folder.parents))
        return bool(found.repositories) or any(map(os.path.lexists, around))

    def _boundary(self, readable: Iterable[Path], *, builds: bool) -> Boundary:
        sandbox = self.sandbox
        given = [*sandbox.launcher().system, self._folder]
        outside = _outermost(path for path in readable if not _is_under(path, given))
        # A folder around the working folder would show its neighbours.
        outside = [path for path in outside if not self._folder.is_relative_to(path)]
        environment = sandbox.environment(builds=builds)
        return Boundary(self._folder, environment, sandbox.scratch, readable=outside)

    def _with_git(self, boundary: Boundary, found: Findings, *, trusts_settings: bool) -> Boundary:
        """Only a repository that lies whole in the folder, and alone, looks the same inside."""
        repository, git = self._folder / ".git", outside_program("git", self._folder)
        if not (
            git
            and self.sandbox.launcher().can_replace
            and set(found.repositories) == {str(repository)}
            and all(stays_inside(repository / part, repository) for part in ("config", "objects"))
            and (repository / "objects").is_dir()
            and not any(os.path.lexists(repository / part) for part in _GIT_ELSEWHERE)
            and os.environ.keys().isdisjoint(_GIT_VARIABLES)
        ):
            raise CannotConfine("sandbox.ask_git_outside")
        settings = git_settings(git, self._folder, self.sandbox.private)
        if settings.runs_programs and not trusts_settings:
            raise CannotConfine("sandbox.ask_git_outside")
        return replace(
            boundary, readable=[*boundary.readable, *settings.readable], replaced=settings.replaced
        )

    def _is_withheld(self, path: Path, boundary: Boundary) -> bool:
        if _is_under(path, [*boundary.hidden, *boundary.replaced]):
            return True
        shown = [
            self._folder,
            boundary.scratch,
            *boundary.readable,
            *self.sandbox.launcher().system,
        ]
        shown += [Path("/dev", name) for name in _DEVICES]
        real = (Path(os.path.realpath(each)) for each in shown)
        return not (_is_under(path, shown) or _is_under(path, real))

    def _names(self, paths: list[Path]) -> list[str]:
        return [self._access.name(path) + "/" * path.is_dir() for path in paths]


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, subprocess.TimeoutExpired) as error:
        raise CannotConfine("sandbox.ask_failed", cause=cause_of(error)) from None


def _secrets(found: Findings) -> list[Path]:
    return [Path(path) for path in (*found.secret_files, *found.secret_folders)]


def _repository_settings(found: Findings) -> Iterator[Path]:
    """Git compresses its objects, so that a search cannot read them. The others keep plain text."""
    for repository in map(Path, found.repositories):
        if repository.name.lower() != ".git":
            yield repository
        else:
            files = (repository / name for name in ("config", "modules", "lfs"))
            yield from (file for file in files if file.exists() and not file.is_symlink())


def _has_other_owner(look: Look) -> bool:
    if sys.platform == "win32":
        return True
    paths = [str(path) for path in (*look.listed, *look.walked)]
    paths += [entry.path for path in look.listed if path.is_dir() for entry in os.scandir(path)]
    walks = (step for root in look.walked for step in os.walk(root))
    below = (f"{folder}/{name}" for folder, folders, files in walks for name in folders + files)
    paths += islice(below, MAX_ENTRIES)
    statuses = (os.lstat(path) for path in paths if os.path.lexists(path))
    return any((each.st_uid, each.st_gid) != (os.getuid(), os.getgid()) for each in statuses)


def _is_under(path: Path, folders: Iterable[Path]) -> bool:
    return not {path, *path.parents}.isdisjoint(folders)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    distinct = set(paths)
    return sorted(path for path in distinct if distinct.isdisjoint(path.parents))
