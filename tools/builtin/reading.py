"""Reading a file, a part at a time."""

from dataclasses import replace

from tools.builtin.nearest import missing
from tools.context import ToolContext, changed_since_approval
from tools.files.seen_files import Span
from tools.files.text_files import Unreadable, read_bytes
from tools.plans import CallPlan, ToolError, in_thread
from tools.results import Phrase, ToolResult
from tools.util.text import format_size, utf8_size, whole_lines

_ADVICE = {
    "tools.is_folder": "List it with search_files.",
    "tools.too_large": "Use run_command with head, tail or grep.",
    "tools.binary": "Use run_command with a program that reads it.",
}
_GUESSED = {"tools.read": "tools.read_guessed", "tools.read_part": "tools.read_part_guessed"}
_PARTLY = {"tools.read": "documents.read", "tools.read_part": "documents.read_part"}
_FILTER = "To count or filter lines, call search_files with this path and a pattern."
_NOTE_BYTES = 140 + len(_FILTER)
_TO_EDIT = "\n[To edit it, first call read_file with raw=true.]"
_LONG_LINES = 50  # more than a small model can count


def read_file(
    context: ToolContext,
    path: str,
    start_line: int = 0,
    end_line: int = 0,
    *,
    skip_chars: int = 0,
    raw: bool = False,
) -> CallPlan:
    """Read a text, PDF or Office file.

    Args:
        path: file name
    """
    from tools.documents.reader import format_of, read_document  # few runs read a file

    file = context.access.resolve(path)
    name = context.access.name(file)

    def read(budget: int) -> ToolResult:
        if context.access.resolve(path) != file:
            raise changed_since_approval(name)
        try:
            document = read_document(data := read_bytes(file, name), name, raw=raw)
        except Unreadable as error:
            if error.key == "tools.missing":
                raise missing(context, file, "Find the right path with search_files.") from None
            advice = _ADVICE.get(error.key, "")
            raise ToolError(f"{error} {advice}".strip(), error.key, **error.values) from None
        if document.hides_private_key and not context.access.is_secret(path):  # so nobody was asked
            cause = f"{name} holds a private key. Only the user can attach it."
            raise ToolError(cause, "documents.private_key", path=name)
        text = context.mask(document.text)
        has_source = document.is_converted and format_of(data, name) in ("html", "notebook")
        advice, call = _TO_EDIT * has_source, "read_file with " + "raw=true, " * raw
        size, skip = format_size(len(data)), max(skip_chars, 0)
        result, span = _excerpt(
            text, name, size, start_line, end_line, skip, budget - len(advice), call
        )
        result = replace(result, content=result.content + advice)
        if not document.is_converted:
            context.seen.add_read(file, text, span)
        if encoding := document.guessed_encoding:
            values = {**result.summary.values, "encoding": encoding}
            return replace(result, summary=Phrase(_GUESSED[result.summary.key], values))
        if document.left_out:
            summary = Phrase(_PARTLY[result.summary.key], result.summary.values)
            return replace(result, summary=summary)
        return result

    return CallPlan(
        Phrase("tools.reading", {"path": name}),
        name,
        in_thread(read),
        context.access.for_read(path),
    )


def _excerpt(
    text: str, name: str, size: str, first: int, last: int, skip: int, budget: int, call: str
) -> tuple[ToolResult, Span]:
    """The result, and the part of `text` that it shows."""
    if not text:
        summary = Phrase("tools.read", {"path": name, "count": 0})
        return ToolResult("The file is empty.", summary), (0, 0)
    total = text.count("\n") + (not text.endswith("\n"))
    first = max(total + first + 1 if first < 0 else first, 1)  # below zero counts from the end
    last = min(last, total) if last > 0 else total
    if first > last:
        raise ToolError(
            f"No such lines: {name} has lines 1 to {total}. Leave out start_line and end_line.",
            "tools.no_such_lines",
            path=name,
            count=total,
        )
    start = _after_lines(text, 0, first - 1)
    wanted = text[start : _after_lines(text, start, last - first + 1)]
    skip = min(skip, len(wanted))
    if utf8_size(wanted[: budget + 1]) <= budget and (first, last, skip) == (1, total, 0):
        summary = Phrase("tools.read", {"path": name, "count": total})
        noted = text.removesuffix("\n") + f"\n[{total} lines, {size}. {_FILTER}]"
        content = noted if total > _LONG_LINES and utf8_size(noted) <= budget else text
        return ToolResult(content, summary, output=text), (0, len(text))

    shown = whole_lines(wanted[skip:], budget - _NOTE_BYTES)
    covered = wanted[: skip + len(shown)]
    reached = first + covered.removesuffix("\n").count("\n")
    first += wanted.count("\n", 0, skip)
    note = f"Lines {first}-{reached} of {total}."
    if len(covered) < len(wanted):
        column = len(covered.rpartition("\n")[2])  # not zero inside a very long line
        rest = f"{reached}, skip_chars={column}" if column else f"{reached + 1}"
        note += f" Cut to fit ({size} in all); for more, call {call}start_line={rest}."
        note += f" {_FILTER}"
    summary = Phrase(
        "tools.read_part", {"path": name, "first": first, "last": reached, "total": total}
    )
    content = shown.removesuffix("\n") + f"\n[{note}]"
    return ToolResult(content, summary, output=shown), (start + skip, start + len(covered))


def _after_lines(text: str, start: int, count: int) -> int:
    """The offset `count` lines on, without a list of millions of lines."""
    block = 65536
    while start < len(text) and (skipped := text.count("\n", start, start + block)) < count:
        start, count = start + block, count - skipped
    if start >= len(text):
        return len(text)
    for _ in range(count):
        start = text.index("\n", start) + 1
    return start
