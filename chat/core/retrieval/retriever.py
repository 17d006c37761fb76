"""The folders in play in a session. The index is loaded only once there is one."""

import re
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from chat.backends.base import tool_names
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.prompting.long_text import texts_of
from chat.core.sources import own_attachments
from sessions.messages import Message, ToolCall
from tools.index.scope import Scope
from tools.prepared import Prepared
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from chat.core.retrieval.choosing import Chooser
    from chat.core.retrieval.library import Library

LONG_TEXT_TURNS = 20  # for which a text that fitted no window is searched again
# Several words with no sign of code or a regex. Anything else wants exact matches.
_PLAIN_WORDS = r"(?=.*(?:\S\s+\S|[\u3400-\u9fff]{3}))[^\\^$*+|()\[\]{}_=<>]+"


class Retriever:
    """`cache` is the folder for indexes. With none, they live in memory."""

    def __init__(self, conversation: Conversation, meter: Meter, cache: Path | None) -> None:
        self._conversation, self._meter, self._cache = conversation, meter, cache
        self._library: Library | None = None

    @property
    def scopes(self) -> list[Scope]:
        return [Scope(*each) for each in self._conversation.session.settings.get("folders", ())]

    def add(self, folder: Path, glob: str = "") -> None:
        """Every later question is answered from it. That needs no tools."""
        root = self._conversation.workspace.access.resolve(str(folder))
        self._keep([*self.scopes, Scope(str(root), glob)])

    def drop(self, scope: Scope) -> None:
        self._keep([each for each in self.scopes if each != scope])
        if self._library:
            self._library.forget(scope)

    async def attach(self, question: Message) -> None:
        """Adds passages to the stored `question`. The window and the tools must be known."""
        if was_sent := "own_attachments" in question.details:  # the files may have changed since
            question.attachments = own_attachments(question)
            question.details.pop("sources", None)
            self._meter.forget()
        named = [Scope(root, glob) for _, root, glob in question.details.get("folders", ())]
        scopes = list(dict.fromkeys([*self.scopes, *named]))
        texts = await self._long_texts(question)
        if scopes or texts:
            await (await self._load()).attach(question, scopes, named, texts)
            self._keep(scopes)
        if scopes or texts or was_sent:
            await self._conversation.update(question)

    async def prepare(self, call: ToolCall) -> Prepared | None:
        """Answers `search_files` from the index, if it asks a folder in play for some words.

        A tool of its own would be added in mid-chat, and cost the server its whole cache.
        """
        if call.name != "search_files" or not self.scopes:
            return None
        path, words = call.arguments.get("path"), call.arguments.get("pattern")
        is_offered = call.name in tool_names(self._conversation.tools)
        if not (is_offered and isinstance(path, str) and isinstance(words, str)):
            return None
        if call.arguments.get("glob") or not re.fullmatch(_PLAIN_WORDS, words[:1000]):
            return None
        access = self._conversation.workspace.access
        names = (path.rstrip("/") + "/", path)
        scopes = [s for s in self.scopes if s.name(access) in names or s.root == path.rstrip("/")]
        return await (await self._load()).search_again(scopes, words) if scopes else None

    def pause(self) -> None:
        """A turn begins, and needs the server."""
        if self._library:
            self._library.pause()

    def resume(self) -> None:
        if self._library:
            self._library.resume()

    async def close(self) -> None:
        if self._library:
            await self._library.close()

    async def _long_texts(self, question: Message) -> dict[str, str]:
        """Those of the latest question whose texts fitted no window, unless this has its own."""
        session = self._conversation.session
        if not session.settings.get("long_text") or texts_of(question):
            return {}
        # From the store, as that turn is large, and so the first to be summarised.
        earlier = await self._conversation.writer.call(session.last_turns, LONG_TEXT_TURNS + 1)
        for message in reversed(earlier):
            if "stand_ins" in message.details and not message.details.get("in_parts"):
                return {file.name: file.data for file in texts_of(message)}
        return {}

    def _keep(self, scopes: list[Scope]) -> None:
        self._conversation.session.settings["folders"] = list(map(list, dict.fromkeys(scopes)))
        self._conversation.save_settings()

    async def _load(self) -> "Chooser":
        await run_in_thread(lambda: import_module("chat.core.retrieval.choosing"))
        return self._chooser

    @cached_property
    def _chooser(self) -> "Chooser":
        from chat.core.retrieval.choosing import Chooser
        from chat.core.retrieval.library import Library

        self._library = Library(self._conversation, self._cache)
        return Chooser(self._conversation, self._meter, self._library)
