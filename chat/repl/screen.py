"""What a chat needs of its front end, be that the drawn terminal or plain lines."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from chat.core.events import Level
from chat.input.draft import Draft
from sessions.messages import Message

if TYPE_CHECKING:
    from chat.repl.clipboard import Copied


class Choice(NamedTuple):
    value: str
    label: str
    detail: str = ""


Finder = Callable[[str], Sequence[Choice]]


class Screen(Protocol):
    keys: dict[str, str]  # for /help, each with a catalogue key

    async def read(self) -> Draft:
        """The next message or command. Raises EOFError when the user leaves."""

    def notify(self, text: str, level: Level = "info") -> None: ...

    def echo(self, command: str) -> None:
        """Shows a command that is about to run."""

    def refresh(self) -> None:
        """The model, the session or the use of the window may have changed."""

    def table(self, rows: Sequence[tuple[str, str]]) -> None:
        """Names, each with a line about it."""

    def show(self, text: str, form: Literal["text", "diff"]) -> None:
        """Output, with every character and space of it."""

    def recap(self, turns: Sequence[list[Message]]) -> None:
        """Shows stored turns again."""

    def restore_draft(self, draft: Draft | None) -> None:
        """Returns a message, and any others that were queued, to the prompt."""

    def offer(self, text: str, command: str, *, then_send: bool = False) -> None:
        """Lets the user run `command`, and perhaps send the draft after it, with least effort."""

    async def pick(self, title: str, find: Finder) -> str | None: ...

    async def edit(self, text: str) -> str:
        """In the user's editor."""

    async def copy(self, text: str) -> "Copied": ...

    def end_turn(self, copying: asyncio.Task[str] | None) -> None:
        """Follows each turn's end. The task tells what became of the copy of its answer."""


def among(choices: Sequence[Choice]) -> Finder:
    return lambda typed: [choice for choice in choices if typed.lower() in choice.label.lower()]
