"""One conversation with all its state: takes a message, and yields the events of its turn."""

import asyncio
from collections.abc import AsyncGenerator
from pathlib import Path

from chat.backends.base import Backend, Json
from chat.config.settings import Settings
from chat.core.approvals import Approver
from chat.core.context.meter import Meter
from chat.core.context.warming import Warmer
from chat.core.conversation import Conversation, FindModel
from chat.core.events import AnswerDelta, AnswerWasReasoning, Emit, Event, TurnEnded
from chat.core.file_changes import ChangeRecorder
from chat.core.memory import Memory
from chat.core.parts.checkpoints import Checkpoints
from chat.core.retrieval.retriever import Retriever
from chat.core.turn.loop import Turn
from chat.core.turn.rounds import Rounds
from sessions.messages import Message
from sessions.session import Session
from tools.workspace import Workspace


class Agent:
    def __init__(
        self,
        session: Session,
        workspace: Workspace,
        backend: Backend,
        approver: Approver,
        settings: Settings | None = None,
        *,
        notify: Emit = lambda event: None,
        find_model: FindModel | None = None,
        answer_format: str | Json | None = None,
        may_raise_window: bool = False,
        index_folder: Path | None = None,
        parts_folder: Path | None = None,
        memory: Memory | None = None,
    ) -> None:
        """`notify` gets the events that come while nobody is iterating over `run`."""
        self.session, self.workspace = session, workspace
        self.conversation = Conversation(
            session,
            workspace,
            backend,
            settings or Settings(),
            self._emit,
            find_model=find_model,
            answer_format=answer_format,
            memory=memory,
        )
        self.meter = Meter(self.conversation)
        self.warmer = Warmer(self.conversation, self.meter)
        self.retriever = Retriever(self.conversation, self.meter, index_folder)
        self._approver, self._notify = approver, notify
        self._may_raise_window, self._parts_folder = may_raise_window, parts_folder
        self._turn: asyncio.Task[None] | None = None
        self._events: asyncio.Queue[Event] | None = None

    async def run(
        self, message: Message | str, *, is_watched: bool = False
    ) -> AsyncGenerator[Event, None]:
        """The last event is `TurnEnded`. `is_watched`: its text goes to a reader, not a program.

        The turn is a task of its own, so it goes on if the consumer raises or leaves early.
        Cancelling the consumer stops it.
        """
        while self._turn and not self._turn.done():
            await asyncio.wait([self._turn])
        self.warmer.stop()
        self.retriever.pause()
        question = Message("user", message) if isinstance(message, str) else message
        rounds = Rounds(
            self.conversation,
            self.meter,
            self._approver,
            self.retriever,
            Checkpoints(self._parts_folder, self.session.id),
            self._may_raise_window,
        )
        events = self._events = asyncio.Queue[Event]()
        task = self._turn = asyncio.create_task(Turn(rounds, question, is_watched=is_watched).run())
        task.add_done_callback(lambda _: self.retriever.resume())
        # It may be asked for again, and only a reader can be told to forget the first.
        holds_answer = self.conversation.answer_format and not is_watched
        try:
            while not isinstance(event := await events.get(), TurnEnded):
                if not (holds_answer and isinstance(event, AnswerDelta | AnswerWasReasoning)):
                    yield event
            if holds_answer and event.answer:
                yield AnswerDelta(event.answer)
            yield event
        except asyncio.CancelledError:
            self.stop()
            await asyncio.wait([task])
            raise
        finally:
            if self._events is events:
                self._events = None
            while not events.empty():
                self._notify(events.get_nowait())

    def stop(self) -> bool:
        """Ends the turn in good order. False if there is none."""
        if not (turn := self._turn):
            return False
        # A task cancelled before its first step would never store the message or emit its end.
        turn.get_loop().call_soon(lambda: turn.cancelling() or turn.cancel())
        return self._events is not None or not turn.done()

    async def close(self) -> None:
        """Closes the session. The workspace and the back end may be shared, and stay open."""
        self.warmer.stop()
        if self._turn and self.stop():
            await asyncio.wait([self._turn])
        await self.retriever.close()
        await ChangeRecorder(self.conversation).record()  # those of a background command
        await self.conversation.writer.close(self.session.close)

    def _emit(self, event: Event) -> None:
        if self._events:
            self._events.put_nowait(event)
        else:
            self._notify(event)
