"""The search index: it says which runs of messages may hold a text, of any length, in any script.

Consecutive messages form a passage of about 8 KB, and each passage has a Bloom filter of the
character sequences in it. A sheet holds the filters of 32 passages side by side, so that one
4-byte read tests one bit of them all. Messages that are streaming, or newer than the last passage,
are not indexed and are always read.

FTS5 does not fit: its trigrams cannot find a two-character word, and it keeps deleted text until
the whole index is rebuilt.
"""

import struct
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product

from sessions.database import Database

# All that a search looks through in a message.
TEXT = "content || char(10) || thinking || char(10) || coalesce(typed, '')"

_PASSAGE_BYTES = 8192
_SATURATED = 64_000  # characters; so many would set nearly every bit, so they are not counted
_RUNS_TRIED, _PROBES = 8, 48  # of each length in a query; in all

# From here to `_bits` is part of the store's format: a change needs a migration.
_FILTER_BITS = 1 << 17
_WIDTH = 4  # bytes across a sheet
_PER_SHEET = _WIDTH * 8
# Encoding, bytes in a character, characters in a run, and bits that the run sets. Short runs set
# more, since a short query has few to go by. Only ASCII needs long ones: any two Chinese characters
# are rare enough.
_KINDS = (
    ("ascii", 1, 8, 1),
    ("ascii", 1, 6, 3),
    ("ascii", 1, 5, 3),
    ("ascii", 1, 4, 3),
    ("ascii", 1, 3, 5),
    ("utf-16-le", 2, 2, 6),
    ("utf-16-le", 2, 1, 8),
)
_FACTORS = [pow(0x9E3779B97F4A7C15, power, 1 << 64) for power in range(1, 9)]


def _runs(text: str) -> Iterator[tuple[set[int], list[int]]]:
    """For each kind, the runs in case-folded text as numbers, and the factors that hash them."""
    for encoding, step, length, bits in _KINDS:
        size = step * length
        data = text.encode(encoding, "replace") + bytes(8 - size)
        windows: set[int] = set()
        for start in range(0, min(8, len(data)), step):
            windows.update(struct.unpack_from(f"<{(len(data) - start) // 8}Q", data, start))
        mask = (1 << 8 * size) - 1
        yield {window & mask for window in windows}, _FACTORS[:bits]


def _bits(hashed: Iterable[tuple[int, int]], sheet: int) -> Iterator[int]:
    """The bit for each run and factor."""
    salt = 2 * sheet + 1  # or a rare run that shares its bits with common ones would in every sheet
    return (run * factor * salt >> 47 & _FILTER_BITS - 1 for run, factor in hashed)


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
    probes = [
        (run, factor)
        for runs, factors in _runs(folded)
        for factor in factors
        for run in islice(runs, _RUNS_TRIED)
    ][:_PROBES]
    for (sheet,) in database.run("SELECT number FROM sheets ORDER BY number DESC").fetchall():
        possible = (1 << _PER_SHEET) - 1
        with database.blob("sheets", "bits", sheet, readonly=True) as bits:
            for bit in _bits(probes, sheet):
                bits.seek(bit * _WIDTH)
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
    sheet, column = divmod(number, _PER_SHEET)
    hashed = chain.from_iterable(product(*kind) for kind in _runs(text))
    wanted = range(_FILTER_BITS) if len(text) > _SATURATED else _bits(hashed, sheet)
    byte, flag = column // 8, 1 << column % 8
    if not database.run("SELECT 1 FROM sheets WHERE number = ?", sheet).fetchone():
        database.run("INSERT INTO sheets VALUES (?, zeroblob(?))", sheet, _FILTER_BITS * _WIDTH)
    with database.blob("sheets", "bits", sheet) as blob:
        bits = bytearray(blob.read())
        lane = bits[byte::_WIDTH].translate(bytes(value & ~flag for value in range(256)))
        for bit in wanted:
            lane[bit] |= flag
        bits[byte::_WIDTH] = lane
        blob.seek(0)
        blob.write(bits)
    if bits == bytes(len(bits)):
        database.run("DELETE FROM sheets WHERE number = ?", sheet)
