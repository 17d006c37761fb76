"""The folders in play in one conversation, and their indexes."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from chat.backends.base import Backend
from chat.core.conversation import Conversation
from chat.core.events import Indexing, Notice
from chat.core.sources import Source
from chat.text.catalogue import Problem
from tools.documents.document import Document, Section
from tools.files.text_files import Unreadable
from tools.index.folder_index import FolderIndex, Progress
from tools.index.ranking import Hit, by_words, fuse
from tools.index.scope import Scope
from tools.index.terms import terms
from tools.index.text_index import TextIndex
from tools.results import Phrase
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from chat.core.retrieval.embedding import Embedder

T = TypeVar("T")

MAX_PASSAGES = 6
MAX_WARNINGS = 5  # for each folder and question
GOOD_COVERAGE = 0.5  # under it, the words have probably missed, and vectors are worth a wait
_QUIET_SECONDS, _PROGRESS_SECONDS = 0.3, 0.1
_MAX_QUESTION = 4000  # characters that are searched for


class Library:
    def __init__(self, conversation: Conversation, cache: Path | None) -> None:
        self._conversation, self._cache = conversation, cache
        self._indexes: dict[Scope, FolderIndex] = {}
        self._text_index: TextIndex | None = None
        self._warned: set[str] = set()
        self._refreshing = threading.Lock()  # the thread of a cancelled turn may still be reading
        self._embedder: Embedder | None = None
        self._filling: asyncio.Task[None] | None = None

    async def refresh(
        self, scopes: Sequence[Scope], needed: Collection[Scope] = ()
    ) -> list[FolderIndex]:
        """Those that can be used. One that cannot is a warning, or if `needed` a `Problem`."""
        workspace, usable = self._conversation.workspace, []
        for scope in scopes:
            index = FolderIndex(scope, self._cache, workspace.access, workspace.mask)
            index = self._indexes.setdefault(scope, index)
            try:
                await self._refresh(index)
                usable.append(index)
            except Unreadable as error:
                if scope in needed:
                    raise Problem(error.key, **error.values) from None
                self._conversation.emit(Notice(error.key, error.values, "warning"))
        return usable

    async def index_of(self, texts: Mapping[str, str]) -> TextIndex:
        """Of attached texts. The latest is kept for the next question."""
        workspace, index = self._conversation.workspace, self._text_index
        if not index or index.texts != texts:
            self._text_index = None
            if index:
                await run_in_thread(index.close)
            index = await run_in_thread(lambda: TextIndex(texts, workspace.access, workspace.mask))
        self._text_index = index
        return index

    async def search(
        self,
        indexes: Sequence[FolderIndex],
        question: str,
        earlier: str = "",
        least_coverage: float = 0,
    ) -> list[Source]:
        """The relevant passages, best first."""
        words = terms(question[:_MAX_QUESTION]), terms(earlier[:_MAX_QUESTION])
        hits, coverage = await run_in_thread(lambda: by_words(indexes, *words))
        near = await self._by_meaning(indexes, question, waits=coverage < GOOD_COVERAGE)
        hits = hits if coverage >= least_coverage else []
        fused = fuse(hits, near) if coverage >= GOOD_COVERAGE else fuse(near, hits)
        return await run_in_thread(lambda: _passages(fused))

    def forget(self, scope: Scope) -> None:
        self.pause()
        if index := self._indexes.pop(scope, None):
            index.close()

    async def with_repair(self, work: Callable[[], Awaitable[T]]) -> T:
        """Damage may show only in a search. Then `work` runs again, and its refresh builds anew."""
        try:
            return await work()
        except sqlite3.Error as error:
            for index in self._indexes.values():
                await run_in_thread(partial(index.reset, error))
            return await work()

    def resume(self) -> None:
        """Embeds in the background. During a reply, that would halve the model's speed."""

        async def fill(embedder: "Embedder") -> None:
            with suppress(Problem, sqlite3.Error):  # the next question meets it too, and tells
                await embedder.fill([index for index in self._indexes.values() if index.is_open])

        if self._embedder:
            self.pause()
            self._filling = asyncio.create_task(fill(self._embedder))

    def pause(self) -> None:
        if self._filling:
            self._filling.cancel()

    async def close(self) -> None:
        self.pause()
        if self._filling:
            await asyncio.wait([self._filling])
        for index in filter(None, (*self._indexes.values(), self._text_index)):
            await run_in_thread(index.close)

    async def _refresh(self, index: FolderIndex) -> None:
        loop, stopped = asyncio.get_running_loop(), threading.Event()
        report = self._progress("reading")

        def progress(done: int, total: int) -> None:
            if stopped.is_set():
                raise InterruptedRefresh
            loop.call_soon_threadsafe(lambda: stopped.is_set() or report(done, total))

        def work() -> list[Phrase]:
            with self._refreshing:
                index.refresh(progress)
                return index.problems()

        try:
            problems = await run_in_thread(work)
        finally:
            stopped.set()
        new = [each for each in problems if repr(each) not in self._warned]
        self._warned.update(map(repr, new))
        if (more := len(new) - MAX_WARNINGS) > 0:
            new[MAX_WARNINGS:] = [Phrase("folders.more_problems", {"count": more})]
        for problem in new:
            self._conversation.emit(Notice(problem.key, problem.values, "warning"))

    def _progress(self, step: Literal["reading", "embedding"]) -> Progress:
        due = time.monotonic() + _QUIET_SECONDS

        def report(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _PROGRESS_SECONDS
                self._conversation.emit(Indexing(step, done, total))

        return report

    def _embedding_server(self) -> Backend:
        """A switch of model must not send whole folders to a public server."""
        conversation = self._conversation
        name = conversation.info.server if conversation.info else ""
        if name not in ("", conversation.settings.host) and not conversation.backend.is_private:
            raise Problem("folders.not_embedded_there", server=name)
        return conversation.backend

    async def _by_meaning(
        self, indexes: Sequence[FolderIndex], question: str, *, waits: bool
    ) -> list[Hit]:
        conversation = self._conversation
        if not (model := conversation.settings.embedding_model):
            return []
        if not self._embedder:
            module = await run_in_thread(partial(import_module, "chat.core.retrieval.embedding"))
            self._embedder = module.Embedder(self._embedding_server, model)
        assert self._embedder
        try:
            progress = self._progress("embedding") if waits else None
            return await self._embedder.search(indexes, question, progress)
        except Problem as error:
            self._embedder = None
            if model not in self._warned:
                self._warned.add(model)
                values = {"model": model, "cause": error}
                conversation.emit(Notice("folders.no_vectors", values, "warning"))
            return []


class InterruptedRefresh(Exception):
    """Ends the thread of a refresh that nobody awaits any more."""


def whole_files(indexes: Sequence[FolderIndex]) -> list[Source]:
    """Blocks."""
    files = []
    for index in indexes:
        for path, of_file in groupby(index.store.rows(), lambda row: row.path):
            rows = list(of_file)
            places = groupby((row.passage for row in rows), lambda passage: passage.place)
            sections = (Section("".join(p.text for p in each), place) for place, each in places)
            if index.is_current(rows[0]):
                files.append(
                    Source(index.name_of(path), index.clean(Document(tuple(sections)).text))
                )
    return list(dict.fromkeys(files))


def openings(indexes: Sequence[FolderIndex]) -> list[Source]:
    """The starts of the first few files. Blocks."""
    starts = ([Hit(index, row) for row in index.store.openings(MAX_PASSAGES)] for index in indexes)
    return _passages(fuse(*starts))


def _passages(hits: Sequence[Hit]) -> list[Source]:
    sources: dict[str, Source] = {}  # by text: copies of a file would fill the window
    for index, row in hits:
        passage = row.passage
        text = "\n".join(filter(None, (passage.heading, passage.text.strip("\n"))))
        if len(sources) < MAX_PASSAGES and text not in sources and index.is_current(row):
            lines = None if passage.place else passage.lines
            sources[text] = Source(index.name_of(row.path), index.clean(text), passage.place, lines)
    return list(sources.values())
