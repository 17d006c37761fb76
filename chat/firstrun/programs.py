"""Finds the user's Ollama program, or installs a private copy from conda-forge."""

import asyncio
import os
import shutil
from collections.abc import Callable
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
    prefix, find = private_home(folders) / "program", partial(private_ollama, folders)
    try:
        await install_package(prefix, "Ollama", dialogue, find)
    except JobError as error:
        raise Problem("firstrun.install_failed", detail=brief(error.detail)) from None
    if program := find():
        return program
    raise Problem("firstrun.install_failed", detail=prefix)


async def install_package(
    prefix: Path, name: str, dialogue: Dialogue, is_installed: Callable[[], object], *spec: str
) -> None:
    """From conda-forge: `spec`, or else Ollama. Raises `JobError`."""
    cache = prefix.with_name("cache")
    progress = partial(dialogue.progress, tr("firstrun.downloading", name=name))
    progress(0, 0)
    async with locked(prefix.with_name("installing")):
        if is_installed():  # another chat was quicker
            return
        try:
            # A conda package cannot be moved once installed, so a marker file says it is complete.
            await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
            job = "chat.firstrun.downloads:install_conda"
            await run_job(job, prefix, cache, *spec, on_progress=progress)
            (prefix / "complete").touch()
        finally:
            await asyncio.to_thread(shutil.rmtree, cache, ignore_errors=True)


def _find(places: list[Path]) -> str | None:
    name = "ollama.exe" if os.name == "nt" else "ollama"
    found = (shutil.which(str(place / name)) for place in places if place.is_absolute())
    return next(filter(None, found), None)
