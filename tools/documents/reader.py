"""One reader for every file that reaches the model."""

import re
from pathlib import Path
from typing import Literal

from tools.documents.document import Document, Section
from tools.files.text_files import Unreadable, decode_document, read_bytes

Format = Literal["text", "html", "notebook", "pdf", "office", "picture"]

_PICTURE = re.compile(
    rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|RIFF.{4}WEBP|GIF8[79]a|BM.{4}\0{4}|II\*\0|MM\0\*"
    rb"|\0.{3}ftyp(?:hei[cx]|mif1|avif)",
    re.DOTALL,
)
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,99}%PDF-")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE_NAME = re.compile(r"\.(?:doc[xm]?|xls[xmb]?|pp[ts][xm]?|od[tsp]|epub)\Z")
_OFFICE_PART = re.compile(rb"\[Content_Types\]\.xml|META-INF/(?:container|manifest)\.xml")
_NOTEBOOK = re.compile(rb'\s*\{\s*"cells"\s*:\s*\[\s*\{.*"cell_type"', re.DOTALL)
_HTML_START = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<!--[^>]*>\s*)?<(?:!doctype html|html)\b")
_MADE_BY_A_PROGRAM = re.compile(rb"(?im)saved from url=|<meta name=\"?generator|^.{2000}")
_LARGEST_HAND_WRITTEN_PAGE = 64 * 1024


def read_document(
    source: Path | bytes, name: str, *, raw: bool = False, pictures: bool = False
) -> Document:
    """Blocks, so call it in a thread; several may at once. Raises only `Unreadable`.

    `name` is what messages call the file, and its ending helps to tell the format. With `raw`, a
    web page or a notebook is given as its source. With `pictures`, a picture can be read, and
    scanned pages come as pictures.
    """
    data = source if isinstance(source, bytes) else read_bytes(source, name)
    kind = format_of(data, name)
    if kind == "picture" and not pictures:
        raise Unreadable("tools.binary", f"{name} is a picture, not text.", path=name)
    if kind == "text" or (raw and kind in ("html", "notebook")):
        text, encoding = decode_document(data, name)
        return Document((Section(text),), guessed_encoding=encoding)
    from tools.documents import worker  # plain text needs no child process

    return worker.convert(kind, data, name, *([pictures] if kind == "pdf" else []))


def read_web_page(html: bytes, name: str, address: str) -> Document:
    """Like `read_document`, for a page that is wanted as text whoever wrote it."""
    from tools.documents import worker

    return worker.convert("html", html, name, address)


def format_of(data: bytes, name: str) -> Format:
    """Hand-written HTML is "text": it is source code, and its markup is what people ask about."""
    name, start = name.lower(), data[:4096]
    if _PDF.match(start):
        return "pdf"
    if _PICTURE.match(start):
        return "picture"
    if start.startswith((_ZIP, _OLD_OFFICE)):
        is_office = _OFFICE_NAME.search(name) or _OFFICE_PART.search(start + data[-65536:])
        return "office" if is_office or start.startswith(_OLD_OFFICE) else "text"
    if start.startswith(b"{\\rtf"):
        return "office"
    is_unnamed = "." not in name  # as from a pipe
    if (name.endswith(".ipynb") and data) or (is_unnamed and _NOTEBOOK.match(start)):
        return "notebook"
    is_html = name.endswith((".html", ".htm", ".xhtml")) or (
        is_unnamed and _HTML_START.match(start)
    )
    if is_html and (len(data) > _LARGEST_HAND_WRITTEN_PAGE or _MADE_BY_A_PROGRAM.search(data)):
        return "html"
    return "text"
