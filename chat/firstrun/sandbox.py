"""Offers a private copy of bubblewrap from conda-forge."""

import asyncio
import shutil
from functools import partial

from chat.backends.errors import brief
from chat.config.folders import Folders
from chat.firstrun.locks import locked
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.process.jobs import JobError, run_job


async def install_bubblewrap(folders: Folders, dialogue: Dialogue) -> bool:
    """False if the user declines."""
    from tools.sandbox.sandbox import private_bubblewrap  # kept off the launch

    prefix = private_bubblewrap(folders.data)
    if not await dialogue.confirm(tr("sandbox.install", folder=prefix.parent), download=True):
        return False
    cache = prefix.with_name("cache")
    progress = partial(dialogue.progress, tr("firstrun.downloading", name="bubblewrap"))
    progress(0, 0)
    async with locked(prefix.with_name("installing")):
        try:
            if not (prefix / "complete").exists():  # or another chat was quicker
                await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
                job = "chat.firstrun.downloads:install_conda"
                await run_job(job, prefix, cache, "bubblewrap", on_progress=progress)
                (prefix / "complete").touch()
        except JobError as error:
            raise Problem("sandbox.install_failed", detail=brief(error.detail)) from None
        finally:
            await asyncio.to_thread(shutil.rmtree, cache, ignore_errors=True)
    return True
