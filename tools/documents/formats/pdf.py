"""PDFs: each page's text with its tables, form values and comments, and which pages are scans."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from statistics import mode
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
import pypdfium2.raw as raw  # type: ignore[import-untyped]

from tools.documents.document import (
    Document,
    Omission,
    Picture,
    Place,
    Section,
    left_out_pictures,
    locked,
)
from tools.documents.formats.tables import Box, Column, with_tables
from tools.files.text_files import Unreadable
from tools.results import Phrase

MAX_PAGES = 10_000
MAX_PAGE_PICTURES = 4
_PICTURE_PIXELS = 1600  # along the longer side
_STAMP_CHARACTERS = 100  # a scan may carry a page number or the scanner's name as text
_HYPHEN = "\ufffe"  # PDFium's mark for a hyphen that ends a line
_WORD = re.compile(rf"[^\s{_HYPHEN}]+{_HYPHEN}?")
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32)]) | {ord(_HYPHEN): "-\n"}
_CHOICES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def read(data: bytes, name: str, with_pictures: bool) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise locked(name) from None
        raise
    with pdf:
        if len(pdf) > MAX_PAGES:
            cause = f"{name} has over {MAX_PAGES} pages."
            raise Unreadable("documents.many_pages", cause, path=name, limit=MAX_PAGES)
        pdf.init_forms()
        return _read_pages(pdf, name, MAX_PAGE_PICTURES if with_pictures else 0)


def _read_pages(pdf: Any, name: str, max_pictures: int) -> Document:
    sections, scans, broken, figures = [], [], [], 0
    pictures: list[Picture] = []
    columns: list[Column] = []
    for number in range(1, len(pdf) + 1):
        try:
            page = pdf[number - 1]
            (text, columns), shares = _text(page, columns), list(_picture_shares(page))
        except pdfium.PdfiumError:
            broken.append(number)
            continue
        place = Place("page", str(number))
        is_drawn = not text and raw.FPDFPage_CountObjects(page) > 0 and not _is_blank(page)
        if is_drawn or (len(text) < _STAMP_CHARACTERS and sum(shares) > 0.5):
            scans.append(number)
            if len(pictures) < max_pictures:
                pictures.append(Picture(_render(page), place))
        else:  # not icons, nor the scan behind text that was recognised from it
            figures += sum(0.02 < share < 0.9 for share in shares)
        if text := "\n".join([text, *_annotations(pdf, page)]).strip():
            sections.append(Section(text, place))
        page.close()
    if len(broken) == len(pdf):
        raise ValueError("no page can be read")
    if scans and not sections and not pictures:
        raise Unreadable("documents.only_scans", f"{name} is a scan, with no text.", path=name)
    left_out = left_out_pictures(name, figures)
    for key, pages, note in [
        ("documents.scans_shown", scans[: len(pictures)], "Scanned pages attached as pictures"),
        ("documents.scans", scans[len(pictures) :], "Scanned pages left out"),
        ("documents.broken_pages", broken, "Damaged pages left out"),
    ]:
        if listed := _ranges(pages):
            values = Phrase(key, {"path": name, "pages": listed, "limit": MAX_PAGE_PICTURES})
            left_out.append(Omission(values, f"{note}: {listed}."))
    if pdf.count_attachments() or pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        phrase = Phrase("documents.embedded", {"path": name})
        left_out.append(Omission(phrase, "Embedded files or forms left out."))
    return Document(tuple(sections), tuple(left_out), True, pictures=tuple(pictures))


def _text(page: Any, columns: list[Column]) -> tuple[str, list[Column]]:
    """A table's `columns` are handed from page to page."""
    characters = page.get_textpage()
    count = characters.count_chars()
    turns = _quarter_turns(characters, count)
    if (shown := page.get_rotation()) != (upright := -turns % 4 * 90):
        page.set_rotation(upright)  # or PDFium would order the words as they lie
        characters = page.get_textpage()
        page.set_rotation(shown)
        count = characters.count_chars()
    text = characters.get_text_range()
    if len(text) != count:  # offsets must be those of the boxes
        codes = (raw.FPDFText_GetUnicode(characters, index) for index in range(count))
        text = "".join(_HYPHEN if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)
    text, columns = with_tables(text, _words(characters, text, turns), columns)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text.translate(_CONTROLS))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip(), columns


def _quarter_turns(characters: Any, count: int) -> int:
    """How far most of the text is turned clockwise, as a wide table often is."""
    sample = range(0, count, count // 20 + 1)
    drawn = (index for index in sample if not raw.FPDFText_IsGenerated(characters, index))
    angles: list[float] = [raw.FPDFText_GetCharAngle(characters, index) for index in drawn]
    return mode([round(angle / (math.pi / 2)) % 4 for angle in angles] or [0])


def _words(characters: Any, text: str, turns: int) -> Iterator[Box]:
    first, last, handle = raw.FS_RECTF(), raw.FS_RECTF(), characters.raw
    for word in _WORD.finditer(text):
        start, end = word.span()
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        left, right = min(first.left, last.left), max(first.right, last.right)
        top, bottom = -max(first.top, last.top), -min(first.bottom, last.bottom)
        for _ in range(turns):
            left, right, top, bottom = top, bottom, -right, -left
        yield Box(start, end, left, right, top, bottom)


def _picture_shares(page: Any) -> Iterator[float]:
    """How much of the page each picture covers."""
    width, height = page.get_size()
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in range(raw.FPDFPage_CountObjects(page)):
        item = raw.FPDFPage_GetObject(page.raw, index)
        if _holds_picture(item) and raw.FPDFPageObj_GetBounds(item, left, bottom, right, top):
            yield (right.value - left.value) * (top.value - bottom.value) / (width * height)


def _holds_picture(item: Any) -> bool:
    if (kind := raw.FPDFPageObj_GetType(item)) != raw.FPDF_PAGEOBJ_FORM:
        return bool(kind == raw.FPDF_PAGEOBJ_IMAGE)
    inside = range(raw.FPDFFormObj_CountObjects(item))
    return any(_holds_picture(raw.FPDFFormObj_GetObject(item, index)) for index in inside)


def _is_blank(page: Any) -> bool:
    """A blank page often has an object or two; letters drawn as outlines are very many."""
    kinds = {item.type for item in page.get_objects(max_depth=1)}
    is_simple = kinds <= {raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_TEXT}
    return is_simple and bool(raw.FPDFPage_CountObjects(page) < 5)


def _render(page: Any) -> bytes:
    from tools.documents.formats.picture import encode

    bitmap = page.render(scale=_PICTURE_PIXELS / max(page.get_size()))
    return encode(bitmap.to_pil(), is_photo=True)


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """What was typed into a form or onto the page, which is no part of its text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            yield from _field(pdf.formenv, note)
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and (
            comment := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        ):
            yield f"[comment] {comment}"
        raw.FPDFPage_CloseAnnot(note)


def _field(form: Any, widget: Any) -> Iterator[str]:
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if raw.FPDFAnnot_GetFormFieldType(form, widget) in _CHOICES:
        choice = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)
        value = f"checked ({choice})" if raw.FPDFAnnot_IsChecked(form, widget) else ""
    if value:
        label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
        yield f"[filled] {label or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)}: {value}"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, raw.FPDF_WIDESTRING), size)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())


def _ranges(pages: list[int]) -> str:
    """As in "2, 5-7"."""
    groups = groupby(enumerate(pages), lambda pair: pair[1] - pair[0])
    runs = [[page for _, page in group] for _, group in groups]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:20]]
    return ", ".join(shown + ["…"] * (len(runs) > 20))
