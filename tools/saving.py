"""Writes a file so that a crash or a full disk leaves the old one whole."""

import hashlib
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".ollark-{os.urandom(6).hex()}.tmp")
    existed = path.exists()
    mode = 0o600 if existed else 0o666  # a private file's draft is never open to others
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if existed:
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
