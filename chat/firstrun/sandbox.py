"""Offers a private copy of bubblewrap from conda-forge."""

from chat.backends.errors import brief
from chat.config.folders import Folders
from chat.firstrun.programs import install_package
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.process.jobs import JobError


async def install_bubblewrap(folders: Folders, dialogue: Dialogue) -> bool:
    """False if the user declines."""
    from tools.sandbox.sandbox import private_bubblewrap  # kept off the launch

    prefix = private_bubblewrap(folders.data)
    if not await dialogue.confirm(tr("sandbox.install", folder=prefix.parent), download=True):
        return False
    try:
        is_complete = (prefix / "complete").exists
        await install_package(prefix, "bubblewrap", dialogue, is_complete, "bubblewrap")
    except JobError as error:
        raise Problem("sandbox.install_failed", detail=brief(error.detail)) from None
    return True
