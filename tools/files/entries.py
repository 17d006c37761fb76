"""A file, a link or a folder as bytes, so that one record of changes can hold all three."""

import hashlib
import os
import stat
from pathlib import Path

from tools.files.saving import digest
from tools.files.text_files import read_bytes

FOLDER, LINK = b"\0folder", b"\0link to "


def mode_of(path: Path) -> int | None:
    try:
        return path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def content_of(path: Path, mode: int, name: str) -> bytes:
    if stat.S_ISLNK(mode):
        return LINK + os.fsencode(os.readlink(path))  # noqa: PTH115 (keeps a trailing slash)
    return FOLDER if stat.S_ISDIR(mode) else read_bytes(path, name)


def digest_of(path: Path, mode: int, name: str) -> str:
    """Of `content_of`, but for a file of any size."""
    if not stat.S_ISREG(mode):
        return digest(content_of(path, mode, name))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
