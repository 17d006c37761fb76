"""Calls back a user who has left the keyboard, when a turn ends or an approval waits."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from chat.config.settings import Settings
from chat.core.events import Event, ToolChanged, TurnEnded, TurnStarted
from chat.text.catalogue import tr
from tools.permissions.masking import helper_environment

BELL = "\a"


class Attention:
    """A notice holds none of the chat, as it may show on a locked screen."""

    def __init__(self, settings: Settings, write: Callable[[str], object]) -> None:
        self._settings, self._write = settings, write
        self._away_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def key_pressed(self) -> None:
        self._away_at = time.monotonic() + self._settings.notify_after
        self._cancel()

    def handle(self, event: Event) -> None:
        if self._settings.notify == "off" or not isinstance(
            event, TurnStarted | ToolChanged | TurnEnded
        ):
            return
        self._cancel()
        wait = self._away_at - time.monotonic()
        match event:
            case TurnStarted():
                self.key_pressed()
            case ToolChanged(state="approval-requested"):
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(max(wait, 0), self._call, "screen.approval_waits")
            case TurnEnded(outcome) if outcome != "cancelled" and wait <= 0:
                self._call("screen.answered" if outcome == "complete" else "screen.not_answered")

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _call(self, key: str) -> None:
        if self._settings.notify == "bell":
            self._write(BELL)
        elif command := _desktop_command(tr(key)):
            asyncio.get_running_loop().run_in_executor(None, _run, command)
        else:  # the terminal may show it, and rings if it cannot
            self._write(f"\x1b]9;Ollark: {tr(key)}\x1b\\{BELL}")


def _desktop_command(text: str) -> list[str] | None:
    if os.getenv("SSH_CONNECTION"):
        return None
    if sys.platform == "darwin":
        return ["osascript", "-e", f'display notification "{text}" with title "Ollark"']
    has_desktop = os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    return ["notify-send", "Ollark", text] if has_desktop and shutil.which("notify-send") else None


def _run(command: list[str]) -> None:
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(command, input=b"", capture_output=True, env=helper_environment(), timeout=5)
