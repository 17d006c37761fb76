"""Signs that a command needs more than the sandbox has. Safety does not rest on them."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

# These report on the machine or use the network. Inside, they would describe the sandbox.
_OUTSIDE_PROGRAMS = re.compile(
    r"ps|pgrep|pidof|pstree|h?top|pkill|kill(all)?|lsof|fuser|df|mount|findmnt|ls(blk|usb|pci|cpu)"
    r"|ss|netstat|ip|ifconfig|hostname|who|w|last|uptime|id|groups|printenv|crontab|dmesg|locate"
    r"|(system|journal|launch)ctl|service|docker|podman|kubectl|nvidia-smi|ollama|sudo|su"
    r"|curl|wget|ssh|scp|ping|dig|nslookup|nc|apt(-get|-cache)?|dpkg|rpm|(xdg-)?open"
)
_WRAPPERS = re.compile(r"env|time|timeout|nice|nohup|watch|xargs|exec|do|then|else|if|while|!|\{")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_ERRORS = re.compile(
    r"Read-only file system|Permission denied|Operation not permitted|Device or resource busy"
    r"|Invalid cross-device link|Network is unreachable|Connection refused|Could not resolve"
    r"|failure in name resolution|Name or service not known|\bE(ROFS|ACCES|PERM|AI_AGAIN)\b"
    r"|^(bwrap|sandbox-exec): ",
    re.IGNORECASE | re.MULTILINE,
)
_MISSING = re.compile(r"^.*(?:No such file|not found|ENOENT).*$", re.MULTILINE)
_PATH = re.compile(r"""[^\s'"`:,()‘’]+""")
_VARIABLE = re.compile(r"\$\{?(\w+)")
MAX_WORDS = 2000


def words(command: str) -> Iterator[tuple[str, bool]]:
    """Roughly the words of any command, each with whether it names a program."""
    lexer = shlex.shlex(command[:100_000], posix=True, punctuation_chars="();|&<>`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    is_program = True
    try:
        for _, word in zip(range(MAX_WORDS), lexer, strict=False):
            if word.startswith("<<"):  # the lines that follow are data
                return
            if word and not word.strip("();|&<>`\n"):
                is_program = not {"<", ">"}.intersection(word)
            elif is_program and (_WRAPPERS.fullmatch(word) or _BEFORE_PROGRAM.fullmatch(word)):
                yield word, False
            else:
                yield word, is_program
                is_program = False
    except ValueError:  # an open quote
        return


def needs_outside(command: str, folder: Path, is_withheld: Callable[[Path], bool]) -> str | None:
    """The first program or path in `command` that the sandbox would give a false view of."""
    if re.match(r"\s*env\s*($|[|;&>])", command):
        return "env"
    for word, is_program in words(command):
        if is_program and _OUTSIDE_PROGRAMS.fullmatch(word.rpartition("/")[2]):
            return word
        name = re.sub(r"^\$(HOME\b|\{HOME\})", "~", word.rpartition("=")[2])
        name = re.sub(r"[^/]*[*?].*", "", name)
        # A lone "/" is as often a separator, and listing the root fails anyway.
        if name.strip("/") and "\0" not in name:
            path = Path(os.path.realpath(folder / os.path.expanduser(name)))  # noqa: PTH111
            if _is_real(path) and is_withheld(path):
                return word
    return None


def unset_variables(command: str, kept: dict[str, str]) -> list[str]:
    names = dict.fromkeys(_VARIABLE.findall(command))
    ours = ("PWD", "OLDPWD", "SHLVL", "_", *kept)
    return [f"${name}" for name in names if name in os.environ and name not in ours]


def met_boundary(output: str, folder: Path, is_withheld: Callable[[Path], bool]) -> bool:
    if _ERRORS.search(output):
        return True
    names = (name for line in _MISSING.findall(output)[:50] for name in _PATH.findall(line)[:30])
    places = (
        place for name in set(names) if "\0" not in name for place in (name, shutil.which(name))
    )
    paths = (Path(os.path.realpath(folder / place)) for place in places if place)
    return any(_is_real(path) and is_withheld(path) for path in paths)


def _is_real(path: Path) -> bool:
    """It exists, or could be made. A pattern such as `/error/` is no path."""
    return os.path.lexists(path) or (len(path.parts) > 2 and os.path.lexists(path.parent))
