"""Works out what a command looks at, if looking is all that it does."""

import glob
import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Literal

from tools.permissions import reading_programs as known
from tools.permissions.reading_programs import NotReading
from tools.permissions.shell_syntax import Word, parse

MAX_MATCHES = 5000
MAX_LINKS = 40


@dataclass(slots=True)
class Look:
    """Each path is absolute, and as it was written."""

    folder: Path  # where relative paths start
    programs: set[str] = field(default_factory=set)
    listed: list[Path] = field(default_factory=list)  # names, one level deep
    walked: list[Path] = field(default_factory=list)  # names, at any depth
    read: list[Path] = field(default_factory=list)  # contents
    searched: list[Path] = field(default_factory=list)  # contents, at any depth
    git: Literal["", "names", "contents"] = ""
    may_read: bool = False  # a word names a file, even if it seems to be a pattern or a value
    follows_links: bool = False
    shows_owners: bool = False
    shows_parent: bool = False  # as `ls -la` does

    @property
    def paths(self) -> list[Path]:
        return [self.folder, *self.listed, *self.walked, *self.read, *self.searched]


def look_of(text: str, folder: Path) -> Look:
    """Raises `NotReading` for all but known programs on paths that stay in `folder`."""
    if not (commands := parse(text)):
        raise NotReading
    look = Look(folder)
    first = [word.text for word in commands[0].words]
    if first[0] == "cd" and len(first) == 2 and [each.after for each in commands[1:2]] == ["&&"]:
        look.folder = folder / first[1]
        is_plain = not (commands[0].words[1].pattern or commands[0].is_redirected)
        # `cd` takes ".." by the name and not by the link, and where it fails the rest stays here.
        is_folder = os.path.isdir(look.folder)  # noqa: PTH112 (never raises)
        if not (is_plain and is_folder) or first[1].startswith("-") or ".." in first[1]:
            raise NotReading
        commands = commands[1:]
    found: list[Path] = []  # the folders in which the last command, a `find`, looked for names
    for command in commands:
        name = command.words[0].text
        arguments = [text for word in command.words[1:] for text in _expanded(word, look, folder)]
        look.read += [
            look.folder / text for w in command.inputs for text in _expanded(w, look, folder)
        ]
        piped, found = found if command.after == "|" and not command.inputs else [], []
        if name == "find":
            found = _find(arguments, look)
        elif name == "xargs" and piped:
            look.programs.add(name)
            look.searched += piped  # it splits a name at spaces, which can make any option of it
            _for_each(list(dropwhile(known.XARGS_FLAGS.__contains__, arguments)), piped, look)
        elif name == "git":
            _git(arguments, look)
        else:
            _program(name, arguments, look)
    if not all(stays_inside(path, folder) for path in look.paths):
        raise NotReading
    return look


def stays_inside(path: Path, folder: Path) -> bool:
    """Whether every step of the way to `path` is in `folder`, through whatever links."""
    if not path.is_relative_to(folder):
        return False
    here, steps, links = folder, list(path.relative_to(folder).parts), 0
    while steps:
        step = steps.pop(0)
        if step == "..":
            if here == folder:
                return False
            here = here.parent
        elif not os.path.islink(here / step):  # noqa: PTH114 (never raises)
            here /= step
        else:
            target, links = here / (here / step).readlink(), links + 1
            if links > MAX_LINKS or not target.is_relative_to(folder):
                return False
            here, steps = folder, [*target.relative_to(folder).parts, *steps]
    return True


def _expanded(word: Word, look: Look, folder: Path) -> list[str]:
    if not word.pattern:
        return [word.text]
    parts = word.pattern.split("/")
    if any(part.startswith(".") and fnmatchcase("..", part) for part in parts):
        raise NotReading
    if not stays_inside(look.folder / word.text, folder):
        raise NotReading
    matches = list(islice(glob.iglob(word.pattern, root_dir=look.folder), MAX_MATCHES))  # noqa: PTH207
    if len(matches) == MAX_MATCHES or any(match.startswith("-") for match in matches):
        raise NotReading
    return sorted(matches) or [word.text]


def _program(name: str, arguments: list[str], look: Look, given: list[Path] | None = None) -> None:
    """`given` are folders, any of whose files the program will get as further operands."""
    if not (program := known.PROGRAMS.get(name)):
        raise NotReading
    look.programs.add(name)
    options, operands = program.split(arguments)
    is_grep = name.endswith("grep")
    if name in known.SCRIPTS or (is_grep and options.isdisjoint({"e", "regexp"})):
        if not operands or (not is_grep and not known.SCRIPTS[name].fullmatch(operands[0])):
            raise NotReading
        # After its script, `awk` takes even an option for a file.
        if not is_grep and arguments[-len(operands) :] != operands:
            raise NotReading
        operands = operands[1:]
    paths = [look.folder / operand for operand in operands]
    is_deep = (is_grep and "r" in options) or not options.isdisjoint({"R", "recursive"})
    is_long = name == "ls" and not options.isdisjoint("lgon")
    look.shows_owners |= is_long or name == "stat"
    look.shows_parent |= is_long and not options.isdisjoint({"a", "all"})
    if program.takes == "contents":
        look.may_read |= any(os.path.isfile(look.folder / word) for word in arguments)  # noqa: PTH113
        look.follows_links |= "R" in options or bool(given)
        look.searched += given or []
        # Given a folder, `diff` reads the files in it.
        if is_deep or (name == "diff" and any(map(os.path.isdir, paths))):
            look.searched += paths or given or [look.folder]
            look.follows_links |= name == "diff"
        else:
            look.read += paths
    elif program.takes != "nothing":
        is_tree = is_deep or given or program.takes == "tree"
        (look.walked if is_tree else look.listed).extend([*paths, *(given or [])] or [look.folder])


def _find(arguments: list[str], look: Look) -> list[Path]:
    """Returns its folders, if it prints only the paths in them."""
    starts = list(takewhile(lambda word: word[:1] not in ("-", "!", "("), arguments))
    roots = [look.folder / start for start in starts] or [look.folder]
    look.programs.add("find")
    look.walked += roots
    rest = iter(arguments[len(starts) :])
    for word in rest:
        if word == "-exec":
            command: list[str] = []
            while command[-1:] != [";"] and command[-2:] != ["{}", "+"]:
                command.append(next(rest, ";"))
            if command[-2:-1] != ["{}"] or any("{}" in each for each in command[:-2]):
                raise NotReading
            _for_each(command[:-2], roots, look)
        elif word in known.FIND_TESTS:
            value = next(rest, "")
            look.shows_owners |= word == "-printf" and bool(re.search(r"%[-\d.]*[ugUG]", value))
        elif word not in known.FIND_WORDS:
            raise NotReading
    return [] if {"-printf", "-exec"}.intersection(arguments) else roots


def _for_each(command: list[str], roots: list[Path], look: Look) -> None:
    if not command or command[0] not in known.FOR_EACH_FILE:
        raise NotReading
    _program(command[0], command[1:], look, roots)


def _git(arguments: list[str], look: Look) -> None:
    name, *rest = list(dropwhile("--no-pager".__eq__, arguments)) or [""]
    if not (command := known.GIT_COMMANDS.get(name)):
        raise NotReading
    options, operands = command.split(rest)
    look.programs.add("git")
    look.listed += [look.folder / operand for operand in operands]
    is_patch = name == "diff" and options.isdisjoint(known.GIT_SUMMARIES)
    if is_patch or name in ("show", "blame") or options & known.GIT_PATCHES:
        look.git = "contents"
    look.git = look.git or "names"
