"""Each server's last list of tools, so that a run can offer them before the server is up."""

import json
import time
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tools.files.saving import digest, save
from tools.mcp.config import McpServerConfig
from tools.permissions.masking import Mask

MAX_AGE_SECONDS = 24 * 3600


class ListedTool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class ListCache:
    """Every method blocks, and none fails: without its file, a run only waits for the server."""

    def __init__(self, folder: Path, config: McpServerConfig, mask: Mask) -> None:
        self._folder, self._config, self._mask = folder, config, mask

    @cached_property
    def _file(self) -> Path:
        """Another one once the entry changes, or a file that its command names."""
        config = self._config
        times = [_changed_at(Path(config.cwd or "", word)) for word in config.command]
        key = digest(json.dumps([astuple(config), times], default=str, sort_keys=True).encode())
        return self._folder / f"{key}.json"

    def read(self) -> list[ListedTool]:
        with suppress(OSError, ValueError, TypeError, RecursionError):
            if _is_recent(self._file):
                tools = [ListedTool(*each) for each in json.loads(self._file.read_bytes())]
                if all(tuple(map(type, tool)) == (str, str, dict) for tool in tools):
                    return tools
        return []

    def write(self, tools: list[ListedTool]) -> None:
        """A list that is empty, or quotes a secret, only removes the one before it."""
        with suppress(OSError, ValueError, RecursionError):
            self._file.unlink(missing_ok=True)
            text = json.dumps(tools, ensure_ascii=False)
            if tools and self._mask(text) == text:
                folder = self._folder
                folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                save(self._file, text.encode(), new_mode=0o600)
                for file in folder.glob("*.json"):
                    if not _is_recent(file):
                        file.unlink()


def _changed_at(file: Path) -> int | None:
    with suppress(OSError):  # most words are no file's name
        if file.is_file():
            return file.stat().st_mtime_ns
    return None


def _is_recent(file: Path) -> bool:
    return abs(time.time() - file.stat().st_mtime) < MAX_AGE_SECONDS
