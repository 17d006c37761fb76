"""Cuts text to a number of UTF-8 bytes, and words sizes, addresses and errors."""

import re
import unicodedata

CUT_NOTE = "[Cut to fit. For the rest, call the tool again and ask for less.]"


def utf8_size(text: str) -> int:
    return len(text.encode(errors="replace"))


def encodable(text: str) -> str:
    """Without lone surrogates, which JSON and a file name that is not UTF-8 can bring."""
    return text.encode(errors="replace").decode()


def head(text: str, limit: int) -> str:
    limit = max(limit, 0)
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    if limit <= 0:
        return ""
    return text[-limit:].encode(errors="replace")[-limit:].decode(errors="ignore")


def whole_lines(text: str, limit: int) -> str:
    """The start of `text`, up to a line's end unless that wastes most of the room."""
    kept = head(text, limit)
    if len(kept) < len(text) and (end := kept.rfind("\n")) > len(kept) // 4:
        return kept[: end + 1]
    return kept


def cut_middle(text: str, limit: int, note: str) -> str:
    """`text` with `note` in place of its middle. The end gets more room: the verdict is there."""
    if utf8_size(text) <= limit:
        return text
    room = limit - utf8_size(note) - 2
    start = whole_lines(text, room // 3).removesuffix("\n")
    end = tail(text, room - utf8_size(start))
    if -1 < (line_end := end.find("\n")) < len(end) // 2:
        end = end[line_end + 1 :]
    return f"{start}\n{note}\n{end}"


def brief(text: str, length: int = 60) -> str:
    """`text` as a few words for a summary."""
    line = " ".join(text[: 10 * length].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def readable_url(url: str) -> str:
    """With the words of other scripts decoded. What could hide or reorder text stays encoded."""

    def decode(run: re.Match[str]) -> str:
        text = bytes.fromhex(run[0].replace("%", "")).decode(errors="replace")
        return text if all(map(_is_plain, text)) else run[0]

    return re.sub(r"(?i)(?:%[89a-f][0-9a-f])+", decode, url)


def _is_plain(character: str) -> bool:
    return (
        unicodedata.category(character)[0] in "LNP"
        and unicodedata.bidirectional(character) not in ("R", "AL", "AN")
        and character not in "\u115f\u1160\u3164\uffa0"  # letters that are drawn blank
    )


def cause_of(error: Exception) -> str:
    """Without its own words, which may quote anything."""
    return getattr(error, "strerror", None) or type(error).__name__


def format_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.1f} {unit}" if size < 10 and unit != "B" else f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
