"""Tells which encoding text is in, or that this cannot be told.

chardet ranks the encodings. On a few words it is often wrong, so there a reading made of everyday
Chinese characters comes first, and a close call is no answer.
"""

import re

_GB, _BIG5, _WESTERN = "gb18030", "cp950", "cp1252"
_ASCII = bytes(range(128))
# Each standard has its punctuation and its few thousand everyday characters in their own blocks.
_EVERYDAY = {
    "gb2312": re.compile(rb"(?:[\0-\x7f]|[\xa1\xa3\xb0-\xd7].)*+"),
    _BIG5: re.compile(rb"(?:[\0-\x7f]|[\xa1\xa2\xa4-\xc5].|\xc6[@-~])*+"),
}
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|(?<!\w)[\xa4-\xc6][@-~](?!\w)")  # or one Big5 character
_ALPHABETS = [f"cp{page}" for page in range(1250, 1259)]
_PLENTY = 40  # bytes beyond ASCII, from which the detector is reliable


class NotText(Exception):
    pass


class UnknownEncoding(Exception):
    def __init__(self, *candidates: str) -> None:
        self.candidates = candidates


def encoding_of(data: bytes) -> str:
    if b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        best = next(iter(_scores(data)), "")
        if not best.startswith("utf"):
            raise NotText
        return best
    text = data.decode(errors="ignore")
    stray = len(data) - len(text.encode())
    # A log may have a few stray bytes among its valid characters.
    if not stray or 5 * stray <= len(text) - len(text.encode("ascii", "ignore")):
        return _GB if _is_utf8_by_chance(data, text) else "utf-8"
    # ASCII lines would drown the one Chinese comment in a program; colours look binary.
    telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
    return _legacy_encoding(telling.replace(b"\x1b", b""))


def _legacy_encoding(data: bytes) -> str:
    scores = _scores(data)
    best, top = next(iter(scores.items()), (_WESTERN, 0))
    evidence = len(data.translate(None, _ASCII))
    if evidence >= _PLENTY and top >= 0.2:
        return best
    fit = {_GB: scores.get(_GB, 0), _BIG5: scores.get("big5hkscs", 0)}
    is_chinese = best in (_GB, "big5hkscs")
    if chinese := sorted(_everyday_encodings(data), key=fit.__getitem__, reverse=True):
        first, *rivals = chinese
        if not is_chinese and evidence > 4 and top > max(2 * fit[first], 0.01):
            raise UnknownEncoding(best, first)
        if rivals and fit[first] <= max(6 * fit[rivals[0]], 0.02):
            raise UnknownEncoding(*chinese)
        return first
    if is_chinese and top > 0.05:
        return best
    same = data.decode(best, "replace") == data.decode(_WESTERN, "replace")
    if (same or 1.5 * scores.get(_WESTERN, 0) > top) and not _NOT_WESTERN.search(data):
        return _WESTERN
    raise UnknownEncoding(*list(scores)[:2])


def _scores(data: bytes) -> dict[str, float]:
    """The detector's confidence in each encoding, best first."""
    import chardet  # takes 40 ms, which UTF-8 does not pay

    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        compat_names=False,
        no_match_encoding=None,
    )
    if not guesses[0]["encoding"] and guesses[0]["confidence"]:
        raise NotText
    return {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}


def _everyday_encodings(data: bytes) -> list[str]:
    if not re.search(rb"[\x80-\xff].?[\x80-\xff]", data):
        return []  # "25°C" is valid Big5
    found = [e for e, block in ((_GB, "gb2312"), (_BIG5, _BIG5)) if _is_everyday(data, e, block)]
    # Traditional characters in GB18030, unless every byte could be a Cyrillic letter.
    if not found and re.search(rb"[\x81-\xbf]|[\xc0-\xfe][@-~]", data):
        return [_GB] if _is_everyday(data, _GB, _BIG5) else []
    return found


def _is_everyday(data: bytes, encoding: str, standard: str) -> bool:
    try:
        return bool(_EVERYDAY[standard].fullmatch(data.decode(encoding).encode(standard)))
    except UnicodeError:
        return False


def _is_utf8_by_chance(data: bytes, text: str) -> bool:
    """系统 in GB18030 is also valid UTF-8, for "ϵͳ": letters that no one alphabet has."""
    if not 1 < len(data) - len(text) <= 8 or not _is_everyday(data, _GB, "gb2312"):
        return False
    return all(
        len(word) > 1 and all(b"?" in word.encode(page, "replace") for page in _ALPHABETS)
        for word in re.findall(r"[^\0-\x7f]+", text)
    )
