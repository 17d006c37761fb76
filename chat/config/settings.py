"""What a user can set. `chat.config.settings_file` reads it; docs/settings.md explains it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from chat.config.options import Think
from chat.text.catalogue import Language
from tools.util.search_service import SearchService


@dataclass(frozen=True, slots=True)
class TypoSettings:
    enabled: bool = True
    fixes: dict[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class FeishuSettings:
    enabled: bool = False
    app_id: str = ""
    app_secret: str = field(default="", repr=False)
    chat_id: str = ""
    approvers: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    webhook_url: str = field(default="", repr=False)
    webhook_secret: str = field(default="", repr=False)
    base_url: str = "https://open.feishu.cn"
    template_path: str = ""
    approval_wait: float = 300
    parallel: int = 4


@dataclass(frozen=True, slots=True)
class ServerSettings:
    host: str = field(repr=False)  # may hold a password
    kind: Literal["auto", "ollama", "openai"] = "auto"
    key_env: str = ""
    key: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Settings:
    model: str | None = None
    host: str | None = field(default=None, repr=False)  # may hold a password
    keys: dict[str, str] = field(default_factory=dict, repr=False)  # by host
    servers: dict[str, ServerSettings] = field(default_factory=dict)
    embedding_model: str | None = None
    system: str | None = None
    persona: str | None = None
    think: Think | None = None
    reasoning: Literal["show", "hide"] = "show"
    num_ctx: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    keep_alive: str | int | None = None
    warm: Literal["local", "always", "never"] = "local"
    tools: bool = True
    steps: Literal["auto", "native", "guided"] = "auto"
    copy: bool = True
    memory: bool | Literal["always"] = True  # "always": for a model in the cloud too
    editing: Literal["emacs", "vi"] = "emacs"
    notify: Literal["bell", "desktop", "off"] = "bell"
    notify_after: float = 30  # seconds with no key pressed
    web_search: SearchService | None = None
    lang: Language | None = None
    typos: TypoSettings = field(default_factory=TypoSettings)
    feishu: FeishuSettings = field(default_factory=FeishuSettings)

    @property
    def model_options(self) -> dict[str, Any]:
        return self.options | ({"num_ctx": self.num_ctx} if self.num_ctx else {})
