"""What is done while the user reads and types, so that the next answer starts at once."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from chat.backends.base import Request
from chat.core.context.compaction import compact, oldest_turns
from chat.core.context.meter import Meter
from chat.core.context.tool_choice import choose_tools
from chat.core.conversation import Conversation
from chat.core.prompting.surroundings import attach_surroundings
from chat.text.catalogue import Problem
from sessions.messages import Message

CACHE_LIFE = 240  # seconds; Ollama unloads a model after five idle minutes


class Warmer:
    def __init__(self, conversation: Conversation, meter: Meter) -> None:
        self._conversation, self._meter = conversation, meter
        self._on_change: Callable[[], None] = lambda: None
        self._task: asyncio.Task[None] | None = None
        self._cached: object = None
        self._cached_at = 0.0

    def start(self, on_change: Callable[[], None]) -> None:
        """`on_change` is called when more is known about the use of the window."""
        self.stop()
        self._on_change = on_change
        self._task = asyncio.create_task(self._work())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def user_is_typing(self) -> None:
        if self._cached and time.monotonic() > self._cached_at + CACHE_LIFE:
            self._cached = None
            self.start(self._on_change)

    def mark_cached(self) -> None:
        """The server has just read the history as it stands."""
        self._cached, self._cached_at = self._state(), time.monotonic()

    async def _work(self) -> None:
        conversation, meter = self._conversation, self._meter
        if conversation.info is None:
            return
        # Whatever fails here fails again in the next turn, which reports it.
        with suppress(Problem):
            await conversation.prepare()
            if self._may_warm():
                await meter.learn_window(quietly=True)
                await conversation.settle_tools()
                choose_tools(conversation, meter, None)
            await self._compact_early()
            self._on_change()
            fits = meter.limit is None or meter.used() <= meter.limit
            if self._may_warm() and fits and self._cached != self._state():
                request = await self._next_request()
                usage = await conversation.backend.warm(request)
                self.mark_cached()
                if usage.prompt_tokens and conversation.session.messages:
                    meter.correct(request, usage.prompt_tokens)
                    self._on_change()

    async def _next_request(self) -> Request:
        """With a stand-in for the next message: some templates render a last turn differently."""
        conversation = self._conversation
        history = [*conversation.history, Message("user", "…")]
        if conversation.shows_surroundings:
            await attach_surroundings(conversation.workspace, history)
        return conversation.request_for(conversation.session.summary, history, "")

    async def _compact_early(self) -> None:
        conversation, meter = self._conversation, self._meter
        if not meter.window or not meter.limit:
            return
        margin = meter.window // 10
        if meter.used() > meter.limit - margin:
            turns = oldest_turns(conversation, meter, meter.limit)
            if sum(map(meter.count, turns[-50:])) > 2 * margin:
                await compact(conversation, meter, turns)

    def _may_warm(self) -> bool:
        backend, info = self._conversation.backend, self._conversation.info
        warm = self._conversation.settings.warm
        is_ours = backend.is_local and backend.manages_models and not (info and info.cloud)
        return warm == "always" or (warm == "local" and is_ours)

    def _state(self) -> object:
        session = self._conversation.session
        return (
            self._conversation.request((), self._conversation.tools),
            self._conversation.system,
            session.summary,
            session.messages[-1:],
        )
