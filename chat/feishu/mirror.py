"""Mirrors a chat's events to Feishu. `handle` returns at once; background tasks do the sending."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from chat.config.settings import FeishuSettings
from chat.core.approvals import Approver
from chat.core.errors import as_problem
from chat.core.events import (
    Event,
    Indexing,
    Notice,
    PartStarted,
    TaskEnded,
    ToolChanged,
    ToolOutput,
    TurnEnded,
    TurnStarted,
)
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.templates import Templates
from chat.feishu.client.api import make_api
from chat.feishu.client.errors import ContentRejected, as_warning
from chat.feishu.client.sender import OutgoingMessage, Sender, Timing
from chat.feishu.receiving.clicks import mailbox_id
from chat.feishu.receiving.receiver import Receiver
from chat.feishu.replies.pending_approval import PendingApproval
from chat.feishu.replies.reply_cards import ReplyCards
from chat.text.catalogue import Language, Problem

logger = logging.getLogger(__name__)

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
        notify: Callable[[Notice], None],
        timing: Timing = _DEFAULT_TIMING,
    ) -> None:
        """Raises `Problem` if the settings are incomplete."""
        api = make_api(settings, timing.request_timeout)
        self._sender = Sender(api, timing, notify)
        self._approvals, self._notify = approvals, notify
        self._load_cards = lambda: CardFactory(
            Templates(settings.template_path),
            language,
            folder,
            api.max_card_bytes,
            mailbox_id(store_file),
        )
        self._cards: CardFactory | None = None
        self._loading = asyncio.Lock()
        self.takes_approvals = self._sender.can_update and bool(settings.approvers)
        self._listener: Receiver | None = None
        if self.takes_approvals:
            warn, retry_delay = self._sender.warn, 2 * timing.interval
            self._listener = Receiver(settings, store_file, language, warn, retry_delay)
        self._reply: ReplyCards | None = None
        self._reply_order = asyncio.Lock()
        self._pending: dict[str, PendingApproval] = {}  # by call id
        self._tasks: set[asyncio.Task[None]] = set()

    def handle(self, event: Event) -> None:
        if self._sender.closing.is_set() or isinstance(
            event, Notice | ToolOutput | Indexing | PartStarted
        ):
            return
        if isinstance(event, ToolChanged):
            self._track_approval(event)
        match event:
            case TaskEnded():
                self._spawn(partial(self._announce_task, event))
            case TurnStarted():
                self._start_reply(event.model)
            case TurnEnded():
                self._end_reply(event)
            case _ if self._reply:
                self._reply.apply(event)

    async def unreachable(self) -> None:
        """Returns once it is known that no click can come for the pending approval."""
        if not self.takes_approvals:
            return
        while not self._pending:  # the caller may be ahead of the event
            await asyncio.sleep(0.05)
        await next(reversed(self._pending.values())).wait_until_unreachable()

    async def close(self) -> None:
        """Waits for the final cards while writes succeed, and gives up once they stall."""
        sender = self._sender
        sender.closing.set()
        self._end_reply(TurnEnded("cancelled", ""))
        try:
            if not await sender.wait_unless_stalled(self._tasks):
                silence = Problem("feishu.no_answer", host=sender.api.host)
                sender.warn(sender.errors[-1] if sender.errors else silence)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await sender.api.aclose()
            if self._listener:
                await self._listener.close()

    def _start_reply(self, model: str) -> None:
        self._end_reply(TurnEnded("cancelled", ""))
        reply = self._reply = ReplyCards(self._sender, model)

        async def run(cards: CardFactory) -> None:
            async with self._reply_order:
                await reply.run(cards)

        self._spawn(run)
        if self._listener:  # now, so that a failure shows before the user walks away
            self._listener.start()

    def _end_reply(self, end: TurnEnded) -> None:
        while self._pending:
            self._pending.popitem()[1].resolve(None)
        if self._reply:
            self._reply.apply(end)
            self._reply = None

    def _track_approval(self, event: ToolChanged) -> None:
        if event.state != "approval-requested":
            if answered := self._pending.pop(event.call.id, None):
                answered.resolve(event.decision)
        elif event.approval and event.call.id not in self._pending:
            pending = PendingApproval(event.approval, self._approvals, self._sender)
            self._pending[event.call.id] = pending
            task = self._spawn(partial(pending.run, listener=self._listener))
            task.add_done_callback(lambda _: pending.mark_unreachable())
            if self._listener:
                self._listener.start()

    async def _announce_task(self, event: TaskEnded, cards: CardFactory) -> None:
        title, color = ("card.task_done", "green") if event.ok else ("card.task_failed", "red")
        text = cards.translate(event.summary)
        try:
            await self._sender.show(OutgoingMessage(), cards.notification(title, color, text))
        except ContentRejected as error:
            self._sender.warn(error)
            await self._sender.send_text(f"{cards.label(title)}\n{text}")

    def _spawn(self, work: Callable[[CardFactory], Awaitable[None]]) -> asyncio.Task[None]:
        task = asyncio.create_task(self._run_in_background(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _run_in_background(self, work: Callable[[CardFactory], Awaitable[None]]) -> None:
        try:
            async with self._loading:
                if not self._cards:
                    self._cards = await asyncio.to_thread(self._load_cards)
                    for problem in self._cards.templates.problems:
                        self._notify(as_warning(problem))
            await work(self._cards)
        except Problem as problem:
            self._sender.warn(problem)
        except Exception as error:  # not even a bug of ours may fail the chat
            logger.exception("The Feishu mirror failed")
            self._sender.warn(as_problem(error))
