"""A chat from start to exit: reads input, and runs one message or command at a time."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from chat.core.events import TurnEnded
from chat.input.draft import Draft
from chat.repl.chat import Chat
from chat.repl.commands.own_command import run_own_command
from chat.repl.commands.parts import message_after_command
from chat.repl.mirror_switch import RemoteMessage
from chat.text.catalogue import tr

MAX_HISTORY_ENTRY = 200_000  # characters; the session itself holds a longer message
ASK_FOR_CODE = "Reply with one fenced code block."


class Controller:
    def __init__(self, chat: Chat, input_history: list[str]) -> None:
        """`input_history` is what was entered in earlier runs, newest first."""
        self.chat, self._input_history = chat, input_history
        self._job: asyncio.Task[Any] | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None and not self._job.done()

    async def run(self) -> None:
        chat = self.chat
        await chat.introduce()
        try:
            await self._run(self._connect())
            while not chat.is_over:
                chat.agent.warmer.start(chat.refresh)
                entered = await self._next()
                chat.agent.warmer.stop()
                await self._run(
                    self._handle(entered) if isinstance(entered, Draft) else entered.answer()
                )
        except EOFError:
            pass
        finally:
            chat.agent.warmer.stop()
            await asyncio.gather(*chat.background)

    async def answer_once(self, draft: Draft, *, in_parts: bool = False) -> TurnEnded | None:
        async def answer() -> TurnEnded:
            # Only from the command line: piped text is not the user's own.
            own = None if draft.pasted else await self._expand(draft)
            question = await self.chat.message_from(own or draft, in_parts=in_parts)
            if self.chat.services.mode.only_code:
                question.typed = question.typed or question.content
                question.content += f"\n\n{ASK_FOR_CODE}"
            return await self.chat.send(question)

        self.chat.warn_of_other_folder()
        try:
            end: TurnEnded | None = await self._run(answer())
        finally:
            await asyncio.gather(*self.chat.background)
        return end

    def stop(self) -> bool:
        """Stops the reply or command under way. False if there is none."""
        if self._job and self.is_busy and not self.chat.agent.stop() and not self._job.cancelling():
            self._job.cancel()
        return self.is_busy

    def end(self) -> None:
        self.chat.is_over = True
        self.stop()

    def accept(self, draft: Draft, *, is_next: bool = True) -> bool:
        """Notes what was entered. True if it is a command that need not wait, and has been run."""
        from chat.repl.commands.registry import runs_at_once  # a one-shot run needs no commands

        if len(draft.text) <= MAX_HISTORY_ENTRY:
            self.add_to_history(draft)
        if not (is_next and self.is_busy and draft.command and runs_at_once(*draft.command)):
            return False
        running = self.chat.start(self._handle(draft))
        running.add_done_callback(lambda _: self.chat.is_over and self.stop())
        return True

    def add_to_history(self, draft: Draft) -> None:
        chat, services = self.chat, self.chat.services
        entry = services.workspace.mask(draft.for_history())
        self._input_history.insert(0, entry)
        chat.conversation.writer.save_later(
            services.storage.store.add_input, chat.session.id, entry
        )

    def earlier_inputs(self) -> list[Draft]:
        """Newest first."""
        return list(map(Draft.from_history, dict.fromkeys(self._input_history)))

    def user_is_typing(self) -> None:
        if not self.is_busy:
            self.chat.agent.warmer.user_is_typing()

    async def _next(self) -> Draft | RemoteMessage:
        """What was typed goes before what came through the mirror."""
        mirror = self.chat.services.mirror
        while mirror.active:
            reading = asyncio.create_task(self.chat.screen.read())
            tasks = reading, asyncio.create_task(mirror.queue.wait())
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
            if not reading.cancelled():
                return reading.result()
            if mirror.queue.messages:
                return mirror.queue.messages.pop(0)
        return await self.chat.screen.read()

    async def _connect(self) -> None:
        with self.chat.waiting(tr("screen.connecting")):
            await self.chat.conversation.prepare()

    async def _expand(self, draft: Draft) -> Draft | None:
        if not draft.text.startswith(("/", "／")):
            return None
        from chat.repl.commands.registry import expand_own

        return await expand_own(self.chat, draft)

    async def _handle(self, draft: Draft) -> None:
        from chat.repl.commands.registry import run_command

        if command := draft.shell_command:
            await run_own_command(self.chat, command)
            return
        parts = message_after_command(draft)
        try:
            meant = parts or await self._expand(draft)
            if not meant and draft.command and await run_command(self.chat, *draft.command):
                return
            question = await self.chat.message_from(meant or draft, in_parts=bool(parts))
        except Exception:
            # A short command is sooner typed again than cleared away.
            if not draft.command or len(draft.command[1].split()) > 2:
                self.chat.screen.restore_draft(draft)
            raise
        if parts:
            await self.chat.send(question)
            return
        question.attachments += tuple(self.chat.outputs)
        await self.chat.send(question)
        if question in self.chat.session.messages:  # and not back at the prompt
            self.chat.outputs.clear()

    async def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        """As a task of its own, which `stop` can cancel without ending the chat."""
        job = self._job = self.chat.start(work)
        try:
            await asyncio.wait([job])
        finally:
            if self.stop():
                await asyncio.wait([job])
        self.chat.refresh()
        if not job.cancelled():
            return job.result()
        if not self.chat.is_over:
            self.chat.screen.notify(tr("screen.stopped"))
            self.chat.screen.restore_draft(None)
        return None
