"""Saves a file so that a crash or a full disk cannot lose its old content."""

import errno
import hashlib
import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def save(path: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """Keeps the file's owner, mode, ACL, extended attributes and links."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".ollark-{os.urandom(6).hex()}.tmp")
    existed = path.exists()
    try:
        _create(draft, data, 0o600 if existed else new_mode)
        if not existed or _copy_metadata(path, draft):
            draft.replace(path)
            return
    finally:
        draft.unlink(missing_ok=True)
    _save_in_place(path, data)


def save_settings_text(path: Path, text: str) -> None:
    """In UTF-8, with the line ends that the file had. A new one is private to its owner."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    try:
        data = text.encode()
    except UnicodeEncodeError:  # one stray byte could make the whole file read as another encoding
        raise OSError(errno.EILSEQ, os.strerror(errno.EILSEQ)) from None
    save(path, data, new_mode=0o600)


def _copy_metadata(path: Path, draft: Path) -> bool:
    """False if `draft` cannot stand in for `path`. Python can read ACLs only on Linux."""
    status = path.stat()
    if sys.platform != "linux" or status.st_nlink > 1:
        return False
    try:
        os.chown(draft, status.st_uid, status.st_gid)
        for name in os.listxattr(draft):
            if name == "system.posix_acl_access":  # inherited from the folder
                os.removexattr(draft, name)
        for name in os.listxattr(path):
            os.setxattr(draft, name, os.getxattr(path, name))
        draft.chmod(stat.S_IMODE(status.st_mode))
    except OSError:
        return False
    return True


def _save_in_place(path: Path, data: bytes) -> None:
    """A copy of the old content lies beside the file for as long as the file is not whole."""
    old = path.read_bytes()
    backup = path.with_name(f"{path.name[-50:]}.{int.from_bytes(os.urandom(4))}.bak")
    is_whole = True
    try:
        _create(backup, old, 0o600)
        file = path.open("r+b")
        is_whole = False
        try:
            _write(file, data)
        except OSError:
            _write(path.open("r+b"), old)
            is_whole = True
            raise
        is_whole = True
    finally:
        if is_whole:
            backup.unlink(missing_ok=True)


def _create(path: Path, data: bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        _write(file, data)


def _write(file: BinaryIO, data: bytes) -> None:
    with file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
