"""The source of a reply's code blocks, numbered as the screen shows them."""

from chat.text.markdown_splitter import Splitter


def code_blocks(text: str) -> list[str]:
    """Each block less its fences and its list's indentation, with no newline at its end."""
    return [code for _, code in _blocks(text)]


def main_code(text: str) -> str:
    """The fenced blocks in the language of the longest: not how to install or run it."""
    fenced = [(label, code) for label, code in _blocks(text) if label is not None and code.strip()]
    language, _ = max(fenced, key=lambda block: len(block[1]), default=("", ""))
    return "\n\n".join(code for label, code in fenced if label == language)


def _blocks(text: str) -> list[tuple[str | None, str]]:
    """Each with its fence's label, or None if it is indented."""
    splitter, blanks = Splitter(), 0
    blocks: list[tuple[str | None, list[str]]] = []
    source = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
    for line in map(splitter.read, source.split("\n")):
        if line.kind == "fence" or (line.kind == "indented" and not line.continues):
            blocks.append((line.text.lower() if line.kind == "fence" else None, []))
            blanks = 0
        if line.kind in ("code", "indented"):
            blocks[-1][1].extend([""] * blanks + [line.text])
        blanks = blanks + 1 if line.kind == "blank" else 0
    return [(label, "\n".join(lines)) for label, lines in blocks]
