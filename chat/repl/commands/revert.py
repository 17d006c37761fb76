"""`/revert`: joins the session's record of changes to the tool that restores a file."""

from itertools import pairwise
from os import sep
from os.path import expanduser, realpath
from pathlib import Path

from chat.core.file_changes import ChangeRecorder, listed, shown_name
from chat.repl.chat import Chat
from chat.repl.screen import Choice
from chat.text.catalogue import Problem, tr
from sessions.changes import Change
from sessions.errors import StoreError
from sessions.session import Session
from tools.files.revert import Outcome, revert
from tools.results import FileChange, Phrase

MAX_ROWS = 12  # with more files than this, those that are done get one line


async def revert_changes(chat: Chat, argument: str) -> None:
    session, writer = chat.session, chat.conversation.writer
    files = await pending_files(chat, argument)

    async def restore(names: list[str], overwrite: bool) -> list[str]:
        """Returns the conflicts."""
        try:
            results = await writer.call(
                lambda: {n: restore_file(session, n, files[n], overwrite) for n in names}
            )
        finally:
            await writer.save(session.save)
        done = [phrase for phrase, outcome in results.values() if outcome == "done"]
        if len(done) > MAX_ROWS:
            done = [Phrase("sandbox.reverted_many", {"count": len(done)})]
        for phrase in done:
            chat.screen.notify(tr(phrase))
        for phrase, outcome in results.values():
            if outcome != "done":
                chat.screen.notify(tr(phrase), "warning")
        return [name for name, (_, outcome) in results.items() if outcome == "conflict"]

    is_recent = all(session.changes.is_of_last_turn(changes[0]) for changes in files.values())
    if not (is_recent or await chat.confirm(tr("commands.revert_earlier", files=listed(files)))):
        return
    # What is new goes first, each file before its folder. Then folders come back before files.
    new = sorted((n for n in files if files[n][0].before_digest is None), reverse=True)
    conflicts = await restore([*new, *sorted(files.keys() - new)], False)
    if conflicts and await chat.confirm(tr("commands.revert_overwrite", files=listed(conflicts))):
        await restore(conflicts, True)
        # A new folder could not go while it held them.
        holding = {str(folder) for name in conflicts for folder in Path(name).parents}
        await restore([name for name in new if name in holding], False)


async def choices(chat: Chat) -> list[Choice]:
    folder = chat.services.workspace.folder
    files = await chat.conversation.writer.call(latest_changes, chat.session, folder)
    return [Choice(name, name) for name in files]


async def pending_files(chat: Chat, only: str) -> dict[str, list[Change]]:
    await ChangeRecorder(chat.conversation).record()  # a background command may have made more
    folder = chat.services.workspace.folder
    return await chat.conversation.writer.call(latest_changes, chat.session, folder, only)


def latest_changes(session: Session, folder: Path, only: str = "") -> dict[str, list[Change]]:
    """The changes of the latest turn that has any left, under the name to show for each file."""
    pending = session.changes.pending()
    if only:
        given = folder / expanduser(only.strip("\"'"))  # noqa: PTH111 (never raises)
        # A link itself, what it leads to, and all that is in a folder.
        wanted = f"{realpath(given)}{sep}", f"{Path(realpath(given.parent), given.name)}{sep}"
        pending = [change for change in pending if f"{change.path}{sep}".startswith(wanted)]
    if not pending:
        raise Problem("commands.no_edits_of" if only else "commands.no_edits", path=only)
    files: dict[str, list[Change]] = {}
    for change in pending:
        if change.turn == pending[-1].turn:
            files.setdefault(shown_name(change.path, folder), []).append(change)
    return files


def combined(session: Session, changes: list[Change]) -> FileChange:
    """One file's changes as one."""
    # If something else changed the file between two of them, no digest will do: it is a conflict.
    unbroken = all(older.after_digest == newer.before_digest for older, newer in pairwise(changes))
    first, expected = changes[0], changes[-1].after_digest if unbroken else ""
    # An edit records no mode, and keeps it for the next change to record.
    mode = (
        next((change.mode for change in changes if change.mode), None) if unbroken else first.mode
    )
    return FileChange(first.path, session.changes.content_before(first), expected, mode)


def restore_file(
    session: Session, name: str, changes: list[Change], overwrite: bool
) -> tuple[Phrase, Outcome]:
    """Takes back one file's changes together. The caller saves the session."""

    def keep(work: FileChange) -> None:
        session.changes.record(work.path, work.before, work.after_digest, work.mode, in_turn=False)
        session.save()

    try:
        phrase, outcome = revert(combined(session, changes), name, keep if overwrite else None)
    except StoreError as error:
        values = {key: str(value) for key, value in error.values.items()}
        return Phrase(error.key, values), "failed"
    if outcome == "done":
        for change in changes:
            session.changes.mark_reverted(change)
    return phrase, outcome
