"""Finding a server and a model to chat with, with first-run help when there is none."""

from typing import TYPE_CHECKING

from chat.backends.address import parse_address
from chat.backends.base import ModelInfo, UnknownModel, Unreachable
from chat.backends.connect import connect
from chat.backends.ollama import Ollama
from chat.config.folders import Folders
from chat.config.settings import Settings

if TYPE_CHECKING:
    from chat.firstrun.server import OwnServer
    from chat.input.dialogue import Dialogue


def default_model(installed: list[str], last_used: str | None) -> str:
    """A cloud model is never among `installed`, so it is used only when named."""
    if last_used and {last_used, f"{last_used}:latest"}.intersection(installed):
        return last_used
    return installed[0]


class Connection:
    dialogue: "Dialogue"  # the front end's, set before the first turn

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self.backend = connect(settings)
        self.name = self.backend.url  # stays the same when a server of our own stands in
        self._settings, self._folders = settings, folders
        self._own: OwnServer | None = None

    async def resolve(self, wanted: str | None, last_used: str | None) -> ModelInfo:
        try:
            return await self._find(wanted, last_used)
        except Unreachable:
            if self._settings.host:
                raise
        from chat.firstrun.server import ensure_server

        await self.close()
        self._own = await ensure_server(self._folders, self.dialogue)
        assert isinstance(self.backend, Ollama)  # as no host is set
        self.backend.move_to(parse_address(self._own.url))
        return await self._find(wanted, last_used)

    async def obtain(self, name: str, *, ask: bool) -> str:
        from chat.firstrun.models import obtain

        return await obtain(self.backend, name, self._folders, self.dialogue, ask=ask)

    async def close(self) -> None:
        await self.backend.close()
        if self._own:
            self._own.close()
            self._own = None

    async def _find(self, wanted: str | None, last_used: str | None) -> ModelInfo:
        name = wanted or await self._choose(last_used)
        if not name.startswith("hf:"):
            try:
                return await self.backend.describe(name)
            except UnknownModel:
                if not self.backend.manages_models:
                    raise
        return await self.backend.describe(await self.obtain(name, ask=True))

    async def _choose(self, last_used: str | None) -> str:
        if installed := await self.backend.models():
            return default_model(installed, last_used)
        from chat.firstrun.models import offer_model

        return await offer_model(self.backend, self._folders, self.dialogue)
