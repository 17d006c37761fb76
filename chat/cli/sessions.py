"""`ollark sessions`: list, show, search, export and delete.

On a terminal, rows are aligned and cut to fit. In a pipe they are whole, with tabs between fields.
Rich would double the time of a piped list, so it is imported where it draws.
"""

import argparse
import re
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

from chat.cli.usage import checked
from chat.config.folders import Folders
from chat.repl import export
from chat.text.catalogue import Problem, tr
from chat.text.escaping import one_line, visible
from sessions.store import Scope, SessionInfo, Store

_ROWS_ON_A_TERMINAL = 20
_ALL_ROWS = 2**31
_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(sessions_action=_list, limit=None, since=None, here=False)
    commands = parser.add_subparsers(metavar="list | show | search | export | delete")

    def command(name: str, action: object, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, prog=f"{parser.prog} {name}", help=tr(purpose), description=tr(purpose)
        )
        added.set_defaults(sessions_action=action)
        return added

    listing = command("list", _list, "sessions.help_list")
    show = command("show", _show, "sessions.help_show")
    search = command("search", _search, "sessions.help_search")
    export = command("export", _export, "sessions.help_export")
    delete = command("delete", _delete, "sessions.help_delete")
    for each in (show, export, delete):
        each.add_argument("id", metavar="ID", help=tr("sessions.help_id"))
    search.add_argument("text", metavar="TEXT", nargs="+", help=tr("sessions.help_text"))
    for each in (listing, search):
        purpose = tr("sessions.help_limit", rows=_ROWS_ON_A_TERMINAL)
        each.add_argument("-n", "--limit", type=checked(_positive), metavar="N", help=purpose)
        purpose = tr("sessions.help_since")
        each.add_argument("--since", type=checked(_moment), metavar="WHEN", help=purpose)
        each.add_argument("--here", action="store_true", help=tr("sessions.help_here"))
    export.add_argument("--format", choices=("markdown", "json"), help=tr("sessions.help_format"))
    export.add_argument("-o", "--output", metavar="FILE", help=tr("sessions.help_output"))
    delete.add_argument("-y", "--yes", action="store_true", help=tr("sessions.help_yes"))


def run(arguments: argparse.Namespace, folders: Folders) -> int:
    arguments.folders = folders
    with closing(Store(folders.store_file)) as store:
        status: int = arguments.sessions_action(store, arguments)
    return status


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise Problem("sessions.bad_limit")
    return min(int(text), _ALL_ROWS)


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"([0-9]{1,6})([hdw])", text.lower()):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise Problem("sessions.bad_since") from None


def _scope(arguments: argparse.Namespace) -> Scope:
    return Scope(arguments.since, str(Path.cwd()) if arguments.here else None)


def _limit(arguments: argparse.Namespace) -> int:
    return arguments.limit or (_ROWS_ON_A_TERMINAL if sys.stdout.isatty() else _ALL_ROWS)


def _list(store: Store, arguments: argparse.Namespace) -> int:
    limit = _limit(arguments)
    found = store.recent(limit + 1, _scope(arguments))
    if not found:
        _note(tr("sessions.none" if _scope(arguments) == Scope() else "sessions.none_such"))
    elif sys.stdout.isatty():
        from chat.terminal.session_views import print_list

        print_list(found[:limit])
    else:
        _print(map(_tabbed, found[:limit]))
    if len(found) > limit and not arguments.limit:
        _note(tr("sessions.more"))
    return 0


def _search(store: Store, arguments: argparse.Namespace) -> int:
    text, limit = " ".join(arguments.text), _limit(arguments)
    found = store.search(text, limit + 1, _scope(arguments))
    hits = found[:limit]
    if not hits:
        _note(tr("sessions.no_match", text=text))
        return 1
    if sys.stdout.isatty():
        from chat.terminal.session_views import print_hits

        print_hits(hits)
    else:
        _print(f"{_tabbed(h.session)}\t{one_line(h.before + h.match + h.after)}" for h in hits)
    if len(found) > limit and not arguments.limit:
        _note(tr("sessions.more"))
    return 0


def _show(store: Store, arguments: argparse.Namespace) -> int:
    from chat.terminal.session_views import print_transcript

    print_transcript(store.transcript(arguments.id))
    return 0


def _export(store: Store, arguments: argparse.Namespace) -> int:
    transcript = store.transcript(arguments.id)
    if arguments.output not in (None, "-"):
        export.save(transcript, Path(arguments.output), arguments.format)
        _note(tr("sessions.exported", id=transcript.info.id, path=arguments.output))
        return 0
    text = export.FORMATS[arguments.format or "markdown"](transcript)
    if sys.stdout.isatty():
        sys.stdout.write(visible(text))
    else:
        sys.stdout.buffer.write(text.encode())  # the same bytes as a file, whatever the locale
    return 0


def _delete(store: Store, arguments: argparse.Namespace) -> int:
    from chat.core.parts.checkpoints import delete_parts
    from chat.input.answers import read_yes_or_no  # it loads asyncio, which no other command needs

    info = store.info(arguments.id)
    if not arguments.yes and sys.stdin.isatty():
        question = tr("sessions.confirm", id=info.id, title=info.title, count=info.message_count)
        print(one_line(question), end=" ", file=sys.stderr, flush=True)
        if not read_yes_or_no(sys.stdin.readline()):
            _note(tr("sessions.kept"))
            return 1
    elif not arguments.yes and arguments.id.strip().lower() != info.id.lower():
        # With nobody to ask, a prefix could be the id of a session that has already gone.
        raise Problem("sessions.whole_id", given=arguments.id, id=info.id)
    deleted = store.delete(info.id, partial(delete_parts, arguments.folders.parts))
    _note(tr("sessions.deleted", id=deleted))
    return 0


def _tabbed(info: SessionInfo) -> str:
    fields = info.id, export.iso_time(info.updated), str(info.message_count), info.model, info.title
    return "\t".join(map(one_line, fields))


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _note(text: str) -> None:
    sys.stdout.flush()
    print(one_line(text), file=sys.stderr)
