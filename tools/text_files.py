"""Reads text as people save it: in any usual encoding, with any line ends, or as a PDF."""

import errno
import io
import os
import stat
import time
from functools import lru_cache
from pathlib import Path

from tools.encodings import NotText, UnknownEncoding, encoding_of

LARGEST_FILE = 64 * 2**20
PDF_SECONDS = 60


class Unreadable(Exception):
    """`key` and `values` word the cause for the user; `str()` words it for the model."""

    def __init__(self, key: str, cause: str, /, **values: str | int) -> None:
        super().__init__(cause)
        self.key, self.values = key, values


def read_text(path: Path, name: str = "") -> str:
    """The file's text, with "\\n" line ends. Errors call it `name`, or else by its path."""
    name = name or str(path)
    return document_text(read_bytes(path, name), name)


def document_text(data: bytes, name: str) -> str:
    return _pdf_text(data, name) if data.startswith(b"%PDF-") else decode(data, name)


def decode(data: bytes, name: str = "") -> str:
    """`data` as text, without a byte order mark and with "\\n" line ends."""
    return plain_lines(data.decode(known_encoding(data, name), "replace").removeprefix("\ufeff"))


def known_encoding(data: bytes, name: str = "") -> str:
    try:
        return encoding_of(data)
    except NotText:
        if name:
            cause = f"{name} is a binary file, not text."
            raise Unreadable("tools.binary", cause, path=name) from None
        raise Unreadable("tools.binary_input", "The data is binary, not text.") from None
    except UnknownEncoding as error:
        name, maybe = name or "stdin", " / ".join(error.candidates) or "?"
        cause = f"{name} is not UTF-8, and its encoding cannot be told for sure (maybe {maybe})."
        advice = "Ask the user which it is; iconv converts it."
        raise Unreadable(
            "tools.unknown_encoding", f"{cause} {advice}", path=name, maybe=maybe
        ) from None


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


def read_bytes(path: Path, name: str, limit: int = LARGEST_FILE) -> bytes:
    """The content of a regular file. Never opens a FIFO or a device, which could block."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise Unreadable("tools.is_folder", f"{name} is a folder.", path=name)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("tools.not_regular", f"{name} is not a regular file.", path=name)
        if status.st_size <= limit:
            with path.open("rb") as file:
                data = file.read(limit + 1)  # the size is not true of /proc, or a growing log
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


@lru_cache(maxsize=1)  # a model reads a long document in many parts
def _pdf_text(data: bytes, name: str) -> str:
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it would print each flaw it mends
    deadline = time.monotonic() + PDF_SECONDS
    pages = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            if time.monotonic() > deadline:
                raise TimeoutError
            pages.append(page.extract_text().strip())
    except TimeoutError:
        raise Unreadable(
            "tools.pdf_slow", f"{name} takes too long to read.", path=name, seconds=PDF_SECONDS
        ) from None
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("tools.pdf_locked", f"{name} needs a password.", path=name) from None
    except Exception:  # pypdf lets KeyError, TypeError and others out of a damaged file
        raise Unreadable("tools.pdf_damaged", f"{name} is a damaged PDF.", path=name) from None
    if not any(pages):
        raise Unreadable("tools.pdf_no_text", f"{name} holds no text, only pictures.", path=name)
    return "\n\n".join(pages).encode(errors="replace").decode()  # a font may map to a surrogate
