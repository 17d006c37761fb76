"""The passages that a question was sent with, as they are stored and cited."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sessions.messages import Attachment, Message
from tools.documents.document import Place
from tools.results import Phrase
from tools.util.text import readable_url

MAX_CITED = 8


class Source(NamedTuple):
    """A passage; or with neither a place nor lines, a whole file."""

    path: str
    text: str
    place: Place | None = None
    lines: tuple[int, int] | None = None

    @property
    def attachment(self) -> Attachment:
        name = self.path
        if self.place:
            name += f", {self.place}"
        elif self.lines:
            name += ":{}-{}".format(*self.lines)
        return Attachment(name, "text", self.text)

    def label(self, translate: Callable[[Phrase], str]) -> str:
        if self.place:
            values = {"path": self.path, "place": translate(self.place.phrase)}
            return translate(Phrase("folders.at_place", values))
        if self.path.startswith(("http://", "https://")) and not self.lines:
            return readable_url(self.path)
        return f"{self.path}:{self.lines[0]}" if self.lines else self.path


def sources_of(question: Message) -> tuple[Source, ...]:
    return tuple(
        Source(path, text, place and Place(*place), lines and tuple(lines))
        for path, text, place, lines in question.details.get("sources", ())
    )


def own_attachments(question: Message) -> tuple[Attachment, ...]:
    """Those that the user gave. What was found in folders follows them."""
    return question.attachments[: question.details.get("own_attachments")]


def cite(sources: Sequence[Source], translate: Callable[[Phrase], str]) -> str:
    """The sources row's sentence; empty if there are none."""
    labels = list(dict.fromkeys(source.label(translate) for source in sources))
    if (more := len(labels) - MAX_CITED) > 0:
        labels[MAX_CITED:] = [translate(Phrase("folders.more_sources", {"count": more}))]
    return translate(Phrase("folders.sources", {"names": " · ".join(labels)})) if labels else ""
