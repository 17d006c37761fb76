"""One server: finding a model on it, with first-run help when there is none."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from chat.backends.address import parse_address
from chat.backends.base import ModelInfo, UnknownModel, Unreachable
from chat.backends.connect import connect, other_api
from chat.backends.errors import brief
from chat.backends.ollama import Ollama
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.text.catalogue import Problem

if TYPE_CHECKING:
    from chat.firstrun.server import OwnServer
    from chat.input.dialogue import Dialogue

T = TypeVar("T")


def default_model(installed: list[str], last_used: str | None) -> str:
    """A cloud model is never among `installed`, so it is used only when named."""
    if last_used and {last_used, f"{last_used}:latest"}.intersection(installed):
        return last_used
    return installed[0]


class ModelServer:
    def __init__(self, settings: Settings, folders: Folders) -> None:
        """The one at `settings.host`, which is an address or a name from `[servers]`."""
        self.backend = connect(settings)
        self.name = settings.host if settings.host and settings.host in settings.servers else ""
        self.url = self.backend.url  # stays the same when a server of our own stands in
        self._is_chosen, self._folders = bool(settings.host), folders
        self._own: OwnServer | None = None

    async def models(self) -> list[str]:
        return await self._in_either_api(lambda: self.backend.models())

    async def models_starting_own(self, dialogue: "Dialogue") -> list[str]:
        """As a chat would see them without asking anything."""
        try:
            return await self.models()
        except Unreachable:
            if self._is_chosen:
                raise
        from chat.firstrun.server import ready_server

        await self._stand_in(lambda: ready_server(self._folders, dialogue))
        return await self.models()

    async def resolve(self, wanted: str, last_used: str | None, dialogue: "Dialogue") -> ModelInfo:
        try:
            return await self._in_either_api(lambda: self._find(wanted, last_used, dialogue))
        except Unreachable:
            if self._is_chosen:
                raise
        from chat.firstrun.server import ensure_server

        await self._stand_in(lambda: ensure_server(self._folders, dialogue))
        return await self._find(wanted, last_used, dialogue)

    async def describe(self, name: str) -> ModelInfo:
        """Of a model to chat with."""
        info = replace(await self.backend.describe(name), server=self.name)
        if info.only_embeds:
            raise Problem("firstrun.only_embeds", model=brief(info.full_name))
        return info

    async def obtain(self, name: str, dialogue: "Dialogue", *, ask: bool) -> str:
        from chat.firstrun.models import obtain

        return await obtain(self.backend, name, self._folders, dialogue, ask=ask)

    async def close(self) -> None:
        await self.backend.close()
        if self._own:
            self._own.close()
            self._own = None

    async def _stand_in(self, start: Callable[[], Awaitable["OwnServer"]]) -> None:
        await self.close()
        self._own = await start()
        assert isinstance(self.backend, Ollama)  # as no host is set
        self.backend.move_to(parse_address(self._own.url))

    async def _in_either_api(self, ask: Callable[[], Awaitable[T]]) -> T:
        backend = self.backend
        try:
            return await ask()
        except Problem as problem:
            # Its advice is for the Ollama of this machine, but this may be a tunnel's end.
            if self.name and problem.key == "backend.not_running":
                raise Unreachable("servers.down", url=self.url) from None
            if not (self._is_chosen and (other := await other_api(backend, problem))):
                raise
        self.backend = other
        await backend.close()
        return await ask()

    async def _find(self, wanted: str, last_used: str | None, dialogue: "Dialogue") -> ModelInfo:
        name = wanted or await self._choose(last_used, dialogue)
        if not name.startswith("hf:"):
            try:
                return await self.describe(name)
            except UnknownModel:
                # The @ of a server that is not in the settings: that is no model to download.
                if not self.backend.manages_models or "@" in name:
                    raise
        return await self.describe(await self.obtain(name, dialogue, ask=True))

    async def _choose(self, last_used: str | None, dialogue: "Dialogue") -> str:
        if installed := await self.backend.models():
            return default_model(installed, last_used)
        from chat.firstrun.models import offer_model

        return await offer_model(self.backend, self._folders, dialogue)
