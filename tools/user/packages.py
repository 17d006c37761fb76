"""The packages that a tool file declares (PEP 723), each set installed in a folder of its own."""

import hashlib
import os
import re
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tools.context import ToolContext
from tools.files.text_files import Unreadable, read_text
from tools.permissions.masking import without_logins
from tools.results import Phrase
from tools.util.text import brief
from tools.util.threads import run_in_thread

INSTALL_SECONDS = 300
MAX_HEADER_CHARACTERS = 20_000
_OPENING = re.compile(r"^# /// script[ \t]*\n", re.MULTILINE)
_REST = re.compile(r"((?:#(?: .*)?\n)*?)# ///[ \t]*$", re.MULTILINE)


async def packages_for(
    file: Path, context: ToolContext, notify: Callable[[Phrase], None]
) -> Path | Phrase | None:
    """Their folder, or why there is none. None if the file declares none."""
    named = {"file": str(file)}
    try:
        if not (wanted := await run_in_thread(lambda: _declared(file))):
            return None
    except (ValueError, RecursionError):
        return Phrase("tools.user_bad_header", named)
    built_for = sys.implementation.cache_tag, sysconfig.get_platform()
    digest = hashlib.sha256(ascii((built_for, wanted)).encode()).hexdigest()[:16]
    folder = (context.data_folder or file.parent).absolute() / "packages" / digest
    if folder.is_dir():
        return folder
    if not (installer := await run_in_thread(_installer)):
        return Phrase("tools.user_no_installer", named)
    shown = brief(without_logins(", ".join(wanted)))
    notify(Phrase("tools.user_installing", {"file": file.name, "packages": shown}))
    draft = folder.with_suffix(f".{os.urandom(4).hex()}")
    try:
        command = [*installer, "--quiet", "--target", str(draft), "--", *wanted]
        async with context.tasks.spawn(command, file.parent) as process:
            exited = await process.follow(INSTALL_SECONDS, lambda _: None)
        if exited and not process.status:
            with suppress(OSError):  # another chat was quicker
                draft.rename(folder)
    finally:
        await run_in_thread(lambda: shutil.rmtree(draft, ignore_errors=True))
    if folder.is_dir():
        return folder
    said = without_logins(" ".join(process.output.text().split()))
    cause = brief(said[-300:], 300) if exited else f"> {INSTALL_SECONDS} s"
    return Phrase("tools.user_install_failed", {**named, "cause": cause})


def _declared(file: Path) -> list[str]:
    try:
        text = read_text(file)
    except Unreadable:  # loading it will tell
        return []
    if not (opening := _OPENING.search(text)):
        return []
    if not (header := _REST.match(text, opening.end(), opening.end() + MAX_HEADER_CHARACTERS)):
        raise ValueError
    table = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1]))
    wanted = table.get("dependencies", [])
    if not isinstance(wanted, list) or not all(
        isinstance(each, str) and re.fullmatch(r"\s*[A-Za-z0-9][^\0\n]*", each) for each in wanted
    ):
        raise ValueError
    return sorted(wanted)


def _installer() -> list[str] | None:
    """An environment that uv made has no pip, and then uv's settings name the user's mirror."""
    if find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip", "install", "--no-input", "--retries=1"]
    places = (Path(place, "uv") for place in os.get_exec_path())
    found = (shutil.which(str(place)) for place in places if place.is_absolute())
    uv = next(filter(None, found), None)
    return [uv, "pip", "install", "--python", sys.executable] if uv else None
