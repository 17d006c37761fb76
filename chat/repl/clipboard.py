"""Copies text: with pyperclip on a desktop, and through the terminal (OSC 52) anywhere else."""

import asyncio
import base64
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from chat.core.events import Notice
from chat.text.escaping import well_formed
from tools.permissions.masking import helper_environment

SECONDS = 2
MAX_OSC_52_BYTES = 750_000  # bytes; in base64, just under the 1 MiB at which tmux drops it

# pyperclip has no time limit, and its programs inherit our output and secrets, so it runs in a
# child. It has no way to report their exit status either, so the child patches Popen to check it.
_COPY_IN_CHILD = """
import subprocess, sys

class Checked(subprocess.Popen):
    def communicate(self, *args, **kwargs):
        output = super().communicate(*args, **kwargs)
        if self.returncode:
            sys.exit(1)
        return output

subprocess.Popen = Checked
import pyperclip
pyperclip.copy(sys.stdin.buffer.read().decode())
"""


@dataclass(frozen=True, slots=True)
class Copied:
    outcome: Literal["copied", "sent", "failed"]  # "sent" went to the terminal, unconfirmed
    hint: Notice | None = None  # what would make copying work


async def copy(text: str, write_to_terminal: Callable[[str], None]) -> Copied:
    data = well_formed(text).encode()
    program, hint = await asyncio.to_thread(_desktop_clipboard)
    if program:
        if await asyncio.to_thread(_copy_with_pyperclip, data):
            return Copied("copied")
        hint = Notice("clipboard.program_failed", {"program": program}, "warning")
    if not _terminal_may_copy():
        return Copied("failed", hint or Notice("clipboard.unreachable", level="warning"))
    if len(data) > MAX_OSC_52_BYTES:
        limit = {"limit": MAX_OSC_52_BYTES // 1000}
        return Copied("failed", Notice("clipboard.too_long", limit, "warning"))
    try:
        write_to_terminal(_osc_52(data))
    except (OSError, ValueError):  # ValueError: the stream is closed
        return Copied("failed", hint or Notice("clipboard.unreachable", level="warning"))
    return Copied("sent", hint or _tmux_hint())


def diagnose() -> tuple[bool, Notice]:
    """How copying would go, without touching the clipboard."""
    program, missing = _desktop_clipboard()
    if program:
        return True, Notice("clipboard.found", {"program": program})
    if missing or not _terminal_may_copy():
        return False, missing or Notice("clipboard.unreachable", level="warning")
    return True, _tmux_hint() or Notice("clipboard.through_terminal")


def _desktop_clipboard() -> tuple[str | None, Notice | None]:
    """What pyperclip would copy with or, on a desktop that lacks it, what to install."""
    display, wayland = os.getenv("DISPLAY", ""), os.getenv("WAYLAND_DISPLAY")
    over_ssh = any(map(os.getenv, ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")))
    if over_ssh and (display[:1] in ("", ":", "/") or sys.platform != "linux"):
        return None, None  # this machine's clipboard is not the user's, unless X is forwarded
    if native := {"win32": "Windows", "cygwin": "Windows", "darwin": "pbcopy"}.get(sys.platform):
        return native, None
    if os.getenv("WSL_DISTRO_NAME") and shutil.which("clip.exe"):
        return "clip.exe", None
    programs = ["wl-copy"] * bool(wayland) + ["xclip", "xsel", "klipper"] * bool(display)
    if not programs:
        return None, None
    if program := next(filter(shutil.which, programs), None):
        return program, None
    package = "wl-clipboard" if wayland else "xclip"
    return None, Notice("clipboard.install", {"package": package}, "warning")


def _copy_with_pyperclip(data: bytes) -> bool:
    try:
        # xclip stays behind to serve the text. In a session of its own it outlives the terminal.
        with subprocess.Popen(
            [sys.executable, "-P", "-c", _COPY_IN_CHILD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=helper_environment(),
            start_new_session=True,
        ) as child:
            try:
                child.communicate(data, timeout=SECONDS)
            except subprocess.TimeoutExpired:
                if sys.platform != "win32":
                    with suppress(OSError):
                        os.killpg(child.pid, signal.SIGKILL)
                child.kill()
    except OSError:
        return False
    return child.returncode == 0


def _terminal_may_copy() -> bool:
    return os.getenv("TERM") not in ("dumb", "linux")


def _osc_52(data: bytes) -> str:
    sequence = f"\x1b]52;c;{base64.b64encode(data).decode()}\a"
    if os.getenv("STY") and not os.getenv("TMUX"):  # GNU screen passes on only short DCS strings
        return "".join(f"\x1bP{sequence[at : at + 76]}\x1b\\" for at in range(0, len(sequence), 76))
    return sequence


def _tmux_hint() -> Notice | None:
    return Notice("clipboard.tmux") if os.getenv("TMUX") else None
