"""A server of our own, for when nothing answers at the default address."""

import asyncio
import atexit
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from chat.backends.address import DEFAULT_PORT, Address
from chat.backends.errors import brief
from chat.backends.ollama import Ollama
from chat.config.folders import Folders
from chat.firstrun import programs
from chat.firstrun.locks import is_locked, locked, try_lock
from chat.firstrun.supervisor import JOIN_LOCK, SUPERVISOR_LOCK
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.permissions.masking import helper_environment
from tools.util.text import format_size

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 60


class OwnServer:
    """This chat's handle on the shared server, which stops once every handle is closed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.address = Address("http", LOOPBACK, int(folder.name))
        self.url = self.address.url
        self._lock = try_lock(folder / f"{os.urandom(8).hex()}.chat")
        atexit.register(self.close)  # also stops garbage collection from releasing the lock

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._lock:
            self._lock.release()


async def ensure_server(folders: Folders, dialogue: Dialogue) -> OwnServer:
    try:
        return await join_server(folders) or await start_server(
            folders, await _choose_program(folders, dialogue), dialogue
        )
    except OSError as error:
        raise Problem("firstrun.disk", detail=brief(str(error))) from None


async def ready_server(folders: Folders, dialogue: Dialogue) -> OwnServer:
    """The one that a chat would use without asking."""
    if server := await join_server(folders):
        return server
    if programs.installed_ollama():
        raise Problem("firstrun.start_it")
    if not programs.private_ollama(folders):
        raise Problem("doctor.no_ollama")
    return await ensure_server(folders, dialogue)


async def join_server(folders: Folders) -> OwnServer | None:
    """A handle on the server that another chat started, if it is running."""
    if not _servers_folder(folders).exists():
        return None
    async with locked(_servers_folder(folders) / JOIN_LOCK):
        return await asyncio.to_thread(_join, folders)


async def start_server(folders: Folders, program: str, dialogue: Dialogue) -> OwnServer:
    async with locked(_servers_folder(folders) / JOIN_LOCK):
        if server := await asyncio.to_thread(_join, folders):  # another chat was quicker
            return server
        dialogue.progress(tr("firstrun.starting"), 0, 0)
        folder = _servers_folder(folders) / str(_free_port())
        folder.mkdir()
        server = OwnServer(folder)
        try:
            log = folders.logs / "ollama.log"
            supervisor = await asyncio.to_thread(_start_supervisor, server, program, folders, log)
            await _wait_until_ready(server, supervisor, log)
        except BaseException:
            server.close()
            raise
    dialogue.notify(tr("firstrun.started", url=server.url))
    return server


async def _choose_program(folders: Folders, dialogue: Dialogue) -> str:
    if program := await asyncio.to_thread(programs.installed_ollama):
        if await dialogue.confirm(tr("firstrun.run_installed"), download=False):
            return program
        raise Problem("firstrun.start_it")
    if program := programs.private_ollama(folders):
        return program
    size, folder = format_size(programs.DOWNLOAD_SIZE), programs.private_home(folders)
    if await dialogue.confirm(tr("firstrun.install", size=size, folder=folder), download=True):
        return await programs.install_private_ollama(folders, dialogue)
    raise Problem("firstrun.install_it")


def _servers_folder(folders: Folders) -> Path:
    return programs.private_home(folders) / "running"


def _join(folders: Folders) -> OwnServer | None:
    for folder in _servers_folder(folders).glob("[0-9]*"):
        if is_locked(folder / SUPERVISOR_LOCK):
            return OwnServer(folder)
        shutil.rmtree(folder, ignore_errors=True)
    return None


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port: int = probe.getsockname()[1]
        return _free_port() if port == DEFAULT_PORT else port


def _environment(folders: Folders, program: str) -> dict[str, str]:
    if program == programs.private_ollama(folders):
        home = str(programs.private_home(folders))  # where it keeps its models and identity
        return {"OLLAMA_NO_CLOUD": "1"} | helper_environment() | {"HOME": home, "USERPROFILE": home}
    # Pruning could delete a layer that the user's own server is still pulling.
    return helper_environment() | {"OLLAMA_NOPRUNE": "1"}


def _start_supervisor(
    server: OwnServer, program: str, folders: Folders, log: Path
) -> subprocess.Popen[bytes]:
    # Detached, so that Ctrl+C or closing this terminal leaves the server to the other chats.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    log.parent.mkdir(0o700, parents=True, exist_ok=True)
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "chat.firstrun.supervisor", server.folder, program],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=server.folder.parent,
            env=_environment(folders, program) | {"OLLAMA_HOST": server.url},
            start_new_session=True,
            creationflags=flags,
        )


async def _wait_until_ready(
    server: OwnServer, supervisor: subprocess.Popen[bytes], log: Path
) -> None:
    deadline = time.monotonic() + START_TIMEOUT
    backend = Ollama(server.address)
    while supervisor.poll() is None and time.monotonic() < deadline:
        with suppress(Problem):
            await backend.version()
            return
        await asyncio.sleep(0.05)
    output = await asyncio.to_thread(log.read_text, "utf-8", "replace")
    last_line = output.strip().rpartition("\n")[2]
    raise Problem("firstrun.start_failed", detail=brief(last_line) or "?", log=log)
