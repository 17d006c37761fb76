"""Small files of each format."""

import io
import json
import zipfile

from PIL import Image

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
SAVED_PAGE = (
    '<!doctype html><meta name="generator" content="x"><script>track()</script>\n'
    '<h1>系统状态</h1>\n<p class="lead">All is <i>well</i> today.</p>\n'
).encode()


def text_at(x, y, text):
    return f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET "


def pdf(*pages, annotations=(), trailer=""):
    """A page is its text, or its drawing commands if it ends with a space."""
    notes = " ".join(f"{3 + n} 0 R" for n in range(len(annotations)))
    first = 3 + len(annotations)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{notes}]>>>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        *(f"<</Type/Annot/Rect[0 0 50 20]{each}>>" for each in annotations),
    ]
    for page in pages:
        stream = page if page[-1:] in ("", " ") else text_at(20, 100, page)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Annots[{notes}]"
            "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{o}\nendobj\n" for n, o in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\nstartxref\n0\n%%EOF".encode()


def locked_pdf():
    key = "ab" * 32
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>/ID[<00><00>]"
    return pdf("hidden", trailer=lock)


def zipped(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def relations(kind, *targets):
    rows = (
        f'<Relationship Id="r{n}" Type="{RELATION}/{kind}" Target="{target}"/>'
        for n, target in enumerate(targets)
    )
    return (
        f'<Relationships xmlns="{OOXML}/package/2006/relationships">{"".join(rows)}</Relationships>'
    )


def package(main, parts):
    types = f'<Types xmlns="{OOXML}/package/2006/content-types"/>'
    return zipped(
        {"[Content_Types].xml": types, "_rels/.rels": relations("officeDocument", main), **parts}
    )


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, parts=None):
    body = body if body.startswith("<") else paragraph(body)
    space = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
    document = f"<w:document {space}><w:body>{body}</w:body></w:document>"
    return package("word/document.xml", {"word/document.xml": document, **(parts or {})})


def xlsx(sheets, hidden=()):
    """A cell that starts with "=" is a formula that was never calculated."""

    def cell(place, text):
        if text.startswith("="):
            return f'<c r="{place}"><f>{text[1:]}</f><v/></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>' if text else ""

    space = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    entries, parts = "", {}
    for n, (name, rows) in enumerate(sheets.items()):
        state = "hidden" if name in hidden else "visible"
        entries += f'<sheet name="{name}" sheetId="{n + 1}" state="{state}" r:id="r{n}"/>'
        data = "".join(
            f'<row r="{y}">{"".join(cell(chr(x) + str(y), t) for x, t in enumerate(row, 65))}</row>'
            for y, row in enumerate(rows, 1)
        )
        parts[f"xl/worksheets/{n}.xml"] = (
            f"<worksheet {space}><sheetData>{data}</sheetData></worksheet>"
        )
    parts["xl/_rels/workbook.xml.rels"] = relations("worksheet", *(p[3:] for p in parts))
    parts["xl/workbook.xml"] = f"<workbook {space}><sheets>{entries}</sheets></workbook>"
    return package("xl/workbook.xml", parts)


def pptx(*slides):
    space = (
        f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:r="{RELATION}" '
        f'xmlns:a="{OOXML}/drawingml/2006/main"'
    )
    parts = {
        f"ppt/slides/{n}.xml": f"<p:sld {space}><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r>"
        f"<a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
        for n, text in enumerate(slides)
    }
    entries = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    parts["ppt/_rels/presentation.xml.rels"] = relations("slide", *(p[4:] for p in parts))
    parts["ppt/presentation.xml"] = (
        f"<p:presentation {space}><p:sldIdLst>{entries}</p:sldIdLst></p:presentation>"
    )
    return package("ppt/presentation.xml", parts)


def epub(*chapters, parts=None):
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"{n}.xhtml": f"<html><body>{chapters[n]}</body></html>" for n in numbers},
            **(parts or {}),
        }
    )


def notebook(source, *outputs):
    cells = [
        {"cell_type": "markdown", "source": ["# 销售\n", "By month"]},
        {"cell_type": "code", "source": source, "outputs": outputs},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()


def picture(kind, orientation=1, mode="RGB", **options):
    """Stored 40 wide and 20 high, with its left half black."""
    image = Image.new("RGB", (40, 20), "white")
    image.paste("black", (0, 0, 20, 20))
    exif, output = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    image.convert(mode).save(output, kind, exif=exif, **options)
    return output.getvalue()
