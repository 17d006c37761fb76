"""Finds the sessions that hold some words. The query is only ever text; letter case is ignored."""

import os
from bisect import bisect_left, bisect_right
from contextlib import closing
from itertools import accumulate, chain
from typing import NamedTuple

from sessions.database import Database, well_formed
from sessions.records import INFO_COLUMNS, Hit, SessionInfo

MAX_WORDS = 12  # a longer query is only looked for as a phrase
_CONTEXT = 80  # characters on each side of a match
# Any title but a renamed one is the start of a message, and is found there.
_TITLES = "SELECT key, title FROM sessions WHERE renamed AND {} ORDER BY updated DESC"
_MESSAGES = (
    "SELECT session, content || char(10) || thinking || char(10) || coalesce(typed, '')"
    " FROM messages {} ORDER BY id DESC"
)

Excerpt = tuple[str, str, str]


class Scope(NamedTuple):
    """Which sessions count."""

    since: float | None = None  # last used at or after this time
    folder: str | None = None  # begun in this folder, or below it

    def condition(self) -> tuple[str, list[object]]:
        """On the table `sessions`, with its values."""
        terms, values = ["1"], list[object]()
        if self.since is not None:
            terms.append("updated >= ?")
            values.append(self.since)
        if self.folder is not None:
            terms.append("instr(folder || ?, ?) = 1")
            values += os.sep, self.folder.rstrip(os.sep) + os.sep
        return " AND ".join(terms), values


EVERYWHERE = Scope()


def search(database: Database, text: str, limit: int, scope: Scope) -> list[Hit]:
    """One hit for each session: for the phrase, then for its words in one message, then in several.

    Within each, those found by id or by a chosen title come first, then the newest matches.
    """
    phrase = well_formed(text).strip().casefold()
    if not phrase or limit < 1:
        return []
    words = sorted(set(phrase.split()), key=lambda word: (-len(word), word))
    if words == [phrase] or len(words) > MAX_WORDS:
        words = []
    condition, values = scope.condition()
    # The + keeps SQLite reading in the order of ids; by the index, it would sort every message.
    within = f"WHERE +session IN (SELECT key FROM sessions WHERE {condition})" if values else ""
    whole: dict[int, Excerpt] = {}
    together: dict[int, Excerpt] = {}
    apart: dict[int, Excerpt] = {}
    seen: dict[int, set[str]] = {}
    with database.reading(), closing(database.run(_MESSAGES.format(within), *values)) as messages:
        by_id = f"SELECT key, id FROM sessions WHERE id = ? AND {condition}"
        ids = database.run(by_id, phrase, *values).fetchall()
        titles = database.run(_TITLES.format(condition), *values).fetchall()
        for session, body in chain(ids, titles, messages):
            if session in whole:
                continue
            if phrase in (folded := body.casefold()):
                whole[session] = _excerpt(body, phrase)
                if len(whole) == limit:
                    break
            elif words and session not in together and (held := [w for w in words if w in folded]):
                seen.setdefault(session, set()).update(held)
                if len(held) == len(words):
                    together[session] = _excerpt(body, held[0])
                elif len(seen[session]) == len(words) and session not in apart:
                    apart[session] = _excerpt(body, held[0])
        best = apart | together | whole
        query = f"SELECT {INFO_COLUMNS} FROM sessions WHERE key = ?"
        return [
            Hit(SessionInfo(*database.run(query, session).fetchone()), *best[session])
            for session in list(whole | together | apart)[:limit]
        ]


def _excerpt(body: str, folded: str) -> Excerpt:
    folded_body = body.casefold()
    start = folded_body.index(folded)
    end = start + len(folded)
    if len(folded_body) != len(body):  # as when "ß" folds to "ss"
        ends = list(accumulate(len(character.casefold()) for character in body[:end]))
        start, end = bisect_right(ends, start), bisect_left(ends, end) + 1
    before, after = body[max(0, start - _CONTEXT) : start], body[end : end + _CONTEXT]
    return before.lstrip(), body[start:end], after.rstrip()
