"""Finds and ends a child process with all that it started. Everything here blocks."""

import os
import sys
import time
from contextlib import suppress

import psutil


def family(leader: int) -> set[psutil.Process]:
    """The living processes of a leader's session, and those descendants that left it."""
    members = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if leader == _session_of(pid):
                members.add(psutil.Process(pid))
    for member in list(members):
        with suppress(psutil.Error, OSError):
            if sys.platform == "win32" or _session_of(member.ppid()) != leader:
                members.update(member.children(recursive=True))
    return set(filter(is_alive, members))


def terminate_family(leader: int, grace_seconds: float) -> None:
    if not (members := family(leader)):
        return
    for member in members:
        with suppress(psutil.Error):
            member.terminate()
    _wait(members, grace_seconds)
    killed: set[psutil.Process] = set()
    while members := (members | family(leader)) - killed:  # one may have forked meanwhile
        for member in members:
            with suppress(psutil.Error):
                member.kill()
        killed |= members
    _wait(killed, grace_seconds)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _session_of(pid: int) -> int:
    if sys.platform == "win32":
        return pid
    return os.getsid(pid)


def _wait(members: set[psutil.Process], seconds: float) -> None:
    """`psutil.wait_procs` would reap our child, and asyncio would lose its exit status."""
    deadline = time.monotonic() + seconds
    while any(map(is_alive, members)) and time.monotonic() < deadline:
        time.sleep(0.01)
