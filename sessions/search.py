"""Finds the sessions that hold a text. The query is only ever text; letter case is ignored."""

from bisect import bisect_left, bisect_right
from contextlib import closing
from itertools import accumulate, chain

from sessions.database import Database, well_formed
from sessions.records import INFO_COLUMNS, Hit, SessionInfo

_CONTEXT = 80  # characters on each side of a match
# Any title but a renamed one is the start of a message, and is found there.
_TITLES = "SELECT key, title FROM sessions WHERE renamed ORDER BY updated DESC"
_MESSAGES = (
    "SELECT session, content || char(10) || thinking || char(10) || coalesce(typed, '')"
    " FROM messages ORDER BY id DESC"
)


def search(database: Database, text: str, limit: int) -> list[Hit]:
    """One hit for each session: those found by id or by a chosen title, then the newest matches."""
    folded = well_formed(text).strip().casefold()
    if not folded or limit < 1:
        return []
    hits: dict[int, Hit] = {}
    with database.reading(), closing(database.run(_MESSAGES)) as messages:
        ids = database.run("SELECT key, id FROM sessions WHERE id = ?", folded).fetchall()
        for session, body in chain(ids, database.run(_TITLES).fetchall(), messages):
            if session not in hits and folded in body.casefold():
                info = database.run(f"SELECT {INFO_COLUMNS} FROM sessions WHERE key = ?", session)
                hits[session] = Hit(SessionInfo(*info.fetchone()), *_excerpt(body, folded))
                if len(hits) == limit:
                    break
    return list(hits.values())


def _excerpt(body: str, folded: str) -> tuple[str, str, str]:
    folded_body = body.casefold()
    start = folded_body.index(folded)
    end = start + len(folded)
    if len(folded_body) != len(body):  # as when "ß" folds to "ss"
        ends = list(accumulate(len(character.casefold()) for character in body[:end]))
        start, end = bisect_right(ends, start), bisect_left(ends, end) + 1
    before, after = body[max(0, start - _CONTEXT) : start], body[end : end + _CONTEXT]
    return before.lstrip(), body[start:end], after.rstrip()
