"""The message of a guided turn: what its wording shows, and short questions about it."""

from collections.abc import Sequence

from chat.backends.base import Json
from chat.core.prompting.intent import Intent
from chat.core.prompting.language import reply_language
from chat.core.turn.rounds import Rounds
from sessions.messages import Message
from tools.util.text import brief

FOLLOW_UP = 60  # characters


class Task:
    def __init__(self, rounds: Rounds, question: Message) -> None:
        self.rounds, self.question = rounds, question
        self.conversation = conversation = rounds.conversation
        self.intent = Intent.of(question)
        self.only_looks = False  # it proves to be a look-up, and has no word of change
        self.text = brief(question.content, 300)
        self.language = "" if conversation.has_own_system else reply_language(question.content)

    @property
    def options(self) -> Json:
        options: Json = {}
        if not self.conversation.thinks:  # greedy reasoning falls into loops
            if not self.question.details.get("is_retry"):  # or it would take the same steps again
                options["temperature"] = 0
            if self.conversation.backend.manages_models:
                options["repeat_penalty"] = 1  # a penalty alters what must be copied
        return options

    @property
    def is_local(self) -> bool:
        """Whether it names a file, or points to the working folder."""
        return bool(self.rounds.named_files or self.intent.points_here)

    @property
    def may_remove(self) -> bool:
        """A short message, such as "the next one too", may go on with the order before it."""
        asked = [message for message in self.conversation.history if message.role == "user"]
        goes_on = len(self.text) <= FOLLOW_UP and len(asked) > 1
        return self.intent.may_remove or (goes_on and Intent.of(asked[-2]).may_remove)

    async def ask(
        self, question: str, key: str, choices: Sequence[str], **values: str
    ) -> str | None:
        question = question.format(text=self.text, **values)
        return await self.rounds.choose(question, key, choices, self.options)

    async def yes_or_no(self, question: str, **values: str) -> str | None:
        return await self.ask(question, "answer", ("yes", "no"), **values)
