"""`ollark sessions`: list, show, search, export and delete.

On a terminal, rows are aligned and cut to fit. In a pipe they are whole, with tabs between fields.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from rich.cells import cell_len
from rich.console import Group
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Column
from rich.text import Text

from chat import export
from chat.answers import read_yes_or_no
from chat.folders import Folders
from chat.terminal.console import console_for
from chat.terminal.theme import PLAIN, QUIET, STRONG
from chat.terminal.widgets import Trimmed, clipped, grid
from chat.visible import one_line, visible
from chat.words import Problem, say
from sessions.messages import Message
from sessions.store import Hit, SessionInfo, Store

_ROWS_ON_A_TERMINAL = 20
_ALL_ROWS = 2**31


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(sessions_action=_list, limit=None)
    commands = parser.add_subparsers(metavar="list | show | search | export | delete")

    def command(name: str, action: object, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, prog=f"{parser.prog} {name}", help=say(purpose), description=say(purpose)
        )
        added.set_defaults(sessions_action=action)
        return added

    listing = command("list", _list, "sessions.help_list")
    show = command("show", _show, "sessions.help_show")
    search = command("search", _search, "sessions.help_search")
    export = command("export", _export, "sessions.help_export")
    delete = command("delete", _delete, "sessions.help_delete")
    for each in (show, export, delete):
        each.add_argument("id", metavar="ID", help=say("sessions.help_id"))
    search.add_argument("text", metavar="TEXT", nargs="+", help=say("sessions.help_text"))
    for each in (listing, search):
        purpose = say("sessions.help_limit", rows=_ROWS_ON_A_TERMINAL)
        each.add_argument("-n", "--limit", type=_positive, metavar="N", help=purpose)
    export.add_argument("--format", choices=("markdown", "json"), help=say("sessions.help_format"))
    export.add_argument("-o", "--output", metavar="FILE", help=say("sessions.help_output"))
    delete.add_argument("-y", "--yes", action="store_true", help=say("sessions.help_yes"))


def run(arguments: argparse.Namespace, folders: Folders) -> int:
    with closing(Store(folders.store_file)) as store:
        status: int = arguments.sessions_action(store, arguments)
    return status


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(say("sessions.bad_limit"))
    return min(int(text), _ALL_ROWS)


def _limit(arguments: argparse.Namespace) -> int:
    return arguments.limit or (_ROWS_ON_A_TERMINAL if sys.stdout.isatty() else _ALL_ROWS)


def _list(store: Store, arguments: argparse.Namespace) -> int:
    limit = _limit(arguments)
    found = store.recent(limit + 1)
    if not found:
        _note(say("sessions.none"))
    elif sys.stdout.isatty():
        console = console_for(sys.stdout)
        console.print(_table(found[:limit], console.width))
    else:
        _print(map(_tabbed, found[:limit]))
    if len(found) > limit and not arguments.limit:
        _note(say("sessions.more"))
    return 0


def _search(store: Store, arguments: argparse.Namespace) -> int:
    text, limit = " ".join(arguments.text), _limit(arguments)
    found = store.search(text, limit + 1)
    hits = found[:limit]
    if not hits:
        _note(say("sessions.no_match", text=text))
        return 1
    if sys.stdout.isatty():
        console = console_for(sys.stdout)
        rows = console.render_lines(_table([hit.session for hit in hits], console.width), pad=False)
        for row, hit in zip(rows, hits, strict=True):
            console.print(Group(SegmentLines([row], new_lines=True), _excerpt(hit, console.width)))
    else:
        _print(f"{_tabbed(h.session)}\t{one_line(h.before + h.match + h.after)}" for h in hits)
    if len(found) > limit and not arguments.limit:
        _note(say("sessions.more"))
    return 0


def _show(store: Store, arguments: argparse.Namespace) -> int:
    transcript = store.transcript(arguments.id)
    info = transcript.info
    lines = [Segment(one_line(info.title), STRONG), Segment(one_line(export.byline(info)), QUIET)]
    if transcript.system:
        lines += _rule(say("sessions.system")), Segment(visible(transcript.system), QUIET)
    lines += (line for message in transcript.messages for line in _message(message))
    # Segments, because Text would wrap the lines and replace their tabs.
    shown = SegmentLines(([line] for line in lines), new_lines=True)
    console_for(sys.stdout).print(shown, crop=False)
    return 0


def _export(store: Store, arguments: argparse.Namespace) -> int:
    transcript = store.transcript(arguments.id)
    if arguments.output not in (None, "-"):
        export.save(transcript, Path(arguments.output), arguments.format)
        _note(say("sessions.exported", id=transcript.info.id, path=arguments.output))
        return 0
    text = export.FORMATS[arguments.format or "markdown"](transcript)
    if sys.stdout.isatty():
        sys.stdout.write(visible(text))
    else:
        sys.stdout.buffer.write(text.encode())  # the same bytes as a file, whatever the locale
    return 0


def _delete(store: Store, arguments: argparse.Namespace) -> int:
    info = store.info(arguments.id)
    if not arguments.yes and sys.stdin.isatty():
        question = say("sessions.confirm", id=info.id, title=info.title, count=info.message_count)
        print(one_line(question), end=" ", file=sys.stderr, flush=True)
        if not read_yes_or_no(sys.stdin.readline()):
            _note(say("sessions.kept"))
            return 1
    elif not arguments.yes and arguments.id.strip().lower() != info.id.lower():
        # With nobody to ask, a prefix could be the id of a session that has already gone.
        raise Problem("sessions.whole_id", given=arguments.id, id=info.id)
    _note(say("sessions.deleted", id=store.delete(info.id)))
    return 0


def _message(message: Message) -> Iterator[Segment]:
    def shown(text: str, style: Style = QUIET) -> Segment:
        return Segment(visible(text.replace("\r\n", "\n").strip("\n")), style)

    yield _rule(export.speaker(message))
    if thinking := message.thinking.strip():
        yield shown("\n".join(f"│ {line}".rstrip() for line in thinking.split("\n")))
    if message.content:
        yield shown(message.content, PLAIN if message.role in ("user", "assistant") else QUIET)
    if message.typed is not None:
        yield shown(f"{say('sessions.typed')} · {message.typed}")
    for attachment in message.attachments:
        yield shown(say("sessions.attached", name=attachment.name))
    for call in message.calls:
        yield shown(f"{say('sessions.call', tool=call.name)} {export.arguments(call)}")
    if note := export.mark(message):
        yield shown(note, STRONG)


def _table(sessions: list[SessionInfo], width: int) -> Trimmed:
    """Id, title, model and time. The title is cut to fit, and a narrow terminal gets no model."""
    has_model = width >= 69 and any(info.model for info in sessions)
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


def _tabbed(info: SessionInfo) -> str:
    fields = info.id, export.iso_time(info.updated), str(info.message_count), info.model, info.title
    return "\t".join(map(one_line, fields))


def _when(seconds: float) -> str:
    moment, now = datetime.fromtimestamp(seconds), datetime.now()
    if moment.date() == now.date():
        return f"{moment:%H:%M}"
    return f"{moment:%m-%d %H:%M}" if moment.year == now.year else f"{moment:%Y-%m-%d}"


def _rule(label: str) -> Segment:
    return Segment(f"\n── {one_line(label)} ──", QUIET)


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _note(text: str) -> None:
    sys.stdout.flush()
    print(one_line(text), file=sys.stderr)
