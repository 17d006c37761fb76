"""Where the user's settings and data live."""

import os
from pathlib import Path
from typing import NamedTuple


class Folders(NamedTuple):
    config: Path
    data: Path
    logs: Path
    cache: Path

    @classmethod
    def find(cls) -> "Folders":
        if home := os.environ.get("OLLARK_HOME"):
            root = Path(home).expanduser().absolute()
            return cls(root, root, root / "logs", root / "cache")
        from platformdirs import PlatformDirs

        folders = PlatformDirs("ollark", appauthor=False)
        paths = folders.user_config_path, folders.user_data_path, folders.user_log_path
        return cls(*paths, folders.user_cache_path)

    @property
    def settings_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def mcp_file(self) -> Path:
        return self.config / "mcp.json"

    @property
    def tools(self) -> Path:
        return self.config / "tools"

    @property
    def personas(self) -> Path:
        return self.config / "personas"

    @property
    def commands(self) -> Path:
        return self.config / "commands"

    @property
    def memory_file(self) -> Path:
        return self.config / "memory.md"

    @property
    def indexes(self) -> Path:
        return self.cache / "index"

    @property
    def mcp_lists(self) -> Path:
        return self.cache / "mcp"

    @property
    def parts(self) -> Path:
        return self.cache / "parts"

    @property
    def store_file(self) -> Path:
        return self.data / "sessions.db"
