"""Completion of commands, their arguments, and paths."""

import os
import re
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from chat.repl.chat import Chat
from chat.repl.commands.registry import COMMANDS
from chat.text.catalogue import Problem, tr

MAX_PATHS = 200
PATH_BEFORE_CARET = re.compile(r'(?<![A-Za-z0-9_.])(@"[^"]*|@[^\s"@]*)$|(\S*)$')


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        found = PATH_BEFORE_CARET.search(document.current_line_before_cursor[-500:])
        # A bare word is taken for a path only when the user presses Tab.
        if found and (found[1] or (found[2] and complete_event.completion_requested)):
            return islice(_paths(found[0]), MAX_PATHS)
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        found = await self._for_command(document.text_before_cursor)
        for completion in found or self.get_completions(document, complete_event):
            yield completion

    async def _for_command(self, typed: str) -> list[Completion]:
        if not (match := re.fullmatch(r"/([a-z]*)(?: (\S*))?", typed, re.IGNORECASE)):
            return []
        name, argument = match[1].lower(), match[2]
        if argument is None:
            return [
                Completion(f"/{command.name}", -len(typed), display_meta=tr(command.about))
                for command in COMMANDS.values()
                if command.name.startswith(name)
            ]
        if name in COMMANDS and (choices := COMMANDS[name].choices):
            with suppress(Problem):
                return [
                    Completion(choice.value, -len(argument), display_meta=choice.detail)
                    for choice in await choices(self._chat)
                    if argument.lower() in choice.value.lower()
                ]
        return []


def _paths(word: str) -> Iterator[Completion]:
    is_mention = word.startswith("@")
    folder, start = os.path.split(word.lstrip('@"') if is_mention else word)
    with (
        suppress(OSError, RuntimeError, ValueError),
        os.scandir(Path(folder).expanduser()) as listing,
    ):
        entries = (entry for entry in listing if entry.name.lower().startswith(start.lower()))
        for entry in sorted(entries, key=lambda entry: entry.name.lower()):
            if entry.name.startswith(".") and not start:
                continue
            name = entry.name + "/" * entry.is_dir()
            path = os.path.join(folder, name)  # noqa: PTH118 (keeps the folder as it was typed)
            if is_mention:
                path = '@"' + path + '"' * entry.is_file() if " " in path else f"@{path}"
            yield Completion(path, -len(word), display=name)
