"""Lays a reply out on cards. Only the snapshot is taken on the loop; the rest suits a thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from chat.events import ToolChanged, TurnEnded
from chat.feishu import markdown
from chat.feishu.cards import Cards, shorten
from chat.feishu.markdown import Markdown
from chat.feishu.template import Card, size
from chat.policy import IN_PROGRESS, is_open
from chat.reply import ReasoningPart, Reply, ToolPart
from chat.visible import one_line

REASONING_CHARACTERS = 2000
OUTPUT_CHARACTERS = 500
_ROWS_PER_CARD = 100
_LONGEST_REOPENING = 1000

# A server may quote the request that it refuses, and whoever opens a sign-in link can use it.
_FOR_THE_TERMINAL = ("backend.refused", "backend.sign_in")

_LOOKS = {
    "thinking": ("card.thinking", "wathet"),
    "working": ("card.working", "blue"),
    "complete": ("card.complete", "green"),
    "cut_off": ("card.failed", "red"),
    "failed": ("card.failed", "red"),
    "cancelled": ("card.cancelled", "grey"),
    "full": ("card.continued", "turquoise"),
}


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A reply at one moment, safe to read while the reply goes on."""

    model: str
    state: str
    answer: str = ""
    reasoning: str = ""
    reasoning_open: bool = False
    calls: tuple[ToolChanged, ...] = ()
    calls_open: bool = False
    end: TurnEnded | None = None

    @classmethod
    def of(cls, reply: Reply, model: str, now: float) -> Self:
        thoughts = [part for part in reply.parts if isinstance(part, ReasoningPart)]
        tools = [part for part in reply.parts if isinstance(part, ToolPart)]
        thinking = not reply.parts or isinstance(reply.parts[-1], ReasoningPart)
        return cls(
            model,
            reply.end.outcome if reply.end else "thinking" if thinking else "working",
            reply.answer,
            "\n\n".join(filter(None, (part.text.strip() for part in thoughts))),
            # The last state is written once, so there reasoning cannot linger.
            not reply.end and any(is_open(part, now) for part in thoughts),
            tuple(part.latest for part in tools),
            not reply.end and any(is_open(part, now) for part in tools),
            reply.end,
        )


@dataclass(frozen=True, slots=True)
class Start:
    """Where a card takes the reply up."""

    number: int = 1
    offset: int = 0  # into the answer
    reopening: str = ""  # of the code fence or table that the card before ended in
    call: int = 0


@dataclass(frozen=True, slots=True)
class Page:
    card: Card
    plain: str  # the same as a text message, should the card be refused
    rest: Start | None = None  # set once the card is full; it then never changes


