"""Which web search is set up. Light, as the settings hold one."""

from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

KEY_VARIABLES = {"ollama": "OLLAMA_API_KEY", "bocha": "BOCHA_API_KEY"}
_ADDRESSES = {"ollama": "https://ollama.com", "bocha": "https://api.bochaai.com"}


@dataclass(frozen=True, slots=True)
class SearchService:
    service: Literal["searxng", "ollama", "bocha"] = "searxng"
    url: str = field(default="", repr=False)  # may hold a password
    key: str = field(default="", repr=False)

    @property
    def address(self) -> str:
        return self.url or _ADDRESSES.get(self.service, "")

    @property
    def secrets(self) -> set[str]:
        login = self.url.rpartition("@")[0].split("://")[-1]
        password = login.partition(":")[2]
        return {self.key, password, unquote(password)}
