"""Approvals that the user has kept for one working folder.

Each is a file of its own in the data folder, so chats that run side by side need no lock, and see
a removal at once.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from tools.plans import Grant

KINDS = ("command", "prefix", "host", "tool")


class SavedRules:
    """Everything here blocks."""

    def __init__(self, folder: Path, data_folder: Path) -> None:
        self._folder, self._data_folder = folder, data_folder

    def __contains__(self, rule: Grant) -> bool:
        return rule[0] in KINDS and self._read(self._file(rule)) == rule

    def listing(self) -> list[Grant]:
        return sorted(filter(None, map(self._read, self._place().glob("*.json"))))

    def add(self, rule: Grant) -> None:
        from tools.files.saving import save

        self._place().mkdir(0o700, parents=True, exist_ok=True)
        record = {"folder": str(self._folder), "kind": rule[0], "value": rule[1]}
        save(self._file(rule), json.dumps(record).encode(), new_mode=0o600)

    def remove(self, rule: Grant) -> None:
        self._file(rule).unlink(missing_ok=True)

    def _place(self) -> Path:
        return self._data_folder / "permissions" / _name(os.fspath(self._folder))

    def _file(self, rule: Grant) -> Path:
        return self._place() / f"{_name(rule)}.json"

    def _read(self, file: Path) -> Grant | None:
        """A damaged file allows nothing."""
        with suppress(OSError, ValueError):
            match json.loads(file.read_bytes()):
                case {"kind": kind, "value": str(value)} if kind in KINDS:
                    return (kind, value) if file == self._file((kind, value)) else None
        return None


def _name(value: object) -> str:
    from hashlib import sha256  # 5 ms that a launch does without

    return sha256(json.dumps(value).encode()).hexdigest()[:32]
