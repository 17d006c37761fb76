"""The process that runs our Ollama server for as long as any chat uses it.

Each server has a folder, named after its port. The supervisor holds `SUPERVISOR_LOCK` in it, and
each chat holds a `*.chat` lock. Joining and stopping both take `JOIN_LOCK`, beside the folders, so
no chat joins a server that is about to stop.
"""

import asyncio
import sys
from pathlib import Path

from filelock import FileLock

from chat.firstrun.locks import is_locked, try_lock
from tools.process.processes import end_family, guard

JOIN_LOCK = "gate"  # chats of other versions use these file names too
SUPERVISOR_LOCK = "keeper"
POLL_SECONDS = 0.25


async def supervise(folder: Path, program: str) -> None:
    with FileLock(folder / SUPERVISOR_LOCK) as running:
        server = await asyncio.create_subprocess_exec(program, "serve", start_new_session=True)
        guarding = asyncio.create_task(guard(server.pid))
        try:
            while running.is_locked and server.returncode is None:
                await asyncio.sleep(POLL_SECONDS)
                # No waiting: the chat that is starting this server holds the lock until it is up.
                if lock := try_lock(folder.with_name(JOIN_LOCK)):
                    if not any(map(is_locked, folder.glob("*.chat"))):
                        running.release()
                    lock.release()
        finally:
            await end_family(server.pid)
            guarding.cancel()


if __name__ == "__main__":
    asyncio.run(supervise(Path(sys.argv[1]), sys.argv[2]))
