"""The store as one run uses it: under `--no-save` it is read and never written. It blocks."""

from contextlib import suppress
from pathlib import Path

from chat.text.catalogue import Problem
from sessions.errors import StoreError
from sessions.session import Session
from sessions.store import Store


class Storage:
    def __init__(self, file: Path, *, saves: bool) -> None:
        self.saves = saves
        self.store = Store(file if saves else None)  # takes what this run writes
        self.archive = self.store  # holds the sessions of earlier runs
        if not saves and file.exists():
            with suppress(StoreError):
                self.archive = Store(file)

    def stored_session(self, id_or_prefix: str | None) -> Session:
        """That session, or with None the latest."""
        found = self.archive.latest() if id_or_prefix is None else id_or_prefix
        if found is None:
            raise Problem("cli.nothing_to_continue")
        return self.store.open(found) if self.saves else self.archive.detached(found)

    def last_run(self, *, stays_unlisted: bool) -> Session:
        if (found := self.archive.latest_unlisted()) is None:
            raise Problem("cli.no_last_run")
        session = self.stored_session(found)
        if stays_unlisted:
            session.stay_unlisted()
        return session

    def named_session(self, name: str, folder: Path) -> Session:
        if not self.saves:
            with suppress(StoreError):
                if (session := self.archive.detached(name)).id == name:
                    return session
        return self.store.open_or_new(name, str(folder))

    def close(self) -> None:
        for store in {self.store, self.archive}:
            store.close()
