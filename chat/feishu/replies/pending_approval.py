"""Takes one approval through Feishu: sends the question, waits for a click, shows who decided."""

import asyncio

from chat.core.approvals import Approval, Approver, Decision
from chat.feishu.cards.approval_cards import ApprovalCards
from chat.feishu.cards.factory import CardFactory, shorten
from chat.feishu.cards.templates import Card
from chat.feishu.client.errors import ContentRejected
from chat.feishu.receiving.clicks import ClickWaiter
from chat.feishu.receiving.receiver import Receiver
from chat.feishu.replies.destination import Destination
from sessions.errors import StoreError


class PendingApproval:
    def __init__(self, approval: Approval, approvals: Approver, destination: Destination) -> None:
        self._approval, self._approvals = approval, approvals
        self._destination, self._sender = destination, destination.sender
        self._message = destination.message()
        self._decision: Decision | None = None
        self._resolved = asyncio.Event()
        self._unreachable: asyncio.Future[None] = asyncio.Future()

    def resolve(self, decision: Decision | None) -> None:
        """None means that the question was withdrawn."""
        self._decision = decision
        self._resolved.set()

    def mark_unreachable(self) -> None:
        if not (self._resolved.is_set() or self._unreachable.done()):
            self._unreachable.set_result(None)

    async def wait_until_unreachable(self) -> None:
        """Returns once no click can come."""
        await self._sender.wait_unless_stalled([self._unreachable])
        if self._message.id is None:
            self.mark_unreachable()
        await asyncio.shield(self._unreachable)

    async def run(self, factory: CardFactory, receiver: Receiver | None) -> None:
        cards = ApprovalCards(factory, self._approval)
        try:
            if receiver and cards.fits:
                await self._ask_with_buttons(cards, receiver)
            if not self._resolved.is_set():
                self.mark_unreachable()
                await self._ask(cards.static_question())
        except ContentRejected as error:
            self.mark_unreachable()
            self._sender.warn(error)
            if not self._resolved.is_set():  # without the detail, which may be what was rejected
                tool = shorten(self._approval.tool, 80)
                await self._destination.send_text(factory.label("card.asking_as_text", tool=tool))
        await self._resolved.wait()
        if self._message.may_exist and self._sender.can_update:
            await self._show_decision(cards)

    async def _ask(self, card: Card) -> None:
        async def render() -> Card | None:
            return None if self._resolved.is_set() else card

        await self._sender.write(self._message, render)

    async def _ask_with_buttons(self, cards: ApprovalCards, receiver: Receiver) -> None:
        """Returns when the approval is resolved, or when clicks can no longer be received."""
        await receiver.wait_for_first_attempt(self._sender.timing.stall_timeout / 2)
        if self._resolved.is_set() or not receiver.running:
            return
        # The wait starts first: a card can be clicked even if Feishu's answer to the send is lost.
        waiter = ClickWaiter(receiver, self._approval.id, receiver.approvers)
        waiting = asyncio.create_task(self._wait_for_click(waiter, receiver))
        try:
            await waiter.ready.wait()
            if waiter.is_open:
                await self._ask(cards.question())
            await waiting
        except StoreError as error:
            self._sender.warn(error)
        finally:
            waiting.cancel()
            await asyncio.wait([waiting])

    async def _wait_for_click(self, waiter: ClickWaiter, receiver: Receiver) -> None:
        if click := await waiter.wait(self._resolved, lambda: receiver.running):
            self._answer(click.choice, click.who)
            await self._resolved.wait()

    def _answer(self, choice: str, who: str) -> None:
        if choice == "always" and self._approval.permission.always:
            decision = Decision("always", "feishu", who)
        else:
            decision = Decision("once" if choice == "once" else "deny", "feishu", who)
        self._approvals.answer(self._approval.id, decision)

    async def _show_decision(self, cards: ApprovalCards) -> None:
        if self._decision and self._decision.source == "feishu":
            # Feishu may undo an update that arrives before our reply to the click.
            await asyncio.sleep(self._sender.timing.interval)
        try:
            await self._sender.show(self._message, cards.decided(self._decision))
        except ContentRejected:
            await self._sender.show(self._message, cards.decided(self._decision, person_tag=False))
