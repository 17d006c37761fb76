"""Git's settings for the sandbox: the user's and the repository's, less what may be a secret."""

import os
import re
import subprocess
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from tools.permissions.masking import helper_environment
from tools.sandbox.boundary import CannotConfine

_KEPT = re.compile(
    r"(core|user|diff|status|log|branch|extensions|safe|format|pretty|color|column|i18n|index"
    r"|feature|init|filter|merge|tag|versionsort|blame|grep|mailmap|notes|push|remote)\."
)
_DROPPED = re.compile(r"core\.(fsmonitor|askpass|sshcommand|gitproxy)|.*proxy|.*token|.*password")
_RUNS_PROGRAM = re.compile(r"filter\.|diff\.(external|.*\.(textconv|command))$|log\.showsignature")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|(?<=://)([^?]*)\?.*")
_USER_FILES = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}


@dataclass(frozen=True, slots=True)
class GitSettings:
    replaced: dict[Path, Path]
    readable: list[Path]
    runs_programs: bool  # the repository's own settings name a program for git to run


def git_settings(git: Path, folder: Path, private: Path) -> GitSettings:
    """Reading settings runs nothing, so it is done outside, where all their files are."""
    listed = subprocess.run(
        [git, "config", "--list", "--show-scope", "-z"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=folder,
        env=helper_environment(),
        timeout=5,
    )
    fields = os.fsdecode(listed.stdout).split("\0")[:-1]
    if listed.returncode or "local" not in fields[::2]:
        raise CannotConfine("sandbox.ask_git_outside")
    home = Path.home()
    defaults = Path(os.getenv("XDG_CONFIG_HOME") or home / ".config", "git")
    files = {key: defaults / name for key, name in _USER_FILES.items()}
    users, own, runs_programs = "", "", False
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        is_own = scope in ("local", "worktree")
        if scope == "worktree" or key == "core.worktree" or (is_own and key in files):
            raise CannotConfine("sandbox.ask_git_outside")
        runs_programs |= is_own and bool(_RUNS_PROGRAM.match(key))
        if key in files:
            files[key] = folder / os.path.expanduser(value)  # noqa: PTH111 (never raises)
        elif _KEPT.match(key) and not _DROPPED.match(key) and "://" not in key:
            line = _setting(key, _CREDENTIALS.sub(r"\1", value) if has_value else "true")
            users, own = (users, own + line) if is_own else (users + line, own)
    users += "".join(_setting(key, str(file)) for key, file in files.items())
    replaced = {home / ".gitconfig": users, folder / ".git" / "config": own}
    return GitSettings(
        {path: _stored(text, private) for path, text in replaced.items()},
        [file for file in files.values() if file.is_file()],
        runs_programs,
    )


def _setting(key: str, value: str) -> str:
    section, *middle, name = key.split(".")
    subsection = f" {_quoted('.'.join(middle))}" if middle else ""
    return f"[{section}{subsection}]\n{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'


def _stored(text: str, private: Path) -> Path:
    """Named by its content, as a running command may still have an earlier one."""
    data = os.fsencode(text)
    file = private / sha256(data).hexdigest()
    if not file.exists():
        file.write_bytes(data)
    return file
