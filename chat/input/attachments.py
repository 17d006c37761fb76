"""Files that a message names with `@`, or that are dragged into the terminal."""

import os
import re
import shlex
import stat
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from chat.text.catalogue import Problem, tr
from prompts.verbatim import without_code
from sessions.messages import Attachment
from tools.documents.document import Document
from tools.files.text_files import Unreadable, read_bytes
from tools.util.patterns import lazy_compile
from tools.util.threads import run_in_thread

CanSee = Callable[[], Awaitable[bool]]  # whether the model has vision

_WINDOWS = os.name == "nt"
_LONGEST_PATH = 1024
_LONGEST_DROP = 100_000
_MOST_ENDINGS = 32  # tried for one `@`; each costs a look at the disk

_AT = lazy_compile(r"(?<![A-Za-z0-9_@\\/])[@＠]")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "「": "」"}
_UNQUOTED = lazy_compile(r"\S+" if _WINDOWS else r"(?:\\ |\S|(?<=\d)\u202f)+")
# Where a name can end with no space after it: at punctuation that does not go on into a longer
# name, or where Chinese follows anything but Chinese.
_ENDING = lazy_compile(r"[^\w./\\-]|\.(?![A-Za-z0-9_/\\])|-(?!\w)|(?<=[A-Za-z0-9])[^\x00-\u052f]")
_LINE_RANGE = lazy_compile(r"(?:[:：]L?|#L)([0-9]{1,9})[-–~～]L?([0-9]{0,9})(?![A-Za-z0-9])")
_LIKE_A_PATH = lazy_compile(r"[^.]*[/\\].*\w|.*\.[A-Za-z][A-Za-z0-9]{0,7}")
_MAX_TYPED_DROPS = 100
_MAX_MISSING = 20  # each costs a listing of a folder
_DROP_START = lazy_compile(r"""(?:& )?['"]?(?:/|\\\\|[A-Za-z]:[\\/]|file:/)""")
_TYPED_DROP = lazy_compile(
    r"""(?<![A-Za-z0-9_@＠\\/.~:'"-])(?:(?P<plain>(?:file:)?/(?:\\.|[^\s\\]|\u202f){1,1024})"""
    r"""|'/(?:[^'\n]|'\\''){1,1024}'|"[A-Za-z]:\\[^"\n]{1,1024}")"""
)
_DOCUMENT_SUFFIX = lazy_compile(r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|epub|png|jpe?g|webp|heic|gif)")


class Mention(NamedTuple):
    start: int  # of the `@`
    end: int
    name: str  # as written, without quotes
    path: Path
    lines: tuple[int, int | None] | None = None  # the first and the last, as in `@notes.md:10-40`
    is_guess: bool = False  # a path with no `@`, which looks dropped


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


def find_dropped(text: str) -> list[Mention]:
    """Drops that a terminal sent as keys, and not as a paste.

    People also type paths that they do not want attached. So a path counts only if it is escaped
    or quoted as terminals do it, or is a document or a picture that ends the message.
    """
    found = []
    end = len(text.rstrip())
    for match in islice(_TYPED_DROP.finditer(without_code(text)), _MAX_TYPED_DROPS):
        for path in _dropped_files(_shell_words(match[0])):
            is_escaped = re.search(r"\\|^file:" if match["plain"] else " ", match[0])
            if is_escaped or (match.end() == end and _DOCUMENT_SUFFIX.fullmatch(path.suffix)):
                found.append(Mention(match.start(), match.end(), str(path), path, is_guess=True))
    return found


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


async def load(source: Path | bytes, name: str, can_see: CanSee, *, raw: bool = False) -> Document:
    """Scanned pages come as pictures only for a model with vision."""
    from tools.documents.reader import format_of, read_document  # few messages have a file

    def read() -> tuple[bytes, str]:
        if isinstance(source, Path) and _mode(source) == stat.S_IFDIR:
            raise Problem("attachments.folder", path=name)
        data = read_bytes(source, name) if isinstance(source, Path) else source
        return data, format_of(data, name)

    try:
        data, kind = await run_in_thread(read)
        pictures = kind != "pdf" or await can_see()
        return await run_in_thread(lambda: read_document(data, name, raw=raw, pictures=pictures))
    except Unreadable as error:
        raise Problem(error.key, **error.values) from None


def to_attachments(document: Document, name: str) -> list[Attachment]:
    """The text, which a picture has only if something was left out; then the pictures."""
    has_text = document.text or not document.pictures
    return [Attachment(name, "text", document.text)] * bool(has_text) + [
        Attachment(
            f"{name} ({tr(place.phrase)})" if place else name, "image", b64encode(data).decode()
        )
        for data, place in document.pictures
    ]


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
    path = _with_narrow_space(_expand(name, folder))
    mode = _mode(path)
    # A bare `@docs` or `@tests` is more often a handle or a decorator than the folder of that name.
    is_handle = mode == stat.S_IFDIR and "/" not in name and "\\" not in name
    return path if mode and not is_handle else None


def _with_narrow_space(path: Path) -> Path:
    """macOS puts one before the "AM" in a screenshot's name, and terminals may make it plain."""
    if " " not in path.name or _mode(path):
        return path
    narrow = path.with_name(re.sub(r"(?i)(?<=\d) (?=[ap]\.? ?m)", "\u202f", path.name))
    return narrow if _mode(narrow) else path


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
    paths = list(map(_with_narrow_space, paths))
    return paths if all(p.is_absolute() and _mode(p) == stat.S_IFREG for p in paths) else []


def _from_url(url: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(re.sub(r"^file:(?://(?:localhost)?(?=/))?", "", url)))
