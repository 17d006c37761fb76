"""The card of one approval, from the question to who decided."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from chat.approvals import Approval, Approvals, Decision
from chat.feishu.bots import AppBot
from chat.feishu.cards import Cards, shorten
from chat.feishu.clicks import Click, Listener, Slots
from chat.feishu.courier import Courier, Message
from chat.feishu.refusals import Refusal
from chat.feishu.template import Card
from sessions.errors import StoreError

_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Remote:
    """What it takes to answer from a card."""

    approvals: Approvals
    approvers: tuple[str, ...]
    listener: Listener
    slots: Slots


class PermissionCard:
    def __init__(self, approval: Approval, courier: Courier, remote: Remote | None) -> None:
        self._approval, self._courier, self._remote = approval, courier, remote
        self._asked = datetime.now()
        self._message = Message()
        self._decision: Decision | None = None
        self._settled = asyncio.Event()
        self._unreachable = asyncio.Event()

    def settle(self, decision: Decision | None) -> None:
        self._decision = decision
        self._settled.set()

    async def unreachable(self) -> None:
        """Returns once no click can come."""
        arrival = asyncio.create_task(self._give_up_if_stalled())
        try:
            await self._unreachable.wait()
        finally:
            arrival.cancel()

    def out_of_reach(self) -> None:
        if not self._settled.is_set():
            self._unreachable.set()

    async def run(self, cards: Cards) -> None:
        try:
            if self._remote and cards.can_show_whole(self._approval):
                await self._ask_with_buttons(cards, self._remote)
            if not self._settled.is_set():
                self.out_of_reach()
                await self._ask(cards.static_question(self._approval, self._asked))
        except Refusal as refusal:
            if not refusal.of_content:
                raise
            self.out_of_reach()
            self._courier.tell(refusal)
            if not self._settled.is_set():  # without the detail, which may be what was refused
                tool = shorten(self._approval.tool, 80)
                await self._courier.send_text(cards.say("card.asking_as_text", tool=tool))
        await self._settled.wait()
        if self._message.may_exist and isinstance(self._courier.bot, AppBot):
            await self._show_verdict(cards)

    async def _give_up_if_stalled(self) -> None:
        await self._courier.stalled()
        if self._message.id is None:
            self.out_of_reach()

    async def _ask(self, card: Card) -> None:
        async def draw() -> Card | None:
            return None if self._settled.is_set() else card

        await self._courier.write(self._message, draw)

    async def _ask_with_buttons(self, cards: Cards, remote: Remote) -> None:
        """Returns when the approval is settled, or when clicks can no longer be received."""
        slots = [f"{self._approval.id}:{approver}" for approver in remote.approvers]
        await remote.listener.ready(self._courier.timing.patience / 2)
        if self._settled.is_set() or not remote.listener.alive:
            return
        try:
            await remote.slots.offer(slots)
            # Not after the send: a card can be clicked though Feishu's answer to us was lost.
            watch = asyncio.create_task(self._watch(remote, slots))
            try:
                await self._ask(cards.question(self._approval, self._asked))
                await watch
            finally:
                watch.cancel()
                await asyncio.gather(watch, return_exceptions=True)
        except StoreError as error:
            self._courier.tell(error)

    async def _watch(self, remote: Remote, slots: list[str]) -> None:
        try:
            while remote.listener.alive and not self._settled.is_set():
                if (click := await remote.slots.first_click(slots)) and self._answer(remote, click):
                    await self._settled.wait()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._settled.wait()
        finally:
            await remote.slots.withdraw(slots)

    def _answer(self, remote: Remote, click: Click) -> bool:
        if click.choice == "always" and self._approval.permission.always:
            decision = Decision("always", "feishu", click.who)
        else:
            decision = Decision("once" if click.choice == "once" else "deny", "feishu", click.who)
        return remote.approvals.answer(self._approval.id, decision)

    async def _show_verdict(self, cards: Cards) -> None:
        decision = self._decision
        if decision and decision.source == "feishu":
            # An update that overtakes our reply to the click can be undone by it.
            await asyncio.sleep(self._courier.timing.gap)
        try:
            card = cards.verdict(self._approval, self._asked, decision)
            await self._courier.show(self._message, card)
        except Refusal as refusal:
            if refusal.kind != "content":
                raise
            card = cards.verdict(self._approval, self._asked, decision, named=False)
            await self._courier.show(self._message, card)
