"""What the model has seen of each file, so that it replaces nothing else unasked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Span = tuple[int, int]


class SeenFiles:
    def __init__(self) -> None:
        self._spans: dict[tuple[Path, int], set[Span]] = {}  # by path and hash of the text
        self._deferred: list[tuple[tuple[Path, int], Span]] | None = None

    def add(self, path: Path, text: str) -> None:
        self._spans[path, hash(text)] = {(0, len(text))}

    def add_read(self, path: Path, text: str, span: Span) -> None:
        if self._deferred is None:
            self._spans.setdefault((path, hash(text)), set()).add(span)
        else:
            self._deferred.append(((path, hash(text)), span))

    def covers(self, path: Path, text: str) -> bool:
        reached = 0
        for start, end in sorted(self._spans.get((path, hash(text)), ())):
            if start <= reached:
                reached = max(reached, end)
        return reached >= len(text)

    def clear(self) -> None:
        self._spans.clear()

    @contextmanager
    def deferring_reads(self) -> Iterator[None]:
        self._deferred = []
        try:
            yield
        finally:
            deferred, self._deferred = self._deferred, None
        for version, span in deferred:
            self._spans.setdefault(version, set()).add(span)
