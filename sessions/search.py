"""Finds the sessions that hold a text. The query is only ever text; letter case is ignored."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator
from itertools import accumulate

from sessions import index
from sessions.database import Database, well_formed
from sessions.records import INFO_COLUMNS, Hit, SessionInfo

_CONTEXT = 80  # characters on each side of a match


def search(database: Database, text: str, limit: int) -> list[Hit]:
    """One hit for each session: those found by id or by a chosen title, then the newest matches."""
    folded = well_formed(text).strip().casefold()
    if not folded or limit < 1:
        return []
    hits: dict[int, Hit] = {}
    with database.reading():
        for session, body in _texts(database, folded, hits):
            if folded in body.casefold():
                info = database.run(f"SELECT {INFO_COLUMNS} FROM sessions WHERE key = ?", session)
                hits[session] = Hit(SessionInfo(*info.fetchone()), *_excerpt(body, folded))
                if len(hits) == limit:
                    break
    return list(hits.values())


def _texts(database: Database, folded: str, found: Container[int]) -> Iterator[tuple[int, str]]:
    """What is worth reading, and whose it is, skipping sessions as they turn up in `found`."""

    def unfound(query: str, *values: object) -> Iterator[tuple[int, str]]:
        return (row for row in database.run(query, *values).fetchall() if row[0] not in found)

    yield from unfound("SELECT key, id FROM sessions WHERE id = ?", folded)
    # Any other title is the start of a message, and is found there.
    yield from unfound("SELECT key, title FROM sessions WHERE renamed ORDER BY updated DESC")
    for first, last in index.candidates(database, folded):
        yield from unfound(
            f"SELECT session, {index.TEXT} FROM messages WHERE id BETWEEN ? AND ? ORDER BY id DESC",
            *(first, last),
        )


def _excerpt(body: str, folded: str) -> tuple[str, str, str]:
    folded_body = body.casefold()
    start = folded_body.index(folded)
    end = start + len(folded)
    if len(folded_body) != len(body):  # as when "ß" folds to "ss"
        ends = list(accumulate(len(character.casefold()) for character in body[:end]))
        start, end = bisect_right(ends, start), bisect_left(ends, end) + 1
    before, after = body[max(0, start - _CONTEXT) : start], body[end : end + _CONTEXT]
    return before.lstrip(), body[start:end], after.rstrip()
