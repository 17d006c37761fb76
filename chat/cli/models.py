"""`ollark models`: the chat models of every server, one to a line, as `--model` takes them."""

import asyncio
from contextlib import AsyncExitStack, suppress

from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.firstrun.connection import LIST_SECONDS, Connection, Listing
from chat.pipe.dialogue import SilentDialogue
from chat.text.catalogue import Problem
from chat.text.escaping import one_line
from chat.text.stdio import print_stderr

WAIT_SECONDS = 5


def run(folders: Folders, settings: Settings, *, only_default: bool) -> int:
    return asyncio.run(_print_all(Connection(settings, folders), only_default))


async def _print_all(connection: Connection, only_default: bool) -> int:
    status = 0
    async with AsyncExitStack() as closing:
        closing.push_async_callback(connection.close)
        names = connection.names[: 1 if only_default else None]
        tasks = [asyncio.create_task(_listing(connection, name)) for name in names]
        await asyncio.wait(tasks, timeout=LIST_SECONDS)
        for task in sorted(tasks, key=lambda task: not task.done()):  # the slow ones last
            if isinstance(listing := await task, Problem):
                print_stderr(f"ollark: {listing}")
                status = 1
            else:
                print("".join(f"{one_line(name)}\n" for name in listing), end="", flush=True)
    return status


async def _listing(connection: Connection, name: str) -> Listing:
    if not name:
        try:
            return await connection.default.models_starting_own(SilentDialogue(False))
        except Problem as problem:
            return problem
    with suppress(TimeoutError):
        return await asyncio.wait_for(connection.listing(name), WAIT_SECONDS)
    return connection.silence(name)
