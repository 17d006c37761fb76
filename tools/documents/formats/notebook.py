"""Jupyter notebooks: each cell's source, and the text of its output."""

import json
import re
from dataclasses import replace
from typing import Any

from tools.documents.document import Document, Omission, Place, Section, left_out_pictures
from tools.files.text_files import decode_document
from tools.results import Phrase
from tools.util.text import encodable

MAX_OUTPUT_CHARACTERS = 4000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_INLINE_PICTURE = re.compile(r"data:image/[\w+.-]+;base64,[A-Za-z0-9+/=]+")


def read(data: bytes, name: str) -> Document:
    text, encoding = decode_document(data, name)
    source = Document((Section(text),), guessed_encoding=encoding)
    try:
        sections, left_out = _cells(json.loads(text)["cells"], name)
    except (ValueError, LookupError, TypeError, AttributeError):
        return source  # perhaps with a merge conflict, which the model can help to mend
    return replace(source, sections=tuple(sections), left_out=tuple(left_out), is_converted=True)


def _cells(cells: list[dict[str, Any]], name: str) -> tuple[list[Section], list[Omission]]:
    sections, pictures, cut = [], 0, 0
    for number, cell in enumerate(cells, 1):
        text = _joined(cell["source"])
        if cell["cell_type"] != "code":
            text, inline = _INLINE_PICTURE.subn("", text)
            pictures += inline + len(cell.get("attachments") or ())
        elif text:
            text = f"```\n{text}\n```"
        outputs = cell.get("outputs", ())
        pictures += sum(map(_is_picture, outputs))
        if output := "\n".join(filter(None, map(_output_text, outputs))):
            if len(output) > MAX_OUTPUT_CHARACTERS:
                half, cut = MAX_OUTPUT_CHARACTERS // 2, cut + 1
                output = f"{output[:half]}\n[…]\n{output[-half:]}"
            text += f"\nOutput:\n{output}"
        if text:
            sections.append(Section(encodable(text), Place("cell", str(number))))
    left_out = left_out_pictures(name, pictures)
    if cut:
        phrase = Phrase("documents.outputs_cut", {"path": name, "count": cut})
        left_out.append(Omission(phrase, "Long outputs are cut at […]."))
    return sections, left_out


def _is_picture(output: dict[str, Any]) -> bool:
    kinds = output.get("data", ())
    return any(kind.startswith("image/") or "plotly" in kind or "vega" in kind for kind in kinds)


def _output_text(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        text = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
    elif _is_picture(output):
        text = "[picture]"
    else:
        data = output.get("data", {})
        text = _joined(
            output.get("text") or data.get("text/markdown") or data.get("text/plain", "")
        )
        if "text/html" in data and (not text or text.startswith("<")):  # only an object's name
            from tools.documents.formats import html

            text = html.read(_joined(data["text/html"]).encode(), "").sections[0].text
    # A progress bar redraws its line many times.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _COLOUR.sub("", "\n".join(lines))


def _joined(text: str | list[str]) -> str:
    return "".join(text).rstrip()