class Layout:
    def __init__(
        self, cards: Cards, reply: Snapshot, start: Start, *, hide_contacts: bool = False
    ) -> None:
        self._cards, self._reply, self._start = cards, reply, start
        self._respell: Callable[[str], str] = markdown.without_contacts if hide_contacts else str

    def page(self) -> Page:
        """The card that begins at `start`. The panels are on a reply's last card."""
        reply, start, room = self._reply, self._start, self._cards.room
        # A character is at least a byte, so no more than this can fit.
        text = start.reopening + reply.answer[start.offset : start.offset + room]
        whole = len(reply.answer) - start.offset <= room
        if whole and len(reply.calls) - start.call <= _ROWS_PER_CARD:
            page = self._draw(text, self._rows)
            if size(page.card) <= room:
                return page
        if sum(map(_bytes, self._rows)) > _bytes(text) and (page_of_rows := self._fill_with_rows()):
            return page_of_rows
        if len(text) > len(start.reopening):
            return self._fill_with_answer(text, whole)
        return self._draw("", self._rows[:1])  # only while the other calls wait their turn

    def _fill_with_rows(self) -> Page | None:
        count = min(len(self._rows), self._finished())
        while count:
            rest = replace(
                self._start, number=self._start.number + 1, call=self._start.call + count
            )
            page = self._draw("", self._rows[:count], rest)
            if (taken := size(page.card)) <= self._cards.room or count == 1:
                return page
            count = max(1, count * self._cards.room // taken)
        return None

    def _finished(self) -> int:
        calls = self._reply.calls[self._start.call :]
        running = (index for index, call in enumerate(calls) if call.state in IN_PROGRESS)
        return len(calls) if self._reply.end else next(running, len(calls))

    def _fill_with_answer(self, text: str, whole: bool) -> Page:
        start, room, least = self._start, self._cards.room, len(self._start.reopening)
        limit = min(len(text), len(text) * room // _bytes(text))
        while True:
            limit = max(limit, least + 1)
            if limit == len(text) and whole and self._reply.end:
                end, reopening = limit, ""
            else:
                end, reopening = markdown.cut(text[:limit], least)
            if len(reopening) > _LONGEST_REOPENING:
                reopening = ""
            rest = Start(start.number + 1, start.offset + end - least, reopening, start.call)
            page = self._draw(text[:end], [], rest)
            if (taken := size(page.card)) <= room or end == least + 1:
                return page
            limit = int(end * 0.97 * room / taken)

    def _draw(self, text: str, rows: list[str], rest: Start | None = None) -> Page:
        reply, cards, number = self._reply, self._cards, self._start.number
        title_key, color = _LOOKS["full" if rest else reply.state]
        title, error = cards.say(title_key), "" if rest else self._error()
        text = self._respell(text)
        answer, reasoning = markdown.safe(text), "" if rest else self._reasoning()
        if not (answer.strip() or error or reasoning or rows):  # a card cannot be empty
            answer = Markdown(cards.say("card.nothing") if reply.end else "…")
        card = cards.templates.fill(
            "response-card.json",
            title=title,
            color=color,
            page=cards.say("card.page", number=number) if rest or number > 1 else "",
            model=reply.model,
            answer=answer,
            error=error,
            thinking={
                "title": cards.say("card.reasoning"),
                "text": reasoning,
                "open": reply.reasoning_open,
            },
            calls={
                "title": cards.say("card.calls"),
                "text": Markdown("\n\n".join(rows)),
                "open": reply.calls_open and not rest,
            },
        )
        calls = reply.calls[self._start.call :][: len(rows)]
        headlines = "\n".join("{} {} · {}".format(*self._headline(call)) for call in calls)
        return Page(card, "\n\n".join(filter(None, (title, text, error, headlines))), rest)

    def _error(self) -> str:
        if not (error := self._reply.end and self._reply.end.error):
            return ""
        if error.key in _FOR_THE_TERMINAL:
            return self._cards.say("card.request_refused")
        return self._respell(shorten(self._cards.tell(error), OUTPUT_CHARACTERS))

    def _reasoning(self) -> str:
        """Its end: the newest lines while it streams, and the conclusion afterwards."""
        text = self._reply.reasoning
        if not text:
            return ""
        shown = markdown.clean(text[-REASONING_CHARACTERS:])
        if max(len(text), len(shown)) > REASONING_CHARACTERS:
            mark = self._cards.say("card.start_cut") + "\n"
            shown = mark + shown[len(mark) - REASONING_CHARACTERS :]
        return markdown.fenced(self._respell(shown), "thinking")

    @cached_property
    def _rows(self) -> list[str]:
        return [self._row(call) for call in self._reply.calls[self._start.call :][:_ROWS_PER_CARD]]

    def _row(self, call: ToolChanged) -> str:
        mark, name, summary = self._headline(call)
        row = f"{mark} **{markdown.literal(name)}** · {markdown.literal(summary)}"
        if call.result and not call.private and (output := call.result.output.strip("\r\n")):
            output = shorten(output, OUTPUT_CHARACTERS, "\n" + self._cards.say("card.end_cut"))
            language = "diff" if call.result.form == "diff" else ""
            row += "\n" + markdown.fenced(self._respell(output), language)
        return row

    def _headline(self, call: ToolChanged) -> tuple[str, str, str]:
        running = call.state in IN_PROGRESS and not self._reply.end
        mark = "⏳" if running else "✅" if call.state == "output-available" else "❌"
        name = one_line(shorten(call.call.name, 80)) or "?"
        return mark, name, self._respell(one_line(shorten(self._cards.tell(call.summary), 200)))


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
