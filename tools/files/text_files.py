"""Reads text as people save it: in any usual encoding, with any line ends."""

import errno
import os
import stat
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 64 * 2**20
MAX_SETTINGS_BYTES = 2**20  # of a file that is read at a launch or a key press


class Unreadable(Exception):
    """`key` and `values` word the cause for the user; `str()` words it for the model."""

    def __init__(self, key: str, cause: str, /, **values: str | int) -> None:
        super().__init__(cause)
        self.key, self.values = key, values


class DecodedText(NamedTuple):
    text: str  # without a byte order mark, and with "\n" line ends
    guessed_encoding: str = ""  # set unless the bytes were valid Unicode; the user should be told


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with "\\n" line ends."""
    return decode(read_bytes(path, str(path), limit), str(path))


def decode(data: bytes, name: str = "") -> str:
    return decode_document(data, name).text


def decode_document(data: bytes, name: str = "") -> DecodedText:
    encoding = detect_encoding(data, name)
    try:
        text, is_certain = data.decode(encoding), encoding.startswith("utf")
    except UnicodeDecodeError:
        text, is_certain = data.decode(encoding, "replace"), False
    return DecodedText(plain_lines(text.removeprefix("\ufeff")), "" if is_certain else encoding)


def detect_encoding(data: bytes, name: str = "") -> str:
    if is_utf8(data):  # chardet takes 90 ms to load, and calls ASCII with colour codes binary
        return "utf-8"
    import chardet

    if b"\0" not in data:  # or a program's ASCII would outweigh its Chinese comments
        data = b"\n".join(line for line in data.splitlines() if not line.isascii())
    guess = chardet.detect(
        data.replace(b"\x1b[", b" ["),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    if guess["encoding"]:
        return guess["encoding"]
    if name:
        raise Unreadable("tools.binary", f"{name} is a binary file, not text.", path=name)
    raise Unreadable("tools.binary_input", "The data is binary, not text.")


def is_utf8(data: bytes) -> bool:
    """Allows a few stray bytes, as in a log, for which chardet would garble all the rest."""
    if b"\0" in data:
        return False
    if is_plain_utf8(data):
        return True
    text = data.decode(errors="ignore")
    stray = len(data) - len(text.encode())
    return 5 * stray <= len(text) - len(text.encode("ascii", "ignore"))


def is_plain_utf8(data: bytes) -> bool:
    """Whether `decode` would change nothing in it, as in most files."""
    if b"\0" in data or b"\r" in data or data.startswith(BOM_UTF8):
        return False
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def plain_lines(text: str) -> str:
    plain = text.replace("\r\n", "\n")
    return plain.replace("\r", "\n") if line_end_of(text) == "\r" else plain


def line_end_of(text: str) -> str:
    """The line end that most of `text` uses."""
    if "\r" not in text:
        return "\n"
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    # "\r\r\n" is CRLF converted twice, and its first CR ends no line.
    counts["\r"] -= text.count("\r\r\n")
    return max(counts, key=counts.__getitem__)


def read_bytes(path: Path, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a regular file. Never opens a FIFO or a device, which could block."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise Unreadable("tools.is_folder", f"{name} is a folder.", path=name)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("tools.not_regular", f"{name} is not a regular file.", path=name)
        if status.st_size <= limit:
            with path.open("rb") as file:
                data = file.read(status.st_size + 1)  # asking for `limit` would allocate it
                if len(data) > status.st_size:  # the size is not true of /proc, or a growing log
                    data += file.read(limit + 1 - len(data))
            if len(data) <= limit:
                return data
    except (FileNotFoundError, NotADirectoryError):
        raise Unreadable("tools.missing", f"{name} does not exist.", path=name) from None
    except (OSError, ValueError) as error:  # ValueError: a NUL in the path
        cause = os.strerror(getattr(error, "errno", None) or errno.EINVAL)
        raise Unreadable(
            "tools.cannot_read", f"Cannot read {name}: {cause}.", path=name, cause=cause
        ) from None
    megabytes = limit // 2**20
    raise Unreadable(
        "tools.too_large", f"{name} is larger than {megabytes} MB.", path=name, limit=megabytes
    )
