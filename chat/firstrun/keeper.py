"""The process that runs a server of ours for as long as a chat uses it.

A server has a folder, named by its port. The keeper holds the lock `keeper` in it, and each chat
holds a `*.chat` lock. Joining and stopping both happen under the lock `gate`, beside the folders,
so no chat joins a server that is about to stop.
"""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

from chat.firstrun.locks import is_held, try_lock

GATE = "gate"
KEEPER = "keeper"
POLL_SECONDS = 0.25
PATIENCE_SECONDS = 3


def keep(folder: Path, program: str) -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    with FileLock(folder / KEEPER) as alive:
        server = psutil.Popen(
            [program, "serve"],
            preexec_fn=_die_with_keeper if sys.platform == "linux" else None,
        )
        try:
            while server.poll() is None:
                time.sleep(POLL_SECONDS)
                if gate := try_lock(folder.with_name(GATE)):
                    if unused := not any(map(is_held, folder.glob("*.chat"))):
                        alive.release()
                    gate.release()
                    if unused:
                        break
        finally:
            _stop(server)


def _stop(server: psutil.Process) -> None:
    """Also its model runners, which it has no chance to stop on Windows."""
    with suppress(psutil.NoSuchProcess):
        family = [server, *server.children(recursive=True)]
        server.terminate()
        psutil.wait_procs([server], PATIENCE_SECONDS)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _die_with_keeper() -> None:
    import ctypes

    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, int(signal.SIGTERM))


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2])
