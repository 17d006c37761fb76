"""Named system prompts: the files in the user's folder, over a few built-in ones."""

import re
from pathlib import Path

_BUILT_IN = Path(__file__).with_name("builtin_personas")
_SUFFIXES = (".md", ".txt")


def names(folder: Path) -> list[str]:
    return [path.stem for _, path in sorted(_files(folder).items())]


def find(name: str, folder: Path) -> Path | None:
    """The name is looked up among the files, never joined to a path."""
    files = _files(folder)
    wanted = name.strip().casefold()
    by_file_name = (path for path in files.values() if path.name.casefold() == wanted)
    return files.get(wanted) or next(by_file_name, None)


def _files(folder: Path) -> dict[str, Path]:
    # Later ones win: the user's over ours, and .md over .txt.
    return {
        path.stem.casefold(): path
        for place in (_BUILT_IN, folder)
        for path in sorted(place.glob("[!.]*"), key=lambda path: path.name.casefold(), reverse=True)
        if path.suffix.lower() in _SUFFIXES and path.is_file()
    }


def parse(text: str) -> tuple[str, bool]:
    """The prompt, and whether it is offered tools: not if its first line is `tools: off`."""
    prompt, found = re.subn(r"(?i)\A\s*tools\s*[:：=]\s*(?:off|false|no)[ \t]*(?:\n|\Z)", "", text)
    return prompt.strip(), not found
