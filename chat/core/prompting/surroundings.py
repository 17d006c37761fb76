"""Tells the model where it is. This opens a message, so the system prompt never varies."""

import platform
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from sessions.messages import Message
from tools.files.text_files import Unreadable, read_text
from tools.util.text import format_size, whole_lines
from tools.util.threads import run_in_thread
from tools.workspace import Workspace

MAX_ENTRIES = 30
NO_FILES = "Files: none"
MAX_NOTES_BYTES = 4000
NOTES_FILES = ("AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD")


async def attach_surroundings(workspace: Workspace, history: Sequence[Message]) -> bool:
    """Adds to the last message what the history lacks. Returns whether there was any."""
    details = history[-1].details
    if place := await _new_place(workspace, history):
        details["place"] = place
    if listing := await _new_listing(workspace, history):
        details["listing"] = listing
    return bool(place or listing)


async def _new_place(workspace: Workspace, history: Sequence[Message]) -> str:
    """The system, date and folder, and its AGENTS.md. Empty if the history has them for today."""
    line = _place(workspace)
    told = (message.details.get("place") for message in reversed(history))
    if next(filter(None, told), "").startswith(line):
        return ""

    def describe() -> str:
        is_open = workspace.is_open_to_reading()  # the home folder is not
        return f"{line}\n{_notes(workspace)}".strip() if is_open else ""

    return await run_in_thread(describe)


async def _new_listing(workspace: Workspace, history: Sequence[Message]) -> str:
    """Empty if one came with or after the latest place."""
    for message in reversed(history):
        if "listing" in message.details:
            break
        if "place" in message.details:
            return await run_in_thread(lambda: _listing(workspace))
    return ""


def _listing(workspace: Workspace) -> str:
    overview = workspace.folder_overview(MAX_ENTRIES)
    names = [
        f"{entry.path}/" if entry.size is None else f"{entry.path} ({format_size(entry.size)})"
        for entry in overview.entries
        if entry.size is not None or entry.count is not None
    ]
    names += ["…"] * (not overview.complete)
    return workspace.mask(f"Files: {', '.join(names)}") if names else NO_FILES


def _notes(workspace: Workspace) -> str:
    with suppress(OSError, Unreadable):
        for name in NOTES_FILES:
            if (workspace.folder / name).is_file() and workspace.is_open_to_reading(name):
                text = workspace.mask(read_text(workspace.folder / name)).strip()
                shown = whole_lines(text, MAX_NOTES_BYTES)
                rest = "\n[Cut; read the file for the rest.]" if shown != text else ""
                return f'<file name="{name}">\n{shown}{rest}\n</file>'
    return ""


def _place(workspace: Workspace) -> str:
    system = {"Darwin": "macOS"}.get(platform.system(), platform.system())
    shell = "cmd" if system == "Windows" else "bash" if shutil.which("bash") else "sh"
    return workspace.mask(f"[{system}, {shell}, {date.today()}, working folder {workspace.folder}]")
