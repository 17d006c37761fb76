"""`/revert`: joins the session's record of changes to the tool that restores a file."""

from itertools import pairwise
from os.path import expanduser, realpath
from pathlib import Path

from chat.repl.chat import Chat
from chat.text.catalogue import Problem, tr
from sessions.changes import Change
from sessions.errors import StoreError
from sessions.session import Session
from tools.files.revert import Outcome, revert
from tools.results import FileChange, Phrase


async def revert_changes(chat: Chat, argument: str) -> None:
    session, writer = chat.session, chat.conversation.writer
    files = await writer.call(latest_changes, session, chat.services.folder, argument)

    async def restore(name: str, overwrite: bool) -> Outcome:
        try:
            phrase, outcome = await writer.call(restore_file, session, name, files[name], overwrite)
        finally:
            await writer.save(session.save)
        chat.screen.notify(tr(phrase), "info" if outcome == "done" else "warning")
        return outcome

    is_recent = all(session.is_of_last_turn(changes[0]) for changes in files.values())
    if not (is_recent or await chat.confirm(tr("commands.revert_earlier", files=", ".join(files)))):
        return
    conflicts = [name for name in files if await restore(name, False) == "conflict"]
    if conflicts and await chat.confirm(
        tr("commands.revert_overwrite", files=", ".join(conflicts))
    ):
        for name in conflicts:
            await restore(name, True)


def latest_changes(session: Session, folder: Path, only: str = "") -> dict[str, list[Change]]:
    """The changes of the latest turn that has any left, under the name to show for each file."""
    pending = session.pending_changes()
    if only:
        wanted = realpath(folder / expanduser(only.strip("\"'")))  # noqa: PTH111 (never raises)
        pending = [change for change in pending if change.path == wanted]
    if not pending:
        raise Problem("commands.no_edits_of" if only else "commands.no_edits", path=only)
    files: dict[str, list[Change]] = {}
    for change in pending:
        if change.turn == pending[-1].turn:
            path = Path(change.path)
            name = path.relative_to(folder) if path.is_relative_to(folder) else path
            files.setdefault(str(name), []).append(change)
    return files


def restore_file(
    session: Session, name: str, changes: list[Change], overwrite: bool
) -> tuple[Phrase, Outcome]:
    """Takes back one file's changes together. The caller saves the session."""

    def keep(work: FileChange) -> None:
        session.record_change(work.path, work.before, work.after_digest, work.mode, in_turn=False)
        session.save()

    # If something else changed the file between two of them, no digest will do: it is a conflict.
    unbroken = all(older.after_digest == newer.before_digest for older, newer in pairwise(changes))
    first, expected = changes[0], changes[-1].after_digest if unbroken else ""
    try:
        combined = FileChange(first.path, session.content_before(first), expected, first.mode)
        phrase, outcome = revert(combined, name, keep if overwrite else None)
    except StoreError as error:
        values = {key: str(value) for key, value in error.values.items()}
        return Phrase(error.key, values), "failed"
    if outcome == "done":
        for change in changes:
            session.mark_reverted(change)
    return phrase, outcome
