"""anydoc's blocks as Markdown, without the styles, padding and escapes that only cost tokens."""

from collections.abc import Iterable

import anydoc

from tools.documents.formats.tables import table_row

_ROMAN = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]


class TextWriter:
    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}
        self.pictures = 0  # how many it has passed over

    def text(self, blocks: Iterable[anydoc.Block], between: str = "\n\n") -> str:
        return between.join(filter(str.strip, map(self._block, blocks)))

    def inline(self, content: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, content or ())).strip()

    def _block(self, block: anydoc.Block) -> str:
        if table := block.table:
            rows = ([self._cell(slot.cell) for slot in row] for row in table.grid)
            return "\n".join(table_row(cells) for cells in rows if any(cells))
        if items := block.list:
            return "\n".join(
                f"{item.marker_label or _marker(items.marker, number)} "
                + self.text(item.blocks, "\n").replace("\n", "\n  ")
                for number, item in enumerate(items.items, items.start)
            )
        match block.kind:
            case "heading":
                return f"{'#' * (block.level or 1)} {self.inline(block.content)}"
            case "block_quote":
                return "> " + self.text(block.blocks or (), "\n").replace("\n", "\n> ")
            case "code_block":
                return f"```{block.lang or ''}\n{block.text}\n```"
            case "math":
                return f"$${block.text}$$"
        return self.inline(block.content)

    def _cell(self, cell: anydoc.Cell | None) -> str:
        return self.text(cell.blocks, " ") if cell else ""

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "link":
                text, target = self.inline(inline.content), inline.target
                address = target.value if target and target.kind == "external" else text
                return text if address == text else f"[{text}]({address})"
            case "image":
                self.pictures += 1
                return f"[picture: {' '.join(inline.alt.split())}]" if inline.alt else ""
            case "note_ref":  # in place, so that a passage keeps its footnotes
                note = self._notes.pop(inline.note_id or "", None)
                return f" [note: {self.text(note.blocks, ' ')}]" if note else ""
            case "line_break":
                return "\n"
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case "math":
                return f"${inline.text}$"
        text = inline.text or ""
        return f"~~{text}~~" if inline.style and inline.style.strike else text


def _marker(kind: str, number: int) -> str:
    """As printed, since a contract refers to "clause b"."""
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif kind.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + _ROMAN[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."
