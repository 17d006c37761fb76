"""Questions outside a turn, as in first-run help. Every text passed is translated already."""

from collections.abc import Sequence
from typing import Protocol


class Dialogue(Protocol):
    def notify(self, text: str) -> None: ...

    async def confirm(self, question: str, *, download: bool) -> bool:
        """Only with `download` does `--download` answer it. With nobody to ask, it is a no."""

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        """The index of an option, each of which is a download; None for none of them."""

    def progress(self, label: str, done: int, total: int) -> None:
        """In bytes; `total` is 0 if unknown. It stands until the next call, of any method."""
