"""Finding files by name and content, and listing a folder."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tools.builtin.nearest import missing
from tools.context import ToolContext, changed_since_approval
from tools.permissions.masking import Mask
from tools.plans import CallPlan, OutputCallback
from tools.results import Phrase, ToolResult
from tools.util.text import brief, format_size, utf8_size
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from tools.builtin.findings import Findings

_CUT = "Cut to fit; narrow the pattern, path or glob to see the rest."


def search_files(
    context: ToolContext, pattern: str = "", path: str = "", glob: str = ""
) -> CallPlan:
    """List the files in a folder, or search their names and contents.

    Args:
        pattern: text or regex to find
        path: folder, default .
        glob: like *.py
    """
    # Every run describes this tool, and few call it.
    from tools.builtin.findings import Findings
    from tools.builtin.listing import list_folder, list_glob
    from tools.builtin.pattern_search import find_pattern
    from tools.builtin.scanning import Scan
    from tools.builtin.word_search import find_words

    pattern, glob = ("" if given in (".", "./") else given for given in (pattern, glob))
    if not glob and pattern in ("*", "**/*"):
        glob = "*"
    pattern = "" if pattern in (".*", glob) and not pattern.strip(".*/") else pattern
    root = context.access.resolve(path)
    name = context.access.name(root)
    shown_name = f"{root.name or root}{os.sep}" if name == "." else name
    query = brief(pattern or glob, 40)
    values = {"path": shown_name, "query": query}
    scan = Scan(context, root, glob)

    def find(budget: int) -> ToolResult:
        if context.access.resolve(path) != root:
            raise changed_since_approval(name)
        if not os.path.lexists(root):
            raise missing(context, root, "Leave out path to search it.")
        scan.start()
        key = "tools.searched" if query else "tools.listed"
        if pattern:
            found = find_pattern(scan, pattern, budget)
            if not found.count and (close := find_words(scan, pattern, budget)).count:
                found, key = close, "tools.searched_words"
        elif root.is_dir():
            found = list_glob(scan, budget) if glob else list_folder(scan, budget)
        else:
            found = Findings(budget, "1 file", count=1)
            found.add(f"{name} ({format_size(root.stat().st_size)})")
        if query and not found.count:
            wider = "leave out glob" if glob else "leave out path" if name != "." else ""
            advice = "Try another word" if pattern else "Try another glob"
            found.heading = f"0 matches. {advice}, or {wider or 'no pattern to list the files'}"
        elif query and scan.timed_out and key == "tools.searched":
            found.heading, key = f"At least {found.heading}", "tools.searched_some"
        found.notes += scan.notes()
        content, output = _worded(found, context.mask, budget)
        summary = Phrase(key, {**values, "count": found.count})
        if scan.unread and not scan.timed_out:
            names = brief(", ".join(scan.unread), 80)
            summary = Phrase("documents.searched", {**summary.values, "names": names})
        return ToolResult(content, summary, output=output, form="list")

    async def run(budget: int, on_output: OutputCallback) -> ToolResult:
        try:
            return await run_in_thread(lambda: find(budget))
        finally:
            scan.stop()  # ends the thread of a cancelled call

    activity = Phrase("tools.searching" if query else "tools.listing", values)
    return CallPlan(activity, shown_name, run, context.access.for_read(path, search=True))


def _worded(found: "Findings", mask: Mask, budget: int) -> tuple[str, str]:
    """For the model, and for the user."""
    notes = " ".join(found.notes)
    room = budget - utf8_size(found.heading + notes + _CUT + found.ending) - 8
    lines, is_cut = _take(map(mask, found.lines(room)), room)
    if is_cut:
        notes = f"{_CUT} {notes}".strip()
    parts = [found.heading + (":" if lines else "."), *lines, notes and f"[{notes}]", found.ending]
    return "\n".join(filter(None, parts)), "\n".join(lines)


def _take(lines: Iterable[str], room: int) -> tuple[list[str], bool]:
    taken: list[str] = []
    for line in lines:
        if (room := room - utf8_size(line) - 1) < 0:
            return taken, True
        taken.append(line)
    return taken, False
