"""One reader for every file that reaches the model."""

from pathlib import Path

from tools.documents.document import Document, Section
from tools.files.text_files import parse_document, read_bytes


def read_document(source: Path | bytes, name: str) -> Document:
    """Blocks, so call it in a thread; several may at once. Raises only `Unreadable`.

    `name` is what messages call the file. Its ending tells HTML and notebooks from plain text.
    """
    data = source if isinstance(source, bytes) else read_bytes(source, name)
    text, encoding = parse_document(data, name)
    return Document((Section(text),), (), data.startswith(b"%PDF-"), encoding)
