"""How much of the model's window a conversation takes."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from chat.backends.base import Json, Request, tool_names
from chat.backends.tokens import Estimator
from chat.core.conversation import Conversation
from chat.core.events import Waiting
from chat.text.catalogue import Problem
from sessions.messages import Message

TEMPLATE_TOKENS = 5  # around each message
IMAGE_TOKENS = 800
MAX_REPLY_ROOM = 4096
SAMPLES, SAMPLE_CHARACTERS = 8, 40


class Meter:
    """The server's last count, plus an estimate of what was added since."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.windows: dict[tuple[str, int | None], int | None] = {}
        self._estimators: dict[str, Estimator] = {}
        self._counted: tuple[object, int, int] = (None, 0, 0)  # state, messages, tokens

    @property
    def window(self) -> int | None:
        return self.windows.get(self._window_key)

    @property
    def limit(self) -> int | None:
        """The most that a prompt may take, leaving room for the reply."""
        return self.window and self.window - min(self.window // 4, MAX_REPLY_ROOM)

    async def learn_window(self, *, quietly: bool = False) -> None:
        """Loads the model if need be: only then does the server tell the real window."""
        conversation, key = self._conversation, self._window_key
        if key not in self.windows:
            if not quietly:
                conversation.emit(Waiting("loading"))
            window = await conversation.backend.window(conversation.request())
            self.windows[key] = window

    async def set_window(self, size: int | None, *, quietly: bool = False) -> None:
        """None is the server's default. If the server does not grant `size`, nothing changes."""
        conversation = self._conversation
        before = conversation.options
        conversation.options = {name: value for name, value in before.items() if name != "num_ctx"}
        if size:
            conversation.options["num_ctx"] = size
        try:
            await self.learn_window(quietly=quietly)
            if size and self.window and self.window < size:
                raise Problem("context.not_granted", asked=size, window=self.window)
        except BaseException:
            conversation.options = before
            raise

    def used(self) -> int:
        session = self._conversation.session
        state, length, tokens = self._counted
        if state != self._state(length):
            length, tokens = 0, self.fixed() + self.estimator.count(session.summary or "")
        added = self._conversation.history[length:]
        length, tokens = length + len(added), tokens + self.count(added)
        self._counted = self._state(length), length, tokens
        return tokens

    def fixed(self) -> int:
        """The system prompt and the tool definitions."""
        return self.count(self._conversation.opening(None)) + self.tools(self._conversation.tools)

    def tools(self, definitions: Sequence[Json]) -> int:
        if definitions and self._conversation.is_guided:
            return self.estimator.count(self._conversation.guide(definitions))
        return self.estimator.count(_json(definitions)) if definitions else 0

    def count(self, messages: Iterable[Message]) -> int:
        return sum(
            TEMPLATE_TOKENS
            + self.estimator.count(_text(message))
            + IMAGE_TOKENS * sum(file.kind == "image" for file in message.attachments)
            for message in self._conversation.as_sent(messages)
        )

    def correct(self, request: Request, tokens: int, reply: Message | None = None) -> None:
        """Takes the server's count for `request`: the history, less a `reply` added since."""
        added = self.count([reply] if reply else [])
        has_images = any(
            file.kind == "image" for message in request.messages for file in message.attachments
        )
        # Learning reads the whole prompt, so it is kept for when the estimate was off.
        if abs(self.used() - added - tokens) > tokens / 20 and not has_images:
            texts = [*map(_text, request.messages), _json(request.tools) if request.tools else ""]
            self._learn(texts, tokens)
            added = self.count([reply] if reply else [])
        length = len(self._conversation.history)
        self._counted = self._state(length), length, tokens + added

    async def sample(self, text: str) -> None:
        """Has the server count a little of `text`, where tokenizers differ threefold on it."""
        if len(text.encode()) < 1.2 * len(text):
            return
        starts = range(0, len(text), -(-len(text) // SAMPLES))
        part = "\n".join(text[start : start + SAMPLE_CHARACTERS] for start in starts)
        request = self._conversation.request([Message("user", part)])
        with suppress(Problem):
            usage = await self._conversation.backend.warm(request)
            self._learn([part], usage.prompt_tokens)
            self.forget()

    def forget(self) -> None:
        """Earlier messages have changed, so the next reading starts afresh."""
        self._counted = (None, 0, 0)

    @property
    def estimator(self) -> Estimator:
        model = self._conversation.model
        if model not in self._estimators:
            state = self._conversation.session.settings.get("estimator", {}).get(model)
            self._estimators[model] = Estimator(state)
        return self._estimators[model]

    @property
    def _window_key(self) -> tuple[str, int | None]:
        return self._conversation.model, self._conversation.options.get("num_ctx")

    def _learn(self, texts: list[str], tokens: int) -> None:
        self.estimator.learn(texts, tokens)
        learnt = {self._conversation.model: self.estimator.state()}
        self._conversation.session.settings["estimator"] = learnt

    def _state(self, length: int) -> object:
        """All that a count of the first `length` messages depends on."""
        conversation, session = self._conversation, self._conversation.session
        last = conversation.history[length - 1 : length] if length else []
        tools = tool_names(conversation.tools), conversation.mode
        sizes = [len(message.content) for message in last]
        return conversation.model, conversation.system, session.summary, tools, last, sizes


def _text(message: Message) -> str:
    calls = (call.name + _json(call.arguments) for call in message.calls)
    return "".join((message.thinking, message.prompt, *calls))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
