"""Completion of commands, their arguments, and paths."""

import os
import re
import time
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from chat.repl.chat import Chat
from chat.repl.commands.registry import COMMANDS, own_commands
from chat.text.catalogue import Problem, tr
from tools.util.threads import run_in_thread

MAX_PATHS = 200
MAX_NEAR = 20
LISTING_SECONDS = 5  # for which one listing of the working folder serves
PATH_BEFORE_CARET = re.compile(r'(?<![A-Za-z0-9_.])(@"[^"]*|@[^\s"@]*)$|(\S*)$')


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._listing: tuple[float, list[str]] = (0.0, [])  # until when it serves, and the paths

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
        found = found or list(self.get_completions(document, complete_event))
        for completion in found:
            yield completion
        for completion in await self._near(document, {each.text for each in found}):
            yield completion

    async def _near(self, document: Document, offered: set[str]) -> list[Completion]:
        """Paths at any depth that an `@` may mean, after those that start with it."""
        found = PATH_BEFORE_CARET.search(document.current_line_before_cursor[-500:])
        word = found[1] if found and found[1] else ""
        wanted = word.lstrip('@"')
        if len(wanted.encode()) < 2 or wanted.endswith("/") or wanted.startswith(("/", "~", "../")):
            return []
        if time.monotonic() > self._listing[0]:
            files = await run_in_thread(self._chat.services.workspace.file_paths)
            folders = {file[: file.rfind("/") + 1] for file in files} - {""}
            self._listing = time.monotonic() + LISTING_SECONDS, [*files, *folders]
        paths = await run_in_thread(lambda: nearest_paths(wanted, self._listing[1]))
        near = (Completion(_mention(path), -len(word), display=path) for path in paths)
        return [completion for completion in near if completion.text not in offered]

    async def _for_command(self, typed: str) -> list[Completion]:
        if not (match := re.fullmatch(r"/([\w-]*)(?: (.{0,200}))?", typed, re.IGNORECASE)):
            return []
        name, argument = match[1].lower(), match[2]
        if argument is None:
            built_in = {command.name: tr(command.about) for command in COMMANDS.values()}
            return [
                Completion(f"/{each}", -len(typed), display_meta=about)
                for each, about in (built_in | await own_commands(self._chat)).items()
                if each.startswith(name)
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
            yield Completion(_mention(path) if is_mention else path, -len(word), display=name)


def _mention(path: str) -> str:
    """A folder's quote stays open, for the rest of the path."""
    return '@"' + path + '"' * (not path.endswith("/")) if " " in path else f"@{path}"


def nearest_paths(wanted: str, paths: Iterable[str]) -> list[str]:
    """Those that hold the letters of `wanted` in order: best in the name, and best in one run."""
    wanted = wanted.lower()

    def is_in(text: str) -> bool:
        letters = iter(text)
        return all(letter in letters for letter in wanted)

    def rank(path: str) -> tuple[object, ...]:
        lower = path.lower()
        name = lower.rstrip("/").rpartition("/")[2]
        fits = name.startswith(wanted), wanted in name, wanted in lower, is_in(name)
        return [not fit for fit in fits], len(name), len(path), path

    return sorted((path for path in paths if is_in(path.lower())), key=rank)[:MAX_NEAR]
