"""Ollama on this machine: the user's own installation, or our private copy from conda-forge."""

import os
import shutil
from functools import partial
from pathlib import Path

from chat.firstrun.children import JobFailed, run_job
from chat.firstrun.dialogue import Dialogue
from chat.firstrun.locks import holding
from chat.folders import Folders
from chat.words import Problem, say

DOWNLOAD_SIZE = 25e6
DESKTOP_APPS = (
    Path("/Applications/Ollama.app/Contents/Resources"),
    Path(os.getenv("LOCALAPPDATA", ""), "Programs", "Ollama"),
)


def installed_ollama() -> str | None:
    """On the PATH, or where the desktop apps keep it. Never one from the working directory."""
    return _find([*map(Path, os.get_exec_path()), *DESKTOP_APPS])


def private_home(folders: Folders) -> Path:
    return folders.data / "ollama"


def private_ollama(folders: Folders) -> str | None:
    prefix = private_home(folders) / "program"
    if not (prefix / "complete").exists():
        return None
    return _find([prefix / "bin", prefix / "Library" / "bin"])


async def install_private_ollama(folders: Folders, dialogue: Dialogue) -> str:
    home = private_home(folders)
    prefix, cache = home / "program", home / "cache"
    progress = partial(dialogue.progress, say("firstrun.downloading", name="Ollama"))
    progress(0, 0)
    async with holding(home / "installing"):
        if program := private_ollama(folders):  # another chat was quicker
            return program
        try:
            # A conda package is tied to its path, so it cannot be moved into place when whole.
            # It counts only once marked, and what an interrupted attempt left is cleared.
            shutil.rmtree(prefix, ignore_errors=True)
            await run_job("install_conda", prefix, cache, progress=progress)
            (prefix / "complete").touch()
        except JobFailed as failure:
            raise Problem("firstrun.install_failed", detail=failure.detail) from None
        finally:
            shutil.rmtree(cache, ignore_errors=True)
    if program := private_ollama(folders):
        return program
    raise Problem("firstrun.install_failed", detail=prefix)


def _find(places: list[Path]) -> str | None:
    name = "ollama.exe" if os.name == "nt" else "ollama"
    found = (shutil.which(str(place / name)) for place in places if place.is_absolute())
    return next(filter(None, found), None)
