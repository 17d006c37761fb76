"""Brings the approvers' messages to the session that is open in this terminal."""

import asyncio
from functools import partial

from chat.core.errors import as_notice
from chat.core.events import Notice
from chat.feishu.bot.reception import Reception, Request
from chat.feishu.bot.responder import MAX_WAITING, Responder, at_once
from chat.feishu.replies.card_writer import CardWriter
from chat.repl.controller import Controller
from chat.repl.mirror_switch import RemoteMessage
from chat.text.catalogue import Problem
from sessions.errors import StoreError
from sessions.inbox import Inbox

_IN_USE_SECONDS = 0.2
_RETRY_SECONDS = 30


class Steering:
    def __init__(self, controller: Controller, reception: Reception, writer: CardWriter) -> None:
        self._controller, self._chat = controller, controller.chat
        self._reception, self._responder = reception, Responder(reception, writer)
        self._queue = self._chat.services.mirror.queue
        self._chat.services.mirror.on_session_change = self.check_session
        self._queued: dict[RemoteMessage, Request] = {}
        self._task = asyncio.create_task(self._run())

    def check_session(self) -> None:
        """For when the terminal may have stored its session, or turned to another."""
        self._reception.wake()

    async def close(self) -> None:
        """What is still queued stays in the inbox, for the bot."""
        self._task.cancel()
        await asyncio.wait([self._task])
        self._withdraw()
        await self._responder.close()

    async def _run(self) -> None:
        inbox = self._reception.inbox
        while True:
            while not self._chat.session.stored:  # so no card leads to it yet
                await self._reception.wait()
            session = self._chat.session.id
            try:
                if await inbox.call(partial(Inbox.start_reading, session=session)):
                    await self._read(session)
                    inbox.save_later(partial(Inbox.stop_reading, session=session))
                else:
                    await asyncio.sleep(_IN_USE_SECONDS)
            except StoreError as error:
                self._chat.services.listeners.emit(as_notice(error, "warning"))
                await asyncio.sleep(_RETRY_SECONDS)

    async def _read(self, session: str) -> None:
        """Until the terminal turns to another session."""
        reception = self._reception
        reception.receiver.start()
        reception.read_again()
        while self._chat.session.id == session:
            try:
                for request in await reception.requests(is_bot=False):
                    await self._accept(request, session)
            except (Problem, StoreError) as error:
                self._chat.services.listeners.emit(as_notice(error, "warning"))
                await asyncio.sleep(_RETRY_SECONDS)
                reception.read_again()
        for request in self._withdraw():
            self._responder.release(request)

    async def _accept(self, request: Request, session: str) -> None:
        reception, responder = self._reception, self._responder
        if any(each.incoming.id == request.incoming.id for each in self._queued.values()):
            return
        is_new = request.is_command("new")
        if is_new and await reception.inbox.call(lambda inbox: inbox.has_reader()):
            return  # the bot answers it
        if not await reception.assign(request, only=session):
            return
        if is_new:
            await responder.say(request, "note", Notice("bot.new_needs_bot"))
        elif request.is_command("stop", "help") and not request.is_late:
            stopped = await self._stop() if request.is_command("stop") else 0
            await responder.say(request, "note", at_once(request, stopped=stopped))
        elif len(self._queued) >= MAX_WAITING:
            full = Notice("bot.too_many_waiting", {"most": MAX_WAITING})
            await responder.say(request, "failed", full)
        else:
            message = RemoteMessage(request.content.draft.text, partial(self._answer, request))
            self._queued[message] = request
            self._queue.put(message)
            # Feishu may deliver them in another order than they were written in.
            for each, queued in sorted(self._queued.items(), key=lambda at: at[1].incoming.sent):
                if queued.incoming.sent > request.incoming.sent and self._queue.remove(each):
                    self._queue.put(each)
            responder.tell_if_it_waits(request, _reason)
            self._chat.screen.refresh()

    async def _stop(self) -> int:
        withdrawn, was_busy = self._withdraw(), self._controller.stop()
        for request in withdrawn:
            await self._responder.say(request, "cancelled", Notice("bot.withdrawn"))
        return len(withdrawn) + was_busy

    def _withdraw(self) -> list[Request]:
        queued, self._queued = self._queued, {}
        return [request for message, request in queued.items() if self._queue.remove(message)]

    async def _answer(self, request: Request) -> None:
        chat = self._chat
        self._queued = {key: each for key, each in self._queued.items() if each is not request}
        if chat.session.id != request.session:
            return self._responder.release(request)
        try:
            send = partial(chat.send, may_return=False)
            return await self._responder.answer(request, chat.agent, chat.services, send)
        except asyncio.CancelledError:
            if not chat.is_over:  # Esc, before the turn had begun
                await self._responder.say(request, "cancelled", Notice("bot.withdrawn"))
            raise


async def _reason() -> str:
    return "bot.waits_in_line"
