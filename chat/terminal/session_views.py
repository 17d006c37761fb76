"""Stored sessions as `ollark sessions` prints them: a list, search results and a transcript."""

import sys
from collections.abc import Iterator
from datetime import datetime

from rich.cells import cell_len
from rich.console import Console, Group
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Column
from rich.text import Text

from chat.repl import export
from chat.terminal.console import console_for
from chat.terminal.theme import PLAIN, QUIET, STRONG
from chat.terminal.widgets import Trimmed, clipped, grid
from chat.text.catalogue import tr
from chat.text.escaping import one_line, visible
from sessions.messages import Message
from sessions.records import Transcript
from sessions.store import Hit, SessionInfo


def print_list(sessions: list[SessionInfo]) -> None:
    console = console_for(sys.stdout)
    console.print(_table(sessions, console))


def print_hits(hits: list[Hit]) -> None:
    console = console_for(sys.stdout)
    rows = console.render_lines(_table([hit.session for hit in hits], console), pad=False)
    for row, hit in zip(rows, hits, strict=True):
        console.print(Group(SegmentLines([row], new_lines=True), _excerpt(hit, console.width)))


def print_transcript(transcript: Transcript) -> None:
    info = transcript.info
    lines = [Segment(one_line(info.title), STRONG), Segment(one_line(export.byline(info)), QUIET)]
    if transcript.system:
        lines += _rule(tr("sessions.system")), Segment(visible(transcript.system), QUIET)
    lines += (line for message in transcript.messages for line in _message(message))
    # Segments, because Text would wrap the lines and replace their tabs.
    shown = SegmentLines(([line] for line in lines), new_lines=True)
    console_for(sys.stdout).print(shown, crop=False)


def _message(message: Message) -> Iterator[Segment]:
    def shown(text: str, style: Style = QUIET) -> Segment:
        return Segment(visible(text.replace("\r\n", "\n").strip("\n")), style)

    yield _rule(export.speaker(message))
    if thinking := message.thinking.strip():
        yield shown("\n".join(f"│ {line}".rstrip() for line in thinking.split("\n")))
    if message.content:
        yield shown(message.content, PLAIN if message.role in ("user", "assistant") else QUIET)
    if message.typed is not None:
        yield shown(f"{tr('sessions.typed')} · {message.typed}")
    for attachment in message.attachments:
        yield shown(tr("sessions.attached", name=attachment.name))
    for call in message.calls:
        yield shown(f"{tr('sessions.call', tool=call.name)} {export.arguments(call)}")
    if note := export.mark(message):
        yield shown(note, STRONG)


def _table(sessions: list[SessionInfo], console: Console) -> Trimmed:
    """Id, title, model and time. The title is cut to fit, and a narrow terminal gets no model."""
    id_width = max(cell_len(info.id) for info in sessions)
    console.width = max(console.width, id_width + 25)  # an id is there to be copied, so never cut
    has_model = console.width >= max(69, id_width + 51) and any(info.model for info in sessions)
    model_column = [Column(no_wrap=True, max_width=24)] * has_model
    rows = (
        (
            clipped(one_line(info.id), STRONG),
            clipped(one_line(info.title), PLAIN),
            *[clipped(one_line(info.model))] * has_model,
            clipped(_when(info.updated)),
        )
        for info in sessions
    )
    return grid([Column(no_wrap=True), Column(), *model_column, Column(no_wrap=True)], rows, 2)


def _excerpt(hit: Hit, width: int) -> Text:
    """One line around the match, with most of the room after it."""
    # The dots keep the spaces on either side of the match.
    before, after = one_line(f"{hit.before}.")[:-1], one_line(f".{hit.after}")[1:]
    match = one_line(hit.match)
    room = width - 2 - cell_len(match)
    share = max(room // 3, room - cell_len(after), 1)
    if cell_len(before) > share:
        while cell_len(before) >= share:
            before = before[1:]
        before = f"…{before}"
    parts = (before, QUIET), (match, STRONG), (after, QUIET)
    return Text.assemble("  ", *parts, no_wrap=True, overflow="ellipsis")


def _when(seconds: float) -> str:
    moment, now = datetime.fromtimestamp(seconds), datetime.now()
    if moment.date() == now.date():
        return f"{moment:%H:%M}"
    return f"{moment:%m-%d %H:%M}" if moment.year == now.year else f"{moment:%Y-%m-%d}"


def _rule(label: str) -> Segment:
    return Segment(f"\n── {one_line(label)} ──", QUIET)
