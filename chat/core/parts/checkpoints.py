"""The finished parts of unfinished work, kept so that the same command can go on from there."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

KEEP_DAYS = 30


class Done(NamedTuple):
    start: int  # in the text; so a change of window, and with it of the cuts, loses nothing
    end: int
    reply: str


class Checkpoints:
    """Those of one turn. Blocks. With no `folder`, nothing is kept.

    Each session writes a file of its own, which is deleted with it, and reads those of all.
    """

    def __init__(self, folder: Path | None, session_id: str) -> None:
        self.folder, self._session_id = folder, session_id
        self.files: list[Path] = []

    def open(self, *key: str) -> list[Done]:
        """The parts that were done under `key`, in order. `add` adds to them."""
        if not self.folder:
            return []
        file = self.folder / (_digest(key) + _ending(self._session_id))
        self.files.append(file)
        found: dict[int, Done] = {}
        with suppress(OSError):
            for other in self.folder.glob("*.jsonl"):
                if time.time() - other.stat().st_mtime > KEEP_DAYS * 86400:
                    other.unlink()
        for each in _of_all_sessions(file):
            with suppress(OSError):
                for line in each.read_bytes().splitlines():
                    with suppress(ValueError, TypeError):  # a kill can leave half a line
                        done = Done(*json.loads(line))
                        if done.start < done.end and isinstance(done.reply, str):
                            found.setdefault(done.start, done)
        parts: list[Done] = []
        for done in sorted(found.values()):
            if not parts or done.start >= parts[-1].end:
                parts.append(done)
        return parts

    def add(self, done: Done) -> None:
        if self.folder:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with open(self.files[-1], "ab", opener=_private) as file:
                file.write(b"\n" + json.dumps(done).encode())

    def clear(self) -> None:
        for file in self.files:
            for each in _of_all_sessions(file):
                with suppress(OSError):
                    each.unlink()


def delete_parts(folder: Path, session_id: str) -> None:
    for file in folder.glob(f"*{_ending(session_id)}"):
        file.unlink(missing_ok=True)


def _of_all_sessions(file: Path) -> list[Path]:
    return sorted(file.parent.glob(f"{file.name.partition('.')[0]}.*"))


def _ending(session_id: str) -> str:
    return f".{_digest(session_id)}.jsonl"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
