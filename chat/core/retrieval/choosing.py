"""What a question is sent with: whole files if they fit, or else the best passages."""

import re
from collections.abc import Iterable, Mapping, Sequence

from chat.core.context.compaction import oldest_turns
from chat.core.context.meter import Meter
from chat.core.conversation import Conversation
from chat.core.events import Notice
from chat.core.retrieval.library import MAX_WARNINGS, Library, openings, whole_files
from chat.core.retrieval.small_talk import is_small_talk
from chat.core.sources import Source, own_attachments, sources_of
from chat.text.catalogue import Problem, translate
from sessions.messages import Attachment, Message
from tools.index.folder_index import FolderIndex
from tools.index.scope import Scope
from tools.index.terms import word_terms
from tools.plans import CallPlan, OutputCallback
from tools.prepared import Prepared
from tools.results import Phrase, ToolResult
from tools.util.text import brief, utf8_size
from tools.util.threads import run_in_thread

# Of the tokens that the system prompt, the tools, the question and the reply leave.
WHOLE_SHARE, SEARCH_SHARE = 0.5, 0.95
LEAST_COVERAGE = 0.15  # for a question that does not name the folder
SHORT_QUESTION = 3  # terms; it is read together with the one before
_UNKNOWN_LIMIT = 3072
_MOST_BYTES_PER_TOKEN = 8

SEARCHED = "Only the passages that best match my question are attached."
SEARCH_AGAIN = "If they lack the answer, call search_files with this path and other words."
LEFT_OUT = "Not read: {causes}"

NOT_ALL_MATCHES = "[The best passages, not every match. For all lines, search for one word.]"


