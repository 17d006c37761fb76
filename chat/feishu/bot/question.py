"""From a Feishu message, with its pictures, files and quote, to the message that the model gets."""

from functools import partial
from typing import Any

from chat.core.agent import Agent
from chat.core.context.compaction import split_turns
from chat.core.events import Event, Notice
from chat.core.history import replay_turn
from chat.feishu.bot.incoming import FORWARD, Content, ContentReader, Resource, read_mentions
from chat.feishu.bot.reception import Reception, Request
from chat.feishu.client.api import TooLarge
from chat.feishu.client.errors import FeishuError
from chat.input import attachments
from chat.input.message import fix_typos, from_document, to_message
from chat.repl.services import Services
from chat.text.catalogue import Problem
from sessions.errors import StoreError
from sessions.inbox import SentCard
from sessions.messages import Attachment, Message

MAX_FILES = 10
MAX_FILE_MEGABYTES = 20
MAX_FORWARDED = 100  # messages
# Of text that a user attaches to one message. The model may read all of it, in parts.
MAX_USER_CHARACTERS = 200_000

# The names under which the model reads them.
QUOTE, FORWARDED, PICTURE = "quoted message", "forwarded messages", "picture"


class QuestionBuilder:
    """The message's own files must be readable. A quote that cannot be read only gets a note."""

    def __init__(
        self, request: Request, reception: Reception, agent: Agent, services: Services
    ) -> None:
        self._request, self._reception = request, reception
        self._agent, self._services = agent, services
        self._note = request.destination.notes.append
        self._characters = 0

    async def build(self) -> Message:
        request, content = self._request, self._request.content
        if len(content.resources) > MAX_FILES:
            raise Problem("bot.too_many_files", most=MAX_FILES)
        files = [file for each in content.resources for file in await self._attach(each)]
        if request.incoming.kind == FORWARD:
            files += await self._fetched(request.incoming.id, FORWARDED)
        try:
            files += await self._quote()
        except (Problem, StoreError) as error:
            is_private = request.user and isinstance(error, StoreError)  # it names our folders
            cause = Notice("bot.failed") if is_private else error
            self._note(Notice("bot.quote_left_out", {"cause": cause}))
        if not (content.draft.text or files):
            raise Problem("bot.nothing_to_read")
        self._note_left_out(content)
        question = await self._text()
        question.attachments += tuple(files)
        return question

    async def _text(self) -> Message:
        services, workspace = self._services, self._agent.workspace
        draft = self._request.content.draft
        if self._request.user:  # no `@` and no path of theirs may reach the disk or the network
            draft = draft.map(workspace.mask)
            question = Message("user", draft.text)
            fix_typos(question, services.sanitizer, draft.pasted)
            return question

        async def refuse(question: str) -> bool:
            return False

        # Feishu does not mark what was pasted, so it is treated as a command line is.
        draft, folder = draft._replace(may_quote=True), workspace.folder
        return await to_message(
            draft, folder, workspace, services.sanitizer, refuse, self._warn, self._can_see
        )

    async def _quote(self) -> list[Attachment]:
        request, quoted = self._request, self._request.incoming.replied_to
        if not quoted or (request.incoming.thread and self._agent.session.messages):
            return []  # a thread's root is read once
        card = await self._reception.inbox.call(lambda inbox: inbox.card(quoted))
        if not card:
            return await self._fetched(quoted, QUOTE)
        if request.incoming.thread and card.user == request.user:
            return []  # the thread has joined its session, or has left it with /new
        if request.user and card.session != self._agent.session.id:
            raise Problem("bot.not_your_reply")
        answer = await self._agent.conversation.writer.call(self._stored_answer, card)
        return [Attachment(QUOTE, "text", answer)] if answer else []

    def _stored_answer(self, card: SentCard) -> str:
        """Feishu gives no text for a card. Empty if the model has only just written it."""
        is_here = card.session == self._agent.session.id
        if is_here and not self._agent.session.stored:
            return ""
        store = self._services.storage.store
        transcript = self._agent.session.transcript() if is_here else store.transcript(card.session)
        # All its turns, as the card may show one that /retry has replaced.
        turns = split_turns([each for each in transcript.parents if each.role != "system"])
        if card.question:
            found = [turn for turn in turns if turn[0].details.get("feishu_id") == card.question]
        else:
            found = [turn for turn in turns if turn[0].created <= card.created]
        if not found or (is_here and transcript.messages[-1:] == found[-1][-1:]):
            return ""
        return replay_turn(found[-1])[1].answer

    async def _fetched(self, message_id: str, name: str) -> list[Attachment]:
        reception = self._reception
        try:
            items = await reception.retrying(partial(reception.api.fetch, message_id))
            if self._request.user and items[0]["sender"]["sender_type"] != "user":
                raise Problem("bot.not_your_reply")
            contents = [self._read(item) for item in items[: MAX_FORWARDED + 1]]
        except FeishuError as error:
            raise _refusal(error, is_direct=self._request.incoming.is_direct) from None
        except (LookupError, TypeError, AttributeError):
            raise Problem("feishu.not_feishu", host=reception.api.host) from None
        if len(items) > len(contents):
            self._note(Notice("bot.forward_cut", {"most": MAX_FORWARDED}))
        whole = Content(left_out=[kind for each in contents for kind in each.left_out])
        text = "\n\n".join(filter(None, (each.draft.text for each in contents)))
        self._count(text)
        files = [Attachment(name, "text", self._agent.workspace.mask(text))] if text else []
        resources = [each for content in contents for each in content.resources]
        whole.left_out += [each.kind for each in resources[MAX_FILES:]]
        self._note_left_out(whole)
        for resource in resources[:MAX_FILES]:
            try:
                # Those of a forward are asked for under the id of the outer message.
                files += await self._attach(resource._replace(message_id=message_id))
            except Problem as problem:
                self._note(Notice("attachments.not_attached", {"cause": problem}))
        return files

    def _read(self, item: dict[str, Any]) -> Content:
        reader = ContentReader(item["message_id"], read_mentions(item), self._reception.bot_id)
        return reader.read(item["msg_type"], item["body"]["content"])

    async def _attach(self, resource: Resource) -> list[Attachment]:
        name, conversation = resource.name or PICTURE, self._agent.conversation
        if resource.kind == "image" and not await self._can_see():
            raise Problem("turn.no_vision", name=name, model=conversation.model)
        try:
            data = await self._reception.download(*resource[:3], MAX_FILE_MEGABYTES * 2**20)
        except TooLarge:
            raise Problem("bot.file_too_large", name=name, most=MAX_FILE_MEGABYTES) from None
        except FeishuError as error:
            raise Problem("bot.not_downloaded", name=name, cause=_refusal(error)) from None
        document = await attachments.load(data, name, self._can_see)
        if document.pictures and not await self._can_see():
            raise Problem("turn.no_vision", name=name, model=conversation.model)
        self._count(document.text)
        return from_document(document, name, self._agent.workspace, self._warn)

    def _count(self, text: str) -> None:
        if self._request.user and self._characters + len(text) > MAX_USER_CHARACTERS:
            raise Problem("bot.too_much_text", most=MAX_USER_CHARACTERS)
        self._characters += len(text)

    async def _can_see(self) -> bool:
        return (await self._agent.conversation.prepare()).vision

    def _note_left_out(self, content: Content) -> None:
        if content.left_out:
            kinds = ", ".join(dict.fromkeys(content.left_out))
            self._note(Notice("bot.left_out", {"kinds": kinds}))

    def _warn(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._note(event)


def _refusal(error: FeishuError, *, is_direct: bool = True) -> Problem:
    if error.key != "feishu.no_scope":
        return error
    return Problem(
        "bot.needs_scope", scope=f"im:message{':readonly' if is_direct else '.group_msg'}"
    )
