"""Files that a message names with `@`, or that are dragged into the terminal."""

import base64
import os
import re
import shlex
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from chat.text.catalogue import Problem
from prompts.verbatim import without_code
from sessions.messages import Attachment
from tools.files.text_files import Unreadable, parse_document, read_bytes
from tools.results import Phrase

_WINDOWS = os.name == "nt"
_LONGEST_PATH = 1024
_LONGEST_DROP = 100_000
_MOST_ENDINGS = 32  # tried for one `@`; each costs a look at the disk

_AT = re.compile(r"(?<![A-Za-z0-9_@\\/])[@＠]")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "「": "」"}
_UNQUOTED = re.compile(r"\S+" if _WINDOWS else r"(?:\\ |\S)+")
# Where a name can end with no space after it: at punctuation that does not go on into a longer
# name, or where Chinese follows anything but Chinese.
_ENDING = re.compile(r"[^\w./\\-]|\.(?![A-Za-z0-9_/\\])|-(?!\w)|(?<=[A-Za-z0-9])[^\x00-\u052f]")
_LINE_RANGE = re.compile(r"(?:[:：]L?|#L)([0-9]{1,9})[-–~～]L?([0-9]{0,9})(?![A-Za-z0-9])")
_LIKE_A_PATH = re.compile(r"[^.]*[/\\].*\w|.*\.[A-Za-z][A-Za-z0-9]{0,7}")
_MAX_MISSING = 20  # each costs a listing of a folder
_DROP_START = re.compile(r"""(?:& )?['"]?(?:/|\\\\|[A-Za-z]:[\\/]|file:/)""")

_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|RIFF.{4}WEBP", re.DOTALL)
_OTHER_IMAGE = re.compile(
    rb"(?P<GIF>GIF8[79]a)|(?P<BMP>BM.{4}\0{4})|(?P<TIFF>II\*\0|MM\0\*)"
    rb"|\0.{3}ftyp(?:(?P<HEIC>hei[cx]|mif1)|(?P<AVIF>avif))",
    re.DOTALL,
)
_OFFICE_SUFFIXES = (".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp")
_OFFICE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, slots=True)
class Mention:
    start: int  # of the `@`
    end: int
    name: str  # as written, without quotes
    path: Path
    lines: tuple[int, int | None] | None = None  # the first and the last, as in `@notes.md:10-40`


def find(text: str, folder: Path) -> tuple[list[Mention], list[str]]:
    """Each `@` outside code that names a file or a folder; and the paths that name nothing."""
    if "@" not in text and "＠" not in text:
        return [], []
    mentions: list[Mention] = []
    missing: dict[str, None] = {}
    for at in _AT.finditer(without_code(text)):
        if mentions and at.start() < mentions[-1].end:
            continue
        readings = list(_readings(text[at.end() : at.end() + _LONGEST_PATH]))
        for name, length in readings:
            if path := _named_by(name, folder):
                end, lines = at.end() + length, None
                if span := _LINE_RANGE.match(text, end):
                    end, lines = span.end(), (int(span[1]), int(span[2]) if span[2] else None)
                mentions.append(Mention(at.start(), end, name, path, lines))
                break
        else:
            paths = [name for name, _ in readings if _LIKE_A_PATH.fullmatch(name)]
            missing |= dict.fromkeys(paths[-1:])
    return mentions, list(missing)[:_MAX_MISSING]


def similar_file(name: str, folder: Path) -> str | None:
    """The existing file that a mistyped `name` was most likely meant to be."""
    parent, wanted = os.path.split(name)
    try:
        files = {path.name.lower(): path for path in _expand(name, folder).parent.iterdir()}
    except (OSError, ValueError):
        return None
    close = (files[each] for each in get_close_matches(wanted.lower(), files, cutoff=0.8))
    return next((Path(parent, path.name).as_posix() for path in close if path.is_file()), None)


