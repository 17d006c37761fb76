"""The SQLite file of one index. It is a cache: whatever it holds can be made again."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tools.documents.document import Place
from tools.index.passages import Passage
from tools.results import Phrase

FORMAT = 2  # in the file's name; raise it with any change to the schema, passages or terms
_BUSY_SECONDS = 30
# A passage's id is never used again, so a vector that arrives late cannot join another text.
_SCHEMA = """
PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, stamp, settled, digest, problems, passages, terms, bytes
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB, text, place, line, heading
);
CREATE INDEX IF NOT EXISTS by_path ON passages (path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(terms, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(words, row);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model, vector);
CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON passages BEGIN
    DELETE FROM words WHERE rowid = old.id;
    DELETE FROM vectors WHERE id = old.id;
END;
"""
_ROWS = """SELECT id, path, stamp, text, place, line, heading, words.terms
    FROM passages JOIN files USING (path) JOIN words ON words.rowid = id"""
_UNEMBEDDED = "passages WHERE id NOT IN (SELECT id FROM vectors WHERE model = ?)"


class FileState(NamedTuple):
    stamp: str
    settled: bool  # it was read long enough after its last change for the stamp to tell the next
    digest: str


class FileUpdate(NamedTuple):
    path: str
    state: FileState
    passages: Sequence[tuple[Passage, str]] | None  # with their terms; None if unchanged
    problems: Sequence[Phrase] = ()


class Row(NamedTuple):
    id: int
    path: str
    stamp: str
    passage: Passage
    terms: str


class Totals(NamedTuple):
    files: int  # those with text
    passages: int
    terms: int
    bytes: int


class IndexStore:
    """Blocks. Any thread may use it, and any number of processes may share its file."""

    def __init__(self, file: Path | None) -> None:
        """With no file, it lives in memory."""
        if file:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            file.touch(0o600)
        self._is_on_disk, self._lock = file is not None, threading.RLock()
        self._db = sqlite3.connect(
            file or ":memory:", _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def states(self) -> dict[str, FileState]:
        rows = self._all("SELECT path, stamp, settled, digest FROM files")
        return {os.fsdecode(path): FileState(*state) for path, *state in rows}

    def write(self, updates: Iterable[FileUpdate] = (), removed: Iterable[str] = ()) -> None:
        """A file that leaves may have become a secret, so no trace of its text stays.

        FTS5 keeps deleted words until it merges, and `secure_delete` misses rows that had moved.
        """
        gone = 0
        with self._writing() as db:
            for key in map(os.fsencode, removed):
                gone += db.execute("DELETE FROM passages WHERE path = ?", [key]).rowcount
                db.execute("DELETE FROM files WHERE path = ?", [key])
            for update in updates:
                replaced = _write_file(db, update)
                gone += 0 if update.passages else replaced
            if must_wipe := gone and self._is_on_disk:
                db.execute("INSERT INTO words (words) VALUES ('optimize')")
        if must_wipe:
            with suppress(sqlite3.OperationalError):  # a full disk
                self._all("VACUUM")

    def problems(self) -> list[tuple[str, Phrase]]:
        """What could not be read, files with no text first."""
        rows = self._all("SELECT path, problems FROM files WHERE problems != '[]' ORDER BY bytes")
        return [(os.fsdecode(path), Phrase(*p)) for path, each in rows for p in json.loads(each)]

    def totals(self) -> Totals:
        sums = "count(), total(passages), total(terms), total(bytes)"
        return Totals(*map(int, self._all(f"SELECT {sums} FROM files WHERE passages")[0]))

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        """How many passages hold each term."""
        query = "SELECT term, doc FROM vocabulary WHERE term = ?"
        return dict(row for term in terms for row in self._all(query, term))

    def matching(self, terms: Sequence[str], limit: int) -> list[Row]:
        query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        found = self._all(query, " OR ".join(f'"{term}"' for term in terms), limit)
        return self.rows([id for (id,) in found])

    def rows(self, ids: Sequence[int] | None = None) -> list[Row]:
        """Those passages, or all, in the order of their files and their text."""
        chosen = "" if ids is None else f"WHERE id IN ({','.join(map(str, ids))})"
        rows = []
        for id, path, stamp, text, place, *rest, terms in self._all(
            f"{_ROWS} {chosen} ORDER BY path, id"
        ):
            passage = Passage(text, place and Place(*json.loads(place)), *rest)
            rows.append(Row(id, os.fsdecode(path), stamp, passage, terms))
        return rows

    def openings(self, limit: int) -> list[Row]:
        """The first passages of files, a README's and those of short paths first."""
        order = "CAST(path AS TEXT) LIKE 'readme%' DESC, length(path), path"
        query = f"SELECT min(id) FROM passages GROUP BY path ORDER BY {order} LIMIT ?"
        return [row for ids in self._all(query, limit) for row in self.rows(ids)]

    def count_unembedded(self, model: str) -> int:
        return int(self._all(f"SELECT count() FROM {_UNEMBEDDED}", model)[0][0])

    def unembedded(self, model: str, after: int, limit: int) -> list[Row]:
        query = """SELECT passages.id FROM passages LEFT JOIN vectors USING (id)
            WHERE passages.id > ? AND model IS NOT ? ORDER BY passages.id LIMIT ?"""
        return self.rows([id for (id,) in self._all(query, after, model, limit)])

    def add_vectors(self, model: str, vectors: Iterable[tuple[int, bytes]]) -> None:
        insert = "REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?"
        with self._writing() as db:
            db.executemany(insert, ((model, vector, id) for id, vector in vectors))

    def vectors(self, model: str) -> Iterator[list[tuple[int, bytes]]]:
        """In batches, so that memory does not grow with the index."""
        query = "SELECT id, vector FROM vectors WHERE id > ? AND model = ? ORDER BY id LIMIT 2000"
        last = 0
        while batch := self._all(query, last, model):
            yield batch
            last = batch[-1][0]

    def _all(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db


def _write_file(db: sqlite3.Connection, update: FileUpdate) -> int:
    """Returns how many passages it replaced."""
    key = os.fsencode(update.path)
    if update.passages is None:  # another process may have stored other content meanwhile
        restamp = "UPDATE files SET stamp = ?, settled = ? WHERE digest = ? AND path = ?"
        db.execute(restamp, (*update.state, key))
        return 0
    replaced = db.execute("DELETE FROM passages WHERE path = ?", [key]).rowcount
    for (text, place, line, heading), terms in update.passages:
        values = key, text, place and json.dumps(place), line, heading
        id = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
        db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (id, terms))
    sizes = (
        len(update.passages),
        sum(terms.count(" ") + 1 for _, terms in update.passages),
        sum(len(passage.text.encode()) for passage, _ in update.passages),
    )
    problems = json.dumps([(each.key, dict(each.values)) for each in update.problems])
    db.execute(
        "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (key, *update.state, problems, *sizes)
    )
    return replaced
