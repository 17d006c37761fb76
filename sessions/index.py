"""The search index: it says which runs of messages may hold a text, of any length, in any script.

Consecutive messages form a passage of about 8 KB, and each passage has a Bloom filter of the
character sequences in it. A sheet holds the filters of 64 passages side by side, so that one
8-byte read tests one bit of them all. Messages that are streaming, or newer than the last passage,
are not indexed and are always read.

FTS5 does not fit: its trigrams cannot find a two-character word, and it keeps deleted text until
the whole index is rebuilt.
"""

import struct
from collections.abc import Iterable, Iterator

from sessions.database import Database

# All that a search looks through in a message.
TEXT = "content || char(10) || thinking || char(10) || coalesce(typed, '')"

# Everything from here to `_bits` is part of the store's format.
_PASSAGE_BYTES = 8192
_FILTER_BITS = 65536
_WIDTH = 8  # bytes across a sheet
_PER_SHEET = _WIDTH * 8
_SALT = 1 << 40  # lifts small numbers above the primes, so that their remainders differ


def _bits(text: str) -> list[set[int]]:
    """The filter bits for the runs of 8, 4, 3, 2 and 1 characters in case-folded text.

    Each run is read as a number and sets one bit per prime. Short runs set more, since a short
    query has few runs to go by. Only ASCII needs long runs: two Chinese characters are rare enough.
    """
    narrow = text.encode("ascii", "replace")
    triples = {run & 0xFFFFFF for run in _windows(narrow + b"\0", "I", 1)}
    kinds = (
        (_windows(narrow, "Q", 1), (65521,)),
        (_windows(narrow, "I", 1), (65519, 65497)),
        (triples, (65479, 65449, 65447, 65437)),
        (_windows(text.encode("utf-16-le"), "I", 2), (65423, 65419, 65413, 65407, 65393)),
        (set(map(ord, set(text))), (65381, 65371, 65357, 65353, 65327)),
    )
    return [{(run + _SALT) % prime for prime in primes for run in runs} for runs, primes in kinds]


def _windows(data: bytes, code: str, step: int) -> set[int]:
    """Every stretch of `data` as wide as the struct type `code`, as a number."""
    size = struct.calcsize(f"<{code}")
    found: set[int] = set()
    for start in range(0, min(size, len(data)), step):
        found.update(struct.unpack_from(f"<{(len(data) - start) // size}{code}", data, start))
    return found


_SATURATED = 100_000  # characters; so many would set nearly every bit, so they are not counted
_PROBES_PER_KIND = 10


def refresh(database: Database, changed: Iterable[int]) -> None:
    """Follows the messages `changed`, which were added, rewritten or deleted."""
    done = 0
    for message in sorted(changed):
        if message <= done:
            continue
        passage = database.run(
            "SELECT number, first, last FROM passages WHERE last >= ? ORDER BY last LIMIT 1",
            message,
        ).fetchone()
        if passage is None:
            _add_passages(database)
            return
        _mark(database, *passage)
        done = passage[2]


def candidates(database: Database, folded: str) -> Iterator[tuple[int, int]]:
    """The first and last id of each run of messages that may hold the text, newest first."""
    for (message,) in database.run(
        "SELECT id FROM messages WHERE status = 'streaming' ORDER BY id DESC"
    ).fetchall():
        yield message, message
    yield _last_passage(database)[1] + 1, 2**63 - 1
    probes = [bit * _WIDTH for kind in _bits(folded) for bit in list(kind)[:_PROBES_PER_KIND]]
    for (sheet,) in database.run("SELECT number FROM sheets ORDER BY number DESC").fetchall():
        possible = (1 << _PER_SHEET) - 1
        with database.blob("sheets", "bits", sheet, readonly=True) as bits:
            for offset in probes:
                bits.seek(offset)
                possible &= int.from_bytes(bits.read(_WIDTH), "little")
                if not possible:
                    break
        while possible:
            column = possible.bit_length() - 1
            possible ^= 1 << column
            yield from database.run(
                "SELECT first, last FROM passages WHERE number = ?", sheet * _PER_SHEET + column
            ).fetchall()


def _last_passage(database: Database) -> tuple[int, int]:
    """Its number, and the id of its last message."""
    row = database.run("SELECT number, last FROM passages ORDER BY number DESC LIMIT 1").fetchone()
    return row or (-1, 0)


def _add_passages(database: Database) -> None:
    number, last = _last_passage(database)
    size = 0
    for message, length in database.run(
        f"SELECT id, length(CAST({TEXT} AS BLOB)) FROM messages WHERE id > ? ORDER BY id", last
    ).fetchall():
        size += max(length, 64)  # the floor bounds the number of rows in a passage
        if size >= _PASSAGE_BYTES:
            number += 1
            database.run("INSERT INTO passages VALUES (?, ?, ?)", number, last + 1, message)
            _mark(database, number, last + 1, message)
            last, size = message, 0


def _mark(database: Database, number: int, first: int, last: int) -> None:
    """Builds a passage's filter afresh, so that nothing stays of text that has gone."""
    rows = database.run(f"SELECT {TEXT} FROM messages WHERE id BETWEEN ? AND ?", first, last)
    text = "\n".join(row[0] for row in rows).casefold()
    wanted = [range(_FILTER_BITS)] if len(text) > _SATURATED else _bits(text)
    sheet, column = divmod(number, _PER_SHEET)
    byte, flag = column // 8, 1 << column % 8
    if not database.run("SELECT 1 FROM sheets WHERE number = ?", sheet).fetchone():
        database.run("INSERT INTO sheets VALUES (?, zeroblob(?))", sheet, _FILTER_BITS * _WIDTH)
    with database.blob("sheets", "bits", sheet) as blob:
        bits = bytearray(blob.read())
        lane = bits[byte::_WIDTH].translate(bytes(value & ~flag for value in range(256)))
        for kind in wanted:
            for bit in kind:
                lane[bit] |= flag
        bits[byte::_WIDTH] = lane
        blob.seek(0)
        blob.write(bits)
    if not text and not any(bits):
        database.run("DELETE FROM sheets WHERE number = ?", sheet)
