"""Splits a reply over cards. Take the snapshot on the event loop, and render it in a thread."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from chat.core.events import ToolChanged, TurnEnded
from chat.core.folding import IN_PROGRESS, is_open
from chat.core.reply import ReasoningPart, Reply, ToolPart
from chat.core.sources import cite
from chat.feishu.cards import markdown
from chat.feishu.cards.factory import CardFactory, shorten
from chat.feishu.cards.markdown import Markdown
from chat.feishu.cards.templates import Card, card_size, to_json
from chat.text.catalogue import Worded
from chat.text.escaping import one_line

MAX_REASONING = 2000  # characters
MAX_OUTPUT = 500  # characters
_MAX_ROWS = 100
_MAX_NOTES = 4
_MAX_PREFIX_CHARACTERS = 1000

# These errors stay off the card: one may quote the user's message, the other holds a sign-in link.
_PRIVATE_ERRORS = ("backend.refused", "backend.sign_in")

_HEADERS = {
    "thinking": ("card.thinking", "wathet"),
    "working": ("card.working", "blue"),
    "complete": ("card.complete", "green"),
    "cut_off": ("card.failed", "red"),
    "failed": ("card.failed", "red"),
    "cancelled": ("card.cancelled", "grey"),
    "full": ("card.continued", "turquoise"),
    "waiting": ("card.waiting", "yellow"),
    "note": ("card.note", "turquoise"),
}


@dataclass(frozen=True, slots=True)
class ReplySnapshot:
    """A reply at one moment, safe to read while the reply goes on."""

    model: str
    state: str
    answer: str = ""
    reasoning: str = ""
    reasoning_open: bool = False
    calls: tuple[ToolChanged, ...] = ()
    calls_open: bool = False
    end: TurnEnded | None = None
    session: str = ""
    notes: tuple[Worded, ...] = ()  # on what was left out of the question
    stop: Card | None = None  # the button
    words: Markdown | None = None  # our own, in place of an answer

    @classmethod
    def of(cls, reply: Reply, model: str, now: float) -> Self:
        reasoning = [part for part in reply.parts if isinstance(part, ReasoningPart)]
        tools = [part for part in reply.parts if isinstance(part, ToolPart)]
        thinking = not reply.parts or isinstance(reply.parts[-1], ReasoningPart)
        return cls(
            model,
            reply.end.outcome if reply.end else "thinking" if thinking else "working",
            reply.answer,
            "\n\n".join(filter(None, (part.text.strip() for part in reasoning))),
            # The final card is never updated, so it is sent with its panels folded.
            not reply.end and any(is_open(part, now) for part in reasoning),
            tuple(part.latest for part in tools),
            not reply.end and any(is_open(part, now) for part in tools),
            reply.end,
        )


@dataclass(frozen=True, slots=True)
class CardStart:
    """The position in the reply at which a card begins."""

    number: int = 1
    offset: int = 0  # into the answer
    prefix: str = ""  # reopens the code fence or table in which the previous card ended
    call: int = 0  # the index of its first tool call


@dataclass(frozen=True, slots=True)
class RenderedCard:
    card: Card
    plain_text: str  # to send instead, if the card is rejected
    next: CardStart | None = None  # set once this card is full; it then never changes


@dataclass
class ReplyLayout:
    cards: CardFactory
    reply: ReplySnapshot
    start: CardStart
    hide_contacts: bool = False

    def render(self) -> RenderedCard:
        """The card that begins at `start`. The panels are on a reply's last card."""
        reply, start, max_bytes = self.reply, self.start, self.cards.max_bytes
        # A character is at least a byte, so no more than this can fit.
        text = start.prefix + reply.answer[start.offset : start.offset + max_bytes]
        has_end = len(reply.answer) - start.offset <= max_bytes
        if has_end and len(reply.calls) - start.call <= _MAX_ROWS:
            built = self._build(text, self._rows)
            if card_size(built.card) <= max_bytes:
                return built
        if sum(map(_bytes, self._rows)) > _bytes(text) and (rows_only := self._fill_with_rows()):
            return rows_only
        if len(text) > len(start.prefix):
            return self._fill_with_answer(text, has_end)
        return self._build("", self._rows[:1])  # running calls that do not fit are shown later

    def _fill_with_rows(self) -> RenderedCard | None:
        count = min(len(self._rows), self._count_finished_calls())
        while count:
            next_start = replace(
                self.start, number=self.start.number + 1, call=self.start.call + count
            )
            built = self._build("", self._rows[:count], next_start)
            if (size := card_size(built.card)) <= self.cards.max_bytes or count == 1:
                return built
            count = max(1, count * self.cards.max_bytes // size)
        return None

    def _count_finished_calls(self) -> int:
        calls = self.reply.calls[self.start.call :]
        running = (index for index, call in enumerate(calls) if call.state in IN_PROGRESS)
        return len(calls) if self.reply.end else next(running, len(calls))

    def _fill_with_answer(self, text: str, has_end: bool) -> RenderedCard:
        start, max_bytes, minimum = self.start, self.cards.max_bytes, len(self.start.prefix)
        limit = min(len(text), len(text) * max_bytes // _bytes(text))
        while True:
            limit = max(limit, minimum + 1)
            if limit == len(text) and has_end and self.reply.end:
                end, prefix = limit, ""
            else:
                end, prefix = markdown.find_split(text[:limit], minimum)
            if len(prefix) > _MAX_PREFIX_CHARACTERS:
                prefix = ""
            offset = start.offset + end - minimum
            next_start = CardStart(start.number + 1, offset, prefix, start.call)
            built = self._build(text[:end], [], next_start)
            if (size := card_size(built.card)) <= max_bytes or end == minimum + 1:
                return built
            limit = int(end * 0.97 * max_bytes / size)

    def _build(
        self, text: str, rows: list[str], next_start: CardStart | None = None
    ) -> RenderedCard:
        reply, cards, number = self.reply, self.cards, self.start.number
        title_key, color = _HEADERS["full" if next_start else reply.state]
        title, error = cards.label(title_key), "" if next_start else self._error()
        cited = reply.end.sources if reply.end and not next_start else ()
        sources = shorten(one_line(cite(cited, cards.translate)), MAX_OUTPUT)
        answer, reasoning = markdown.sanitize(text), "" if next_start else self._reasoning()
        if reply.words:
            answer = Markdown(reply.words.replace("\n", "\n\n"))  # single line ends may collapse
        if not (answer.strip() or error or reasoning or rows):  # a card cannot be empty
            answer = Markdown(cards.label("card.nothing") if reply.end else "…")
        page = cards.label("card.page", number=number) if next_start or number > 1 else ""
        subject = (cards.project, reply.model, reply.session, page) if reply.session else (page,)
        card = cards.templates.fill(
            "response-card.json",
            title=title,
            color=color,
            subtitle=" · ".join(one_line(shorten(each, 60)) for each in subject if each),
            page=page,
            project=cards.project,
            model=reply.model,
            session=reply.session,
            buttons=[reply.stop] if reply.stop and not next_start else [],
            answer=answer,
            sources=sources,
            error=error,
            thinking={
                "title": cards.label("card.reasoning"),
                "text": reasoning,
                "open": reply.reasoning_open,
            },
            calls={
                "title": cards.label("card.calls"),
                "text": Markdown("\n\n".join(rows)),
                "open": reply.calls_open and not next_start,
            },
        )
        if self.hide_contacts:
            card = json.loads(markdown.without_contacts(to_json(card)))
        calls = reply.calls[self.start.call :][: len(rows)]
        headlines = "\n".join("{} {} · {}".format(*self._headline(call)) for call in calls)
        plain_text = "\n\n".join(filter(None, (title, text, sources, error, headlines)))
        return RenderedCard(card, plain_text, next_start)

    def _error(self) -> str:
        error = (end.error or end.warning) if (end := self.reply.end) else None
        return "\n".join(map(self._explain, filter(None, (*self.reply.notes[:_MAX_NOTES], error))))

    def _explain(self, error: Worded) -> str:
        if error.key in _PRIVATE_ERRORS:
            return self.cards.label("card.request_refused")
        return shorten(self.cards.translate(error), MAX_OUTPUT)

    def _reasoning(self) -> str:
        """The end of the reasoning, which holds the newest lines or the conclusion."""
        text = self.reply.reasoning
        if not text:
            return ""
        shown = markdown.clean(text[-MAX_REASONING:])
        if max(len(text), len(shown)) > MAX_REASONING:
            mark = self.cards.label("card.start_cut") + "\n"
            shown = mark + shown[len(mark) - MAX_REASONING :]
        return markdown.fenced(shown, "thinking")

    @cached_property
    def _rows(self) -> list[str]:
        return [self._row(call) for call in self.reply.calls[self.start.call :][:_MAX_ROWS]]

    def _row(self, call: ToolChanged) -> str:
        mark, name, summary = self._headline(call)
        row = f"{mark} **{markdown.literal(name)}** · {markdown.literal(summary)}"
        if call.result and not call.private and (output := call.result.output.strip("\r\n")):
            output = shorten(output, MAX_OUTPUT, "\n" + self.cards.label("card.end_cut"))
            language = "diff" if call.result.form == "diff" else ""
            row += "\n" + markdown.fenced(output, language)
        return row

    def _headline(self, call: ToolChanged) -> tuple[str, str, str]:
        running = call.state in IN_PROGRESS and not self.reply.end
        mark = "⏳" if running else "✅" if call.state == "output-available" else "❌"
        name = one_line(shorten(call.call.name, 80)) or "?"
        return mark, name, one_line(shorten(self.cards.translate(call.summary), 200))


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
