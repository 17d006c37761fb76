"""Reads the inbox, decides who may speak, and gives each message its session."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

from chat.config.settings import FeishuSettings
from chat.core.events import Notice
from chat.feishu.bot.incoming import Content, ContentReader, Incoming, read_command
from chat.feishu.client.api import AppApi, ReplyTo
from chat.feishu.client.errors import FeishuError
from chat.feishu.client.sender import Sender, Timing
from chat.feishu.receiving.inbox_thread import InboxThread
from chat.feishu.receiving.receiver import Receiver
from chat.feishu.replies.destination import Destination

T = TypeVar("T")

LATE_SECONDS = 300
_REMEMBERED = 500  # chats, and people who were ignored
_ATTEMPTS = 3


@dataclass(eq=False, slots=True)
class Request:
    """A message that is to be answered."""

    incoming: Incoming
    content: Content
    command: tuple[str, str] | None
    destination: Destination
    is_late: bool  # nothing is run for it
    session: str = ""
    is_waiting: bool = True

    @property
    def user(self) -> str:
        """Empty for an approver."""
        return self.destination.user

    def is_command(self, *names: str) -> bool:
        return bool(self.command and self.command[0] in names)


class Reception:
    def __init__(
        self,
        settings: FeishuSettings,
        api: AppApi,
        timing: Timing,
        receiver: Receiver,
        inbox: InboxThread,
        notify: Callable[[Notice], None],
    ) -> None:
        self.api, self.timing, self.receiver, self.inbox = api, timing, receiver, inbox
        self.bot_id = ""
        self._settings = settings
        self._last_read = 0
        self._arrived = asyncio.Event()
        receiver.waiters.add(self._arrived)
        # Each chat has its own limit on writes, and so its own sender.
        self._sender_for = lru_cache(_REMEMBERED)(lambda chat: Sender(api, timing, notify))
        self._note_stranger = lru_cache(_REMEMBERED)(
            lambda who: notify(Notice("bot.stranger", {"who": who}))
        )
        self._told_late: dict[str, float] = {}

    def read_again(self) -> None:
        self._last_read = 0
        self.wake()

    def wake(self) -> None:
        """Ends the present or the next wait."""
        self._arrived.set()

    async def wait(self) -> None:
        await self._arrived.wait()
        self._arrived.clear()

    async def identify(self) -> None:
        self.bot_id = self.bot_id or await self.retrying(self.api.bot_id)

    async def requests(self, *, is_bot: bool) -> list[Request]:
        """Waits, then returns what has arrived since the last call, which may be nothing.

        The bot drops what nobody is to answer. A terminal leaves all but the approvers' to the bot.
        """
        await self.wait()
        entries = await self.inbox.call(lambda inbox: inbox.unanswered(self._last_read))
        found = []
        for entry in entries:
            incoming = Incoming.parse(entry.event)
            if incoming and (request := await self._admit(incoming, is_bot)):
                found.append(request)
            elif is_bot:
                self.finish(entry.id)
        self._last_read = max([self._last_read, *(entry.number for entry in entries)])
        return found

    async def assign(self, request: Request, only: str = "") -> bool:
        """False if it has been answered, or belongs to another session than `only`."""
        incoming, place = request.incoming, request.incoming.place(request.user)
        renew = request.is_command("new") and not (request.is_late or only)
        request.session = await self.inbox.call(
            lambda inbox: inbox.assign(incoming.id, place, renew=renew, only=only)
        )
        return bool(request.session)

    def finish(self, message_id: str) -> None:
        self.inbox.save_later(lambda inbox: inbox.finish(message_id))

    def is_first_late(self, request: Request) -> bool:
        """One notice covers all that was written in a place before it."""
        place = request.incoming.place(request.user)
        key = f"{place.key}\t{place.user}"
        if request.incoming.sent < self._told_late.get(key, 0) - LATE_SECONDS:
            return False
        self._told_late[key] = time.time()
        if len(self._told_late) > _REMEMBERED:
            del self._told_late[next(iter(self._told_late))]
        return True

    async def retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        """For reads. Writes have the retries of their `Sender`."""
        for attempt in range(1, _ATTEMPTS):
            try:
                return await call()
            except FeishuError as error:
                if error.kind != "transient":
                    raise
                await asyncio.sleep(max(error.retry_after, attempt * self.timing.interval))
        return await call()

    async def download(self, message_id: str, key: str, kind: str, max_bytes: int) -> bytes:
        return await self.retrying(partial(self.api.download, message_id, key, kind, max_bytes))

    async def _admit(self, incoming: Incoming, is_bot: bool) -> Request | None:
        is_approver = incoming.sender in self._settings.approvers
        if not (incoming.is_human and (is_approver or is_bot)):
            return None
        if incoming.mentions:
            await self.identify()
        mentioned = (each.open_id for each in incoming.mentions.values())
        if not (incoming.is_direct or self.bot_id in mentioned):
            return None
        if not (is_approver or incoming.sender in self._settings.users):
            self._note_stranger(incoming.sender)
            return None
        reader = ContentReader(incoming.id, incoming.mentions, self.bot_id)
        content = reader.read(incoming.kind, incoming.body)
        destination = Destination(
            self._sender_for(incoming.chat),
            ReplyTo(incoming.id, bool(incoming.thread)),
            "" if is_approver else incoming.sender,
        )
        is_late = time.time() - incoming.sent > LATE_SECONDS
        return Request(incoming, content, read_command(content), destination, is_late)
