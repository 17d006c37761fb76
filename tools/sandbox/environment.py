"""What a confined command gets from outside the working folder: variables and toolchains."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OUTPUT_VARIABLES = re.compile(
    r"PATH|HOME|USER|LOGNAME|TZ|LANG|LANGUAGE|LC_\w+|LOCALE_ARCHIVE|TIME_STYLE|QUOTING_STYLE"
    r"|(DU_|LS_)?BLOCK_?SIZE"
)
_TOOLCHAIN_VARIABLES = re.compile(
    r"VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|PYTHONPATH|NVM_DIR|NODE_PATH|JAVA_HOME"
    r"|GO(ROOT|PATH)|(CARGO|RUSTUP)_HOME|LD_LIBRARY_PATH|CC|CXX"
)
# Each is named down to where it holds no credentials: ~/.cargo and ~/.m2 themselves do.
_TOOLCHAINS = """
    ~/.pyenv ~/.nvm ~/.volta ~/.bun ~/.rbenv ~/.asdf ~/.sdkman/candidates ~/.rustup
    ~/.cargo/registry ~/go/pkg ~/.m2/repository ~/.local/lib ~/.local/share/uv/python
    ~/.local/share/uv/tools ~/.local/share/pipx/venvs ~/.local/pipx/venvs
    ~/.local/share/mise/installs /home/linuxbrew/.linuxbrew /etc/ssl/certs /etc/ssl/openssl.cnf
    /etc/fonts /etc/hosts /etc/os-release /etc/mime.types
"""


def clean_environment(given: dict[str, str], scratch: Path, *, builds: bool) -> dict[str, str]:
    kept = {
        name: value
        for name, value in given.items()
        if _OUTPUT_VARIABLES.fullmatch(name) or (builds and _TOOLCHAIN_VARIABLES.fullmatch(name))
    }
    kept |= {"TMPDIR": str(scratch), "GIT_OPTIONAL_LOCKS": "0"}
    if builds:
        # Errors in English, by which we tell that the boundary stopped the command.
        kept["LANG"] = kept.pop("LC_ALL", "") or kept.get("LANG", "C")
        kept |= {"LC_MESSAGES": "C", "PYTHONDONTWRITEBYTECODE": "1"}
        kept |= {"XDG_CACHE_HOME": f"{scratch}/cache", "npm_config_cache": f"{scratch}/npm"}
    return kept


def outside_program(name: str, folder: Path) -> Path | None:
    """Where the shell finds `name`, unless the working folder could have supplied it."""
    for place in map(Path, os.get_exec_path()):
        if found := shutil.which(str(folder / place / name)):
            is_ours = any(p.is_relative_to(folder) for p in (Path(found), Path(found).resolve()))
            return None if is_ours else Path(found)
    return None


def toolchains() -> Iterator[Path]:
    """The folders on the PATH, the installations that they belong to, and the usual others."""
    yield from (Path(os.path.expanduser(name)) for name in _TOOLCHAINS.split())  # noqa: PTH111
    with suppress(OSError):
        yield from Path("/etc").glob("java*")
    for place in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        if place.parts[1:2] == ("opt",) and len(place.parts) > 2:
            yield Path(*place.parts[:3])
        elif any(os.path.lexists(place.parent / mark) for mark in ("pyvenv.cfg", "conda-meta")):
            yield place.parent
        elif place.name in ("bin", "sbin", "shims"):
            yield place