def mention(path: Path) -> str:
    name = str(path)
    if re.fullmatch(r"[\w./\\:~-]+", name):
        return f"@{name}"
    opener = next((mark for mark, closer in _QUOTES.items() if closer not in name), '"')
    return f"@{opener}{name}{_QUOTES[opener]}"


def dragged(paste: str) -> list[Path]:
    """The files of a paste that holds nothing but their absolute paths."""
    paste = paste.strip()
    if len(paste) > _LONGEST_DROP or not _DROP_START.match(paste):
        return []
    paths: list[Path] = []
    for line in filter(str.strip, re.split(r"[\r\n]", paste)):
        line = line.strip().removeprefix("& ")  # as PowerShell would run it
        if not (files := _dropped_files([line]) or _dropped_files(_shell_words(line))):
            return []
        paths += files
    return paths


def load(path: Path, name: str) -> tuple[Attachment, Phrase | None]:
    """The file, called `name`, and a warning if its encoding was a guess."""
    if _mode(path) == stat.S_IFDIR:
        raise Problem("attachments.folder", path=name)
    try:
        data = read_bytes(path, name)
        if _IMAGE.match(data):
            return Attachment(name, "image", base64.b64encode(data).decode()), None
        if other := _OTHER_IMAGE.match(data):
            raise Problem("attachments.image_format", path=name, format=other.lastgroup)
        if path.suffix.lower() in _OFFICE_SUFFIXES and data.startswith(_OFFICE_STARTS):
            raise Problem("attachments.office", path=name)
        document = parse_document(data, name)
        return Attachment(name, "text", document.text), document.warning(name)
    except Unreadable as error:
        raise Problem(error.key, **error.values) from None


def cut_to_lines(file: Attachment, first: int, last: int | None) -> Attachment:
    lines = file.data.removesuffix("\n").split("\n") if file.kind == "text" else []
    last = len(lines) if last is None else min(last, len(lines))
    if not 1 <= first <= last:
        raise Problem("attachments.no_such_lines", path=file.name, count=len(lines))
    return Attachment(f"{file.name}:{first}-{last}", "text", "\n".join(lines[first - 1 : last]))


def _readings(text: str) -> Iterator[tuple[str, int]]:
    """The names that the text after an `@` can be, longest first, and the length each takes."""
    if closer := _QUOTES.get(text[:1]):
        name, closed, _ = text[1:].partition(closer)
        if closed:
            yield name, len(name) + 2
    elif run := _UNQUOTED.match(text):
        next_at = _AT.search(run[0])  # or a list of handles would be tried in every combination
        end = next_at.start() if next_at else run.end()
        endings = islice(_ENDING.finditer(run[0], 0, end), _MOST_ENDINGS)
        for length in (end, *reversed([ending.start() for ending in endings])):
            yield text[:length].replace("\\ ", " "), length


def _named_by(name: str, folder: Path) -> Path | None:
    if not name.strip("./\\~"):
        return None
    path = _expand(name, folder)
    mode = _mode(path)
    # A bare `@docs` or `@tests` is more often a handle or a decorator than the folder of that name.
    is_handle = mode == stat.S_IFDIR and "/" not in name and "\\" not in name
    return path if mode and not is_handle else None


def _expand(name: str, folder: Path) -> Path:
    return Path.home() / name[2:] if name.startswith(("~/", "~\\")) else folder / name


def _mode(path: Path) -> int:
    """The kind of file, or 0 if there is none. `Path.exists` raises on a name that is too long."""
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except (OSError, ValueError):
        return 0


def _shell_words(line: str) -> list[str]:
    try:
        words = shlex.split(line, posix=not _WINDOWS)
    except ValueError:
        return []
    return [word.strip("\"'") for word in words] if _WINDOWS else words


def _dropped_files(words: list[str]) -> list[Path]:
    paths = [_from_url(word) if word.startswith("file:/") else Path(word) for word in words]
    return paths if all(p.is_absolute() and _mode(p) == stat.S_IFREG for p in paths) else []


def _from_url(url: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(re.sub(r"^file:(?://(?:localhost)?(?=/))?", "", url)))
