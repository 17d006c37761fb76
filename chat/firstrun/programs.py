"""Finds the user's Ollama program, or installs a private copy from conda-forge."""

import asyncio
import os
import shutil
from functools import partial
from pathlib import Path

from chat.backends.errors import brief
from chat.config.folders import Folders
from chat.firstrun.locks import locked
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.process.jobs import JobError, run_job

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
    progress = partial(dialogue.progress, tr("firstrun.downloading", name="Ollama"))
    progress(0, 0)
    async with locked(home / "installing"):
        if program := private_ollama(folders):  # another chat was quicker
            return program
        try:
            # A conda package cannot be moved once installed, so a marker file says it is complete.
            await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
            job = "chat.firstrun.downloads:install_conda"
            await run_job(job, prefix, cache, on_progress=progress)
            (prefix / "complete").touch()
        except JobError as error:
            raise Problem("firstrun.install_failed", detail=brief(error.detail)) from None
        finally:
            await asyncio.to_thread(shutil.rmtree, cache, ignore_errors=True)
    if program := private_ollama(folders):
        return program
    raise Problem("firstrun.install_failed", detail=prefix)


def _find(places: list[Path]) -> str | None:
    name = "ollama.exe" if os.name == "nt" else "ollama"
    found = (shutil.which(str(place / name)) for place in places if place.is_absolute())
    return next(filter(None, found), None)
