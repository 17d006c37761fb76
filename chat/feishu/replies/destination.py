"""Where the cards of one turn go: to the chat in the settings, or in reply to a message."""

import asyncio
import hashlib
from collections.abc import Callable
from functools import partial

from chat.feishu.cards import markdown
from chat.feishu.client.api import ReplyTo
from chat.feishu.client.errors import ContentRejected
from chat.feishu.client.sender import OutgoingMessage, Sender
from chat.text.catalogue import Worded
from sessions.inbox import Progress


class Destination:
    def __init__(self, sender: Sender, reply_to: ReplyTo | None = None, user: str = "") -> None:
        """`user` is the open id of the one who asked, unless that is an approver."""
        self.sender, self.reply_to, self.user = sender, reply_to, user
        self.notes: list[Worded] = []  # shown beside the answer
        self.waits_for: Worded | None = None  # shown too, for as long as it holds
        self.on_sent: Callable[[str, str], None] = lambda name, message_id: None
        self.has_card = asyncio.Event()
        self._named: dict[str, OutgoingMessage] = {}
        self._earlier = Progress(0, False, {})

    def resume(self, earlier: Progress) -> None:
        """Takes over the cards that another process sent, or may have."""
        self._earlier = earlier
        if earlier.cards:
            self.has_card.set()

    def page(self, number: int) -> OutgoingMessage:
        return self.message(str(number))

    def message(self, name: str = "") -> OutgoingMessage:
        """In a reply, one name means one message, whichever process sends it and however often."""
        message = OutgoingMessage(reply_to=self.reply_to, on_sent=partial(self._sent, name))
        if not (name and self.reply_to):
            return message
        seed = f"{self.reply_to.message_id}\t{name}"
        message.uuid = hashlib.sha256(seed.encode()).hexdigest()[:40]
        message = self._named.setdefault(name, message)
        if message.id is None:
            message.id = self._earlier.cards.get(name)
            message.may_exist |= self._earlier.may_have_card and (name == "1" or bool(message.id))
        return message

    async def send_text(self, text: str, name: str = "") -> None:
        """The fallback for a rejected card."""
        text = markdown.without_mentions(markdown.clean(text))
        try:
            await self.sender.show(self.message(name), text)
        except ContentRejected as error:
            if error.kind != "audit":
                raise
            await self.sender.show(self.message(name), markdown.without_contacts(text))

    def _sent(self, name: str, message_id: str) -> None:
        self.has_card.set()
        self.on_sent(name, message_id)
