"""Mirrors a chat's events to Feishu. `handle` returns at once; background tasks do the sending."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from chat.config.settings import FeishuSettings
from chat.core.approvals import Approver
from chat.core.events import Event, TurnEnded, TurnStarted
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.templates import Templates
from chat.feishu.client.api import AppApi, make_api
from chat.feishu.client.errors import as_warning
from chat.feishu.client.sender import Sender, Timing
from chat.feishu.receiving.clicks import mailbox_id
from chat.feishu.receiving.inbox_thread import InboxThread
from chat.feishu.receiving.receiver import Receiver
from chat.feishu.replies.card_writer import CardWriter, Controls
from chat.feishu.replies.destination import Destination
from chat.text.catalogue import Language, Problem

if TYPE_CHECKING:
    from chat.feishu.bot.steering import Steering
    from chat.repl.controller import Controller

_DEFAULT_TIMING = Timing()


class Mirror:
    def __init__(
        self,
        settings: FeishuSettings,
        *,
        folder: Path,
        store_file: Path,
        approvals: Approver,
        language: Language,
        notify: Callable[[Event], None],
        timing: Timing = _DEFAULT_TIMING,
        saves: bool = False,
    ) -> None:
        """Raises `Problem` if the settings are incomplete. `saves`: the session is stored."""
        api = make_api(settings, timing.request_timeout)
        self._settings, self._notify = settings, notify
        self._sender = Sender(api, timing, notify)
        self._make_cards = lambda: CardFactory(
            Templates(settings.template_path),
            language,
            folder,
            api.max_card_bytes,
            mailbox_id(store_file),
        )
        self._cards: CardFactory | None = None
        self._loading = asyncio.Lock()
        self.takes_approvals = self._sender.can_update and bool(settings.approvers)
        self._receiver: Receiver | None = None
        if self.takes_approvals:
            warn, retry_delay = self._sender.warn, 2 * timing.interval
            self._receiver = Receiver(settings, store_file, language, warn, retry_delay)
        self._inbox: InboxThread | None = None
        if saves and self._sender.can_update:
            self._inbox = InboxThread(store_file, settings.app_id, notify)
        self._writer = CardWriter(self._load_cards, approvals, self._receiver, self._inbox)
        self._steering: Steering | None = None

    def join(self, controller: "Controller") -> None:
        """Lets approvers stop a reply from its card and, in a chat, go on by replying to it."""
        chat, api = controller.chat, self._sender.api
        self._writer.controls = Controls(lambda: chat.conversation.model, controller.stop)
        if self._receiver and self._inbox and not chat.services.mode.one_shot:
            from chat.feishu.bot.reception import Reception
            from chat.feishu.bot.steering import Steering

            assert isinstance(api, AppApi)
            timing, receiver = self._sender.timing, self._receiver
            reception = Reception(self._settings, api, timing, receiver, self._inbox, self._notify)
            self._steering = Steering(controller, reception, self._writer)

    def handle(self, event: Event) -> None:
        if self._sender.closing.is_set():
            return
        writer = self._writer
        if not writer.next_destination:
            writer.next_destination = Destination(self._sender)
        writer.handle(event)
        if isinstance(event, TurnEnded):
            writer.next_destination = None
        if self._steering and isinstance(event, TurnStarted | TurnEnded):
            self._steering.check_session()

    async def unreachable(self) -> None:
        """Returns once it is known that no click can come for the pending approval."""
        if self.takes_approvals:
            await self._writer.unreachable()

    async def close(self) -> None:
        """Waits for the final cards while writes succeed, and gives up once they stall."""
        sender = self._sender
        sender.closing.set()
        self._writer.end_reply(TurnEnded("cancelled", ""))
        try:
            if self._steering:
                await self._steering.close()
            if not await sender.wait_unless_stalled(self._writer.tasks):
                silence = Problem("feishu.no_answer", host=sender.api.host)
                sender.warn(sender.errors[-1] if sender.errors else silence)
        finally:
            await self._writer.cancel()
            await sender.api.aclose()
            if self._receiver:
                await self._receiver.close()
            if self._inbox:
                await self._inbox.close()

    async def _load_cards(self) -> CardFactory:
        async with self._loading:
            if not self._cards:
                await self._sender.api.load()  # first, or a card would age between layout and send
                self._cards = await asyncio.to_thread(self._make_cards)
                for problem in self._cards.templates.problems:
                    self._notify(as_warning(problem))
        return self._cards
