"""Gives passages their vectors, between turns, when the server is free."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from chat.backends.base import Backend
from chat.backends.model_manager import embed
from chat.backends.ollama import Ollama
from chat.text.catalogue import Problem
from tools.index import vectors
from tools.index.folder_index import FolderIndex, Progress
from tools.index.ranking import Hit
from tools.util.threads import run_in_thread

BATCH = 16
MAX_WAIT = 30  # seconds that a question waits for missing vectors
_MAX_QUESTION = 1000  # characters


class Embedder:
    def __init__(self, backend: Callable[[], Backend], model: str) -> None:
        """`backend` gives the chat's present one: no text may go to a server that it has left."""
        self._backend, self._model = backend, model
        self._ability: vectors.Ability | None = None

    async def search(
        self, indexes: Sequence[FolderIndex], question: str, progress: Progress | None
    ) -> list[Hit]:
        """With `progress`, it first waits a while for the vectors that are missing."""
        if not self._ability:
            probes = await self._embed([*vectors.PROBES, *vectors.PROBES.values()])
            self._ability = vectors.Ability.of(probes)
        if not (ability := self._ability).can_ask(question):
            return []
        if progress:
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_WAIT):
                    await self.fill(indexes, progress)
        (asked,) = await self._embed([question[:_MAX_QUESTION]])
        return await run_in_thread(lambda: vectors.by_meaning(indexes, self._model, asked, ability))

    async def fill(
        self,
        indexes: Sequence[FolderIndex],
        progress: Progress = lambda done, total: None,
    ) -> None:
        """Each batch is stored as it comes, so a cancellation loses one at most."""
        model, stores, done = self._model, [index.store for index in indexes], 0
        total = await run_in_thread(lambda: sum(each.count_unembedded(model) for each in stores))
        for store in stores:
            last = 0
            while rows := await run_in_thread(partial(store.unembedded, model, last, BATCH)):
                progress(done, total)
                texts = [f"{row.passage.heading}\n{row.passage.text}".strip() for row in rows]
                packed = vectors.pack(await self._embed(texts))
                ids = [row.id for row in rows]
                await run_in_thread(
                    partial(store.add_vectors, model, zip(ids, packed, strict=True))
                )
                last, done = max(ids), done + len(ids)

    async def _embed(self, texts: list[str]) -> Sequence[vectors.Vector]:
        if not isinstance(backend := self._backend(), Ollama):
            raise Problem("folders.needs_ollama")
        return await embed(backend.http, self._model, texts)
