"""The source of a reply's code blocks, numbered as the screen shows them."""

from chat.text.markdown_splitter import Splitter


def code_blocks(text: str) -> list[str]:
    """Each block less its fences and its list's indentation, with no newline at its end."""
    splitter, blanks = Splitter(), 0
    blocks: list[list[str]] = []
    source = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
    for line in map(splitter.read, source.split("\n")):
        if line.kind == "fence" or (line.kind == "indented" and not line.continues):
            blocks.append([])
            blanks = 0
        if line.kind in ("code", "indented"):
            blocks[-1] += [""] * blanks + [line.text]
        blanks = blanks + 1 if line.kind == "blank" else 0
    return ["\n".join(lines) for lines in blocks]
