"""`ollark sessions`: list, show, search, export and delete.

On a terminal, rows are aligned and cut to fit. In a pipe they are whole, with tabs between fields.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from chat.answers import read_yes_or_no
from chat.folders import Folders
from chat.visible import one_line, visible
from chat.words import Problem, say

if TYPE_CHECKING:
    from sessions.messages import Message
    from sessions.store import Hit, SessionInfo, Store

_ROWS_ON_A_TERMINAL = 20
_ALL_ROWS = 2**31
_QUIET, _STRONG = "2", "1"  # faint and bold: no colours, so any theme suits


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
    from sessions.store import Store

    with closing(Store(folders.store_file)) as store:
        status: int = arguments.sessions_action(store, arguments)
    return status


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(say("sessions.bad_limit"))
    return min(int(text), _ALL_ROWS)


def _limit(arguments: argparse.Namespace) -> int:
    return arguments.limit or (_ROWS_ON_A_TERMINAL if sys.stdout.isatty() else _ALL_ROWS)


def _list(store: "Store", arguments: argparse.Namespace) -> int:
    limit = _limit(arguments)
    found = store.recent(limit + 1)
    if not found:
        _note(say("sessions.none"))
    _print(_table(found[:limit]) if sys.stdout.isatty() else map(_tabbed, found[:limit]))
    if len(found) > limit and not arguments.limit:
        _note(say("sessions.more"))
    return 0


def _search(store: "Store", arguments: argparse.Namespace) -> int:
    text, limit = " ".join(arguments.text), _limit(arguments)
    found = store.search(text, limit + 1)
    hits = found[:limit]
    if not hits:
        _note(say("sessions.no_match", text=text))
        return 1
    if sys.stdout.isatty():
        for row, hit in zip(_table([hit.session for hit in hits]), hits, strict=True):
            _print((row, _excerpt(hit)))
    else:
        _print(f"{_tabbed(h.session)}\t{one_line(h.before + h.match + h.after)}" for h in hits)
    if len(found) > limit and not arguments.limit:
        _note(say("sessions.more"))
    return 0


def _show(store: "Store", arguments: argparse.Namespace) -> int:
    from chat.export import byline

    transcript = store.transcript(arguments.id)
    info = transcript.info
    _print((_styled(one_line(info.title), _STRONG), _styled(one_line(byline(info)), _QUIET)))
    if transcript.system:
        _print((_rule(say("sessions.system")), _styled(visible(transcript.system), _QUIET)))
    _print(line for message in transcript.messages for line in _message(message))
    return 0


def _export(store: "Store", arguments: argparse.Namespace) -> int:
    from chat import export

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


def _delete(store: "Store", arguments: argparse.Namespace) -> int:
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


def _message(message: "Message") -> Iterator[str]:
    from chat.export import arguments, mark, speaker

    def quiet(text: str) -> str:
        return _styled(shown(text), _QUIET)

    def shown(text: str) -> str:
        return visible(text.replace("\r\n", "\n").strip("\n"))

    yield _rule(speaker(message))
    if thinking := message.thinking.strip():
        yield quiet("\n".join(f"│ {line}".rstrip() for line in thinking.split("\n")))
    if message.content:
        yield (shown if message.role in ("user", "assistant") else quiet)(message.content)
    if message.typed is not None:
        yield quiet(f"{say('sessions.typed')} · {message.typed}")
    for attachment in message.attachments:
        yield quiet(say("sessions.attached", name=attachment.name))
    for call in message.calls:
        yield quiet(f"{say('sessions.call', tool=call.name)} {arguments(call)}")
    if note := mark(message):
        yield _styled(note, _STRONG)


def _table(sessions: "list[SessionInfo]") -> Iterator[str]:
    """Id, title, model and time. The title takes the room that is left; the model goes first."""
    from rich.cells import cell_len

    def column(texts: Iterable[str], most: int) -> list[str]:
        lines = [one_line(text) for text in texts]
        width = min(most, max(map(cell_len, lines), default=0))
        return [_fit(line, width) for line in lines]

    if not sessions:
        return
    ids = column((info.id for info in sessions), _ALL_ROWS)  # never cut: it is there to be copied
    times = column((_when(info.updated) for info in sessions), _ALL_ROWS)
    models = column((info.model for info in sessions), 24 if _width() >= 70 else 0)
    ends = [
        f"{model}  {time}" if model else time for model, time in zip(models, times, strict=True)
    ]
    room = _width() - cell_len(ids[0] + ends[0]) - 4
    titles = column((info.title for info in sessions), max(room, 10))
    for session_id, title, end in zip(ids, titles, ends, strict=True):
        yield f"{_styled(session_id, _STRONG)}  {title}  {_styled(end.rstrip(), _QUIET)}"


def _excerpt(hit: "Hit") -> str:
    """One line around the match, with most of the room after it."""
    from rich.cells import cell_len

    # The dots keep the spaces on either side of the match.
    before, after = one_line(f"{hit.before}.")[:-1], one_line(f".{hit.after}")[1:]
    room = _width() - 2
    match = _fit(one_line(hit.match), room).rstrip()
    room -= cell_len(match)
    share = max(room // 3, room - cell_len(after))
    if cell_len(before) > share:
        while before and cell_len(before) >= share:
            before = before[1:]
        before = f"…{before}" if share else ""
    after = _fit(after, room - cell_len(before)).rstrip()
    return f"  {_styled(before, _QUIET)}{_styled(match, _STRONG)}{_styled(after, _QUIET)}"


def _tabbed(info: "SessionInfo") -> str:
    from chat.export import iso_time

    fields = info.id, iso_time(info.updated), str(info.message_count), info.model, info.title
    return "\t".join(map(one_line, fields))


def _when(seconds: float) -> str:
    moment, now = datetime.fromtimestamp(seconds), datetime.now()
    if moment.date() == now.date():
        return f"{moment:%H:%M}"
    return f"{moment:%m-%d %H:%M}" if moment.year == now.year else f"{moment:%Y-%m-%d}"


def _fit(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    if width > 0 and cell_len(text) > width:
        text = f"{set_cell_size(text, width - 1).rstrip()}…"
    return set_cell_size(text, width)


def _rule(label: str) -> str:
    return f"\n{_styled(f'── {one_line(label)} ──', _QUIET)}"


def _width() -> int:
    return shutil.get_terminal_size().columns - 1  # a full line would wrap on some terminals


def _styled(text: str, code: str) -> str:
    plain = not text or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb"
    return text if plain else f"\x1b[{code}m{text}\x1b[0m"


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _note(text: str) -> None:
    sys.stdout.flush()
    print(one_line(text), file=sys.stderr)
