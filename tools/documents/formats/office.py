"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files.

Only anydoc's `to_document` is used, which is local. Its `to_markdown` functions have an option
that uploads the file, and lose where slides and chapters begin.
"""

import html
import io
import re
import zipfile
from collections.abc import Callable

import anydoc

from tools.documents.document import (
    Document,
    Omission,
    Place,
    Section,
    damaged,
    left_out_pictures,
    locked,
    too_big,
)
from tools.documents.formats.office_text import TextWriter
from tools.files.text_files import Unreadable
from tools.results import Phrase

MAX_UNPACKED_BYTES = 256 * 2**20

_SLIDE_MARK = "\ue000slide\ue000"
_MARK_SLIDE = (
    '<sld xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><cSld><spTree><sp><txBody>'
    f"<a:p><a:r><a:t>{_SLIDE_MARK}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>"
)
_MARK_RELATION = (
    b'<Relationship Id="mark" Target="mark.xml" '
    b'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"/>'
)
_SLIDE_ENTRY = re.compile(rb"""<([\w:]*sldId)\s[^<>]*?(\w+:id)=["']""")
_SHEET_ENTRY = re.compile(rb"<(?:\w+:)?sheet\s[^<>]*>")
_HIDDEN = re.compile(rb'state="(?:hidden|veryHidden)"|<(?:row|col) [^<>]*hidden="(?:1|true)"')
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# What anydoc passes over without a word: its key, its name, the parts to look in, and its sign.
_PASSED_OVER: list[tuple[str, str, str, bytes | re.Pattern[bytes]]] = [
    ("documents.comments", "Comments", r"(?i).*/(modern)?comment", rb"<(\w+:)?t(ext)?[ >]"),
    ("documents.headers", "Headers and footers", "word/(head|foot)er", rb"[^\d\s>]</w:t>"),
    ("documents.hidden", "Hidden sheets, rows or columns", "xl/work", _HIDDEN),
    ("documents.formulas", "Formulas with no saved result", "xl/worksheets/", _UNCALCULATED),
    ("documents.drawings", "Charts and pictures", "xl/drawings/drawing", b"Anchor"),
]

Parts = dict[str, bytes]


def read(data: bytes, name: str) -> Document:
    parts = _unpack(data, name) if data.startswith(b"PK") else {}
    if re.search(rb"#aes\d+-cbc", parts.get("META-INF/encryption.xml", b"")):  # an e-book's DRM
        raise locked(name)
    kind = anydoc.format_from_bytes(data)
    has_slides = "ppt/presentation.xml" in parts
    try:
        parsed = anydoc.to_document(
            _with_slide_marks(parts) if has_slides else data, kind or anydoc.format_from_path(name)
        )
    except anydoc.EncryptedError:
        raise locked(name) from None
    except anydoc.ResourceLimitError:
        raise too_big(name) from None
    except anydoc.UnsupportedError:
        raise Unreadable("tools.binary", f"{name} is a binary file, not text.", path=name) from None
    except anydoc.ConvertError:
        raise damaged(name) from None
    writer = TextWriter(parsed)
    if has_slides:
        slides = writer.text(parsed.blocks).split(_SLIDE_MARK)[1:]
        sections = [Section(s.strip(), Place("slide", str(n))) for n, s in enumerate(slides, 1)]
    elif kind in ("xlsx", "ods"):
        sections = _sheets(parsed, writer, parts)
    elif kind == "epub":
        sections = _chapters(parsed, writer)
    else:
        sections = [Section(writer.text(parsed.blocks))]
    sections = [section for section in sections if section.text]
    if not sections and writer.pictures:
        raise Unreadable("documents.no_text", f"{name} holds no text, only pictures.", path=name)
    left_out = (*left_out_pictures(name, writer.pictures), *_left_out(parts, name))
    if kind != "epub" and "[Content_Types].xml" not in parts:  # nothing there is looked for
        phrase = Phrase("documents.unchecked", {"path": name})
        left_out += (Omission(phrase, "Comments, headers or hidden cells may be left out."),)
    return Document(tuple(sections), left_out, is_converted=True)


def _unpack(data: bytes, name: str) -> Parts:
    """`zipfile` stops at the size that an entry declares, so a false one does no harm."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise locked(name)
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise too_big(name)
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def _with_slide_marks(parts: Parts) -> bytes:
    """anydoc runs slides together, so a slide that holds only a mark is put before each."""
    slides, relations = "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"
    end = b"</Relationships>"
    changed = {
        slides: _SLIDE_ENTRY.sub(rb'<\1 id="1" \2="mark"/>\g<0>', parts[slides]),
        relations: parts[relations].replace(end, _MARK_RELATION + end),
        "ppt/mark.xml": _MARK_SLIDE.encode(),
    }
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for path, content in (parts | changed).items():
            archive.writestr(path, content)
    return output.getvalue()


def _split(
    parsed: anydoc.Document, starts: Callable[[anydoc.Block], bool]
) -> list[list[anydoc.Block]]:
    """The first run holds what comes before any start."""
    runs: list[list[anydoc.Block]] = [[]]
    for block in parsed.blocks:
        if starts(block):
            runs.append([])
        runs[-1].append(block)
    return runs


def _sheets(parsed: anydoc.Document, writer: TextWriter, parts: Parts) -> list[Section]:
    """Each sheet is under a heading, unless it is the only one."""
    alone, *sheets = _split(parsed, lambda block: block.kind == "heading")
    entries = _SHEET_ENTRY.findall(parts.get("xl/workbook.xml", b""))
    shown = b"".join(entry for entry in entries if not _HIDDEN.search(entry))
    title = re.search(rb'\sname="([^"]*)"', shown)
    place = Place("sheet", html.unescape(title[1].decode())) if title else None
    return [Section(writer.text(alone), place)] + [
        Section(writer.text(blocks), Place("sheet", writer.inline(heading.content)))
        for heading, *blocks in sheets
    ]


def _chapters(parsed: anydoc.Document, writer: TextWriter) -> list[Section]:
    """Named by their headings: a count would take in the cover and the preface, and be wrong."""

    def starts_file(block: anydoc.Block) -> bool:
        return any(each.anchor and "#" not in each.anchor for each in block.content or ())

    title, *chapters = _split(parsed, starts_file)
    sections = [Section(writer.text(title))]
    for number, blocks in enumerate(chapters, 1):
        text = writer.text(blocks)
        heading = re.search(r"(?m)^#+ (.{1,40})", text[:500])
        sections.append(
            Section(text, Place("chapter", f'"{heading[1]}"' if heading else str(number)))
        )
    return sections


def _left_out(parts: Parts, name: str) -> list[Omission]:
    return [
        Omission(Phrase(key, {"path": name}), f"{what} left out.")
        for key, what, paths, sign in _PASSED_OVER
        if any(re.search(sign, parts[path]) for path in parts if re.match(paths, path))
    ]
