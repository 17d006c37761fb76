"""The text of a web page, as Markdown."""

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

from tools.documents.document import Document, Omission, Section
from tools.files.text_files import decode_document
from tools.results import Phrase


def read(data: bytes, name: str, address: str | None = None) -> Document:
    html, encoding = decode_document(data, name)
    options = ConversionOptions(
        base_url=address,  # so that the model can follow a link
        compact_tables=True,
        extract_metadata=False,
        skip_images=True,
        preprocessing=PreprocessingOptions(remove_forms=False),  # some pages are one big form
    )
    converted = convert(html, options)
    values = {"path": name}
    left_out = []
    if not address:  # nobody expects a fetched page's markup
        left_out.append(Omission(Phrase("documents.markup", values), "Text only, no markup."))
    for warning in converted.warnings[:1]:
        left_out.append(Omission(Phrase("documents.partly_read", values), warning.message))
    return Document((Section((converted.content or "").strip()),), tuple(left_out), True, encoding)