class Chooser:
    def __init__(self, conversation: Conversation, meter: Meter, library: Library) -> None:
        self._conversation, self._meter, self._library = conversation, meter, library

    async def attach(
        self,
        question: Message,
        scopes: Sequence[Scope],
        named: Sequence[Scope],
        texts: Mapping[str, str],
    ) -> None:
        """`question` is the newest of the history, and mentions the scopes in `named`.

        `texts` were attached to an earlier question, and fitted no window.
        """
        if not named and is_small_talk(question.content[:1000]):
            return
        sources, notes = await self._library.with_repair(
            lambda: self._choose(question, scopes, named, texts)
        )
        conversation, meter = self._conversation, self._meter
        own, found = question.attachments, [*notes, *(each.attachment for each in sources)]
        question.details["own_attachments"] = len(own)
        _set_sources(question, sources)
        earlier = conversation.history[:-1]
        question.attachments = (*own, *self._missing(found, earlier))
        meter.forget()
        if meter.limit and meter.used() > meter.limit:
            # The oldest turns are about to be summarised, and their passages go with them.
            question.attachments = (*own, *found)
            gone = sum(map(len, oldest_turns(conversation, meter, meter.limit)))
            kept = [each for each in conversation.session.messages[gone:-1] if each in earlier]
            question.attachments = (*own, *self._missing(found, kept))
            meter.forget()

    async def search_again(self, scopes: Sequence[Scope], words: str) -> Prepared | None:
        """The model's own search. None if no passage matches."""
        conversation, library = self._conversation, self._library

        async def search() -> list[Source]:
            return await library.search(await library.refresh(scopes), words)

        if not (found := await library.with_repair(search)):
            return None
        path = scopes[0].name(conversation.workspace.access)
        values = {"path": path, "query": brief(words, 40)}

        async def run(budget: int, on_output: OutputCallback) -> ToolResult:
            new = self._missing([each.attachment for each in found], conversation.history)
            sources: list[Source] = []
            blocks: list[str] = []
            for source in found:
                name, is_new = source.attachment.name, source.attachment in new
                block = _block(source.attachment) if is_new else f"{name} is above."
                size = utf8_size("\n\n".join([*blocks, block, NOT_ALL_MATCHES]))
                if size <= budget or not blocks:
                    sources.append(source)
                    blocks.append(block)
            question = next(each for each in reversed(conversation.history) if each.role == "user")
            _set_sources(question, [*sources_of(question), *sources])
            await conversation.update(question)
            summary = Phrase("folders.searched", {**values, "count": len(sources)})
            names = "\n".join(source.attachment.name for source in sources)
            blocks.append(NOT_ALL_MATCHES)
            return ToolResult("\n\n".join(blocks), summary, output=names, form="list")

        plan = CallPlan(Phrase("tools.searching", values), path, run)
        return Prepared(plan, conversation.workspace.mask, is_granted=True)

    async def _choose(
        self,
        question: Message,
        scopes: Sequence[Scope],
        named: Sequence[Scope],
        texts: Mapping[str, str],
    ) -> tuple[list[Source], list[Attachment]]:
        meter = self._meter
        # A question that names folders is about those alone.
        indexes = await self._library.refresh(list(dict.fromkeys(named)) or scopes, named)
        if texts and not named:
            indexes.append(await self._library.index_of(texts))
        totals = await run_in_thread(lambda: [index.store.totals() for index in indexes])
        for index, total in zip(indexes, totals, strict=True):
            if named and not total.files:
                raise Problem("folders.empty", path=index.name)
        room = (meter.limit or _UNKNOWN_LIMIT) - meter.fixed() - meter.count([question])
        if sum(total.bytes for total in totals) <= room * WHOLE_SHARE * _MOST_BYTES_PER_TOKEN:
            files = await run_in_thread(lambda: whole_files(indexes))
            if sum(self._tokens(file.attachment) for file in files) <= room * WHOLE_SHARE:
                return files, await run_in_thread(lambda: _notes(indexes))
        can_search = self._conversation.tools and (named or not texts)
        advice = f"{SEARCHED} {SEARCH_AGAIN}" if can_search else SEARCHED
        notes = await run_in_thread(lambda: _notes(indexes, advice))
        found = await self._search(question, indexes, named)
        left = room * SEARCH_SHARE - sum(map(self._tokens, notes))
        sources: list[Source] = []
        for source in found:
            if (size := self._tokens(source.attachment)) <= left or (not sources and size <= room):
                sources.append(source)
                left -= size
        if found and not sources:
            self._conversation.emit(Notice("folders.no_room", level="warning"))
        return sources, notes if sources else []

    async def _search(
        self, question: Message, indexes: list[FolderIndex], named: Sequence[Scope]
    ) -> list[Source]:
        text, before = _words_of(question), ""
        if len(word_terms(text[:1000])) <= SHORT_QUESTION:
            asked = (each for each in self._conversation.history[-2::-1] if each.role == "user")
            before = next(map(_words_of, asked), "")
        found = []
        if not is_small_talk(text[:1000]):
            found = await self._library.search(indexes, text, before, LEAST_COVERAGE * (not named))
        if named and not found:
            self._conversation.emit(Notice("folders.no_match", level="warning"))
            return await run_in_thread(lambda: openings(indexes))
        return found

    def _missing(self, found: Iterable[Attachment], history: list[Message]) -> list[Attachment]:
        """Those of which `history` holds no copy, or has since been given another version."""
        sent = "\n".join(message.prompt for message in self._conversation.as_sent(history))

        def newest(name: str) -> str:
            _, is_there, rest = sent.rpartition(f'<file name="{name}">')
            return rest.partition("</file>")[0] if is_there else ""

        def is_sent(file: Attachment) -> bool:
            if ", " in file.name:  # the passages of one page share their name
                return _block(file) in sent
            path = re.sub(r":\d+-\d+$", "", file.name)
            is_in_whole = path != file.name and f"\n{file.data}\n" in newest(path)
            return is_in_whole or newest(file.name) == f"\n{file.data}\n"

        return [file for file in found if not is_sent(file)]

    def _tokens(self, file: Attachment) -> int:
        return self._meter.estimator.count(_block(file))


def _block(file: Attachment) -> str:
    return Message("user", attachments=(file,)).prompt


def _set_sources(question: Message, sources: Iterable[Source]) -> None:
    question.details["sources"] = [list(source) for source in dict.fromkeys(sources)]


def _words_of(question: Message) -> str:
    """Less the folders' names, which would match every passage or none."""
    text = question.content
    names = [name for name, _, _ in question.details.get("folders", ())]
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(f"[@＠].?{re.escape(name)}", " ", text)
    files = (file.data for file in own_attachments(question) if file.kind == "text")
    return text if text.strip() else next(files, "")


def _notes(indexes: Sequence[FolderIndex], advice: str = "") -> list[Attachment]:
    """What the model must know of each folder. Blocks."""
    notes = []
    for index in indexes:
        causes = [translate("en", each.key, each.values) for each in index.problems()]
        if (more := len(causes) - MAX_WARNINGS) > 0:
            causes[MAX_WARNINGS:] = [f"{more} more."]
        left_out = LEFT_OUT.format(causes="; ".join(causes)) if causes else ""
        if text := "\n".join(filter(None, (advice, left_out))):
            notes.append(Attachment(index.name, "text", text))
    return notes
