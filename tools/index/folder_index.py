"""The index of one scope, kept in step with its files."""

import hashlib
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tools.documents.document import Document
from tools.documents.reader import read_document
from tools.files.text_files import Unreadable, read_bytes
from tools.index.passages import Passage, split_document
from tools.index.scope import Scope, list_files, stamp_of
from tools.index.store import FORMAT, FileState, FileUpdate, IndexStore, Row
from tools.index.terms import terms
from tools.permissions.access import AccessRules
from tools.permissions.secret_files import holds_private_key
from tools.results import Phrase
from tools.util.text import encodable

KEEP_DAYS = 30  # an index that was not opened for so long is deleted
_SETTLE_SECONDS = 2  # the coarsest clock of a file system
_COMMIT_SECONDS = 0.5

Progress = Callable[[int, int], None]  # files done, and in all; it may raise to stop the work


class FolderIndex:
    """Blocks. With no `cache` folder, or one that cannot be used, it lives in memory."""

    def __init__(
        self, scope: Scope, cache: Path | None, access: AccessRules, mask: Callable[[str], str]
    ) -> None:
        self.scope, self._access, self._mask = scope, access, mask
        key = hashlib.sha256(ascii(tuple(scope)).encode()).hexdigest()[:24]
        self._file = cache / f"{key}-{FORMAT}.db" if cache else None
        self._store: IndexStore | None = None

    @property
    def name(self) -> str:
        return self.clean(self.scope.name(self._access))

    @property
    def is_open(self) -> bool:
        return self._store is not None

    @property
    def store(self) -> IndexStore:
        self._store = self._store or IndexStore(self._file)
        return self._store

    def refresh(self, progress: Progress = lambda done, total: None) -> None:
        """Reads what has changed. Raises `Unreadable` if the scope as a whole cannot be used."""
        try:
            stamps = list_files(self.scope, self._access)
        except Unreadable:  # nothing that it holds is known to be allowed any more
            self._delete()
            raise
        for _ in range(2):
            try:
                if self._file and not self._store:
                    _delete_unused(self._file)
                return self._update(stamps, progress)
            except (sqlite3.Error, OSError) as error:
                self.reset(error)
        self._file = None
        return self._update(stamps, progress)

    def reset(self, error: Exception) -> None:
        """A damaged file is made anew. A locked or full one is left, for an index in memory."""
        if type(error) is sqlite3.DatabaseError:  # its subclasses mean no damage
            self._delete()
        else:
            self.close()
            self._file = None

    def close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()

    def name_of(self, path: str) -> str:
        """As the user and the tools would write it."""
        return self.clean(self._access.name(Path(self.scope.root, path)))

    def problems(self) -> list[Phrase]:
        """Why files, or parts of them, were not read."""
        return [
            Phrase(problem.key, {**problem.values, "path": self.name_of(path)})
            for path, problem in self.store.problems()
        ]

    def is_current(self, row: Row) -> bool:
        """A file may change after a refresh, and another process may store an older reading."""
        try:
            return stamp_of(Path(self.scope.root, row.path).lstat()) == row.stamp
        except OSError:
            return False

    def _delete(self) -> None:
        self.close()
        if self._file:
            with suppress(OSError):
                self._file.unlink()

    def _update(self, stamps: dict[str, str], progress: Progress) -> None:
        store = self.store
        known = store.states()
        if removed := known.keys() - stamps.keys():
            store.write(removed=removed)
        stale = [p for p, stamp in stamps.items() if known.get(p, ())[:2] != (stamp, True)]
        batch: list[FileUpdate] = []
        due = time.monotonic() + _COMMIT_SECONDS
        for done, path in enumerate(stale, 1):
            progress(done - 1, len(stale))
            batch.append(self._read(path, stamps[path], known.get(path)))
            if time.monotonic() > due or done == len(stale):
                store.write(batch)
                batch, due = [], time.monotonic() + _COMMIT_SECONDS

    def _read(self, path: str, stamp: str, before: FileState | None) -> FileUpdate:
        name = self.clean(path)
        age = time.time() - int(stamp.rpartition(" ")[2]) / 1e9
        state = FileState(stamp, abs(age) > _SETTLE_SECONDS, "")
        try:
            data = read_bytes(Path(self.scope.root, path), name)
            state = state._replace(digest=hashlib.sha256(data).hexdigest())
            if before and before.digest == state.digest:
                return FileUpdate(path, state, None)
            if holds_private_key(data):
                return FileUpdate(path, state, ())
            document = read_document(data, name)
        except Unreadable as error:
            problems = [] if error.key == "tools.binary" else [Phrase(error.key, error.values)]
            if error.key == "tools.cannot_read":  # the cause may pass, so it is tried again
                state = FileState(stamp, False, "")
            return FileUpdate(path, state, (), problems)
        if document.hides_private_key:
            return FileUpdate(path, state, ())
        sections = [each._replace(text=self.clean(each.text)) for each in document.sections]
        masked = replace(document, sections=tuple(sections))
        passages = with_terms(masked, name, title=name.rpartition(".")[0] or name)
        return FileUpdate(path, state, passages, document.warnings(name))

    def clean(self, text: str) -> str:
        """For stored text too: a secret may have been set since it was stored."""
        return encodable(self._mask(text))


def with_terms(document: Document, name: str, title: str = "") -> list[tuple[Passage, str]]:
    """Its passages, each with the terms that find it. Those of `title` find them all."""
    common = terms(title)
    return [
        (passage, " ".join(common + terms(f"{passage.heading}\n{passage.text}")))
        for passage in split_document(document, name)
        if passage.text.strip()
    ]


def _delete_unused(wanted: Path) -> None:
    for file in wanted.parent.glob("*.db"):
        with suppress(OSError):
            is_stale = time.time() - file.stat().st_mtime > KEEP_DAYS * 86400
            # One of another format is never refreshed, so it would keep what has become secret.
            if file != wanted and (is_stale or not file.stem.endswith(f"-{FORMAT}")):
                file.unlink()
