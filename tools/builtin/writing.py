"""Writing and editing files, in the encoding and line ends that they already have."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tools.builtin.diffs import diff
from tools.builtin.nearest import missing
from tools.context import ToolContext, changed_since_approval
from tools.files.saving import digest, save
from tools.files.syntax import SyntaxFault, syntax_fault
from tools.files.text_files import Unreadable, detect_encoding, line_end_of, plain_lines, read_bytes
from tools.permissions.masking import MASK
from tools.plans import CallPlan, ToolError, failing, in_thread
from tools.results import FileChange, Phrase, ToolResult
from tools.util.text import brief

MAX_EDIT_BYTES = 16 * 2**20
_REMOVED = re.compile(r"^(-(?:[\w .-]{1,40}[=:](?=[^=\n]))?).+", re.MULTILINE)  # keeps a name
_MIN_EVIDENCE_BYTES = 8  # bytes beyond ASCII; an encoding told from fewer is only likely


class _EditableFile(NamedTuple):
    name: str
    data: bytes | None = None  # None: there is no such file yet
    text: str = ""  # with its own line ends
    encoding: str = "utf-8"
    mark: str = ""  # a byte order mark, if the codec does not write it
    is_certain: bool = True

    def encode(self, text: str) -> bytes:
        try:
            data = (self.mark + text).encode(self.encoding)
        except UnicodeEncodeError:
            raise self.garbled(f"its encoding, {self.encoding}, cannot hold that text") from None
        # Where the encoding is a guess, only ASCII is sure to be written as it is meant.
        if not self.is_certain and not (set(text) - set(self.text)) <= set(map(chr, range(128))):
            raise self.garbled("its encoding cannot be told for sure")
        return data

    def require_valid(self) -> None:
        """Before a change that keeps the rest, which must come back byte for byte."""
        if self.data and self.encode(self.text) != self.data:
            raise self.garbled(f"it is not all valid {self.encoding}")

    def garbled(self, why: str) -> ToolError:
        return ToolError(
            f"The change could garble {self.name}: {why}. Ask the user to convert it to UTF-8.",
            "tools.would_garble",
            path=self.name,
        )


def write_file(context: ToolContext, path: str, content: str) -> CallPlan:
    """Create or overwrite a file.

    Args:
        path: file name
    """

    def rewrite(document: _EditableFile) -> str:
        if "\n" not in document.text and "\r" not in document.text:
            return content  # no line ends to keep
        return _with_line_ends(content, line_end_of(document.text))

    return _plan(context, path, "tools.writing", rewrite)


def edit_file(context: ToolContext, path: str, old_text: str, new_text: str) -> CallPlan:
    """Replace old_text, which must occur once, in a file.

    Args:
        path: file name
    """

    def rewrite(document: _EditableFile) -> str:
        name, text = document.name, document.text
        if document.data is None:
            raise missing(context, context.access.resolve(path), "Create it with write_file.")
        if old_text == new_text:
            raise ToolError(
                "old_text and new_text are the same, so nothing changed. "
                "Put the changed text in new_text.",
                "tools.edit_same",
                path=name,
            )
        if text and not old_text:
            raise ToolError(
                "old_text is empty. Give the text to replace, or add text with append_file.",
                "tools.bad_arguments",
                tool="edit_file",
            )
        document.require_valid()
        for line_end in (line_end_of(text), "\r\n", "\n"):  # a file may mix them
            old = _with_line_ends(old_text, line_end)
            if (start := text.find(old)) == -1:
                continue
            if text.find(old, start + 1) != -1:
                raise ToolError(
                    f"old_text occurs more than once in {name}. Include the lines around it.",
                    "tools.edit_ambiguous",
                    path=name,
                )
            starts_line = start == 0 or text[start - 1] in "\r\n"
            if not new_text and starts_line and not old.endswith(("\n", "\r")):
                # A line that is deleted whole leaves no blank one.
                old += line_end * text.startswith(line_end, start + len(old))
            return text.replace(old, _with_line_ends(new_text, line_end))
        from tools.builtin.loose_edits import replace_loosely  # re2 is slow to load

        if (edited := replace_loosely(text, old_text, new_text)) is not None:
            return edited
        hint = _hint(context.mask(plain_lines(text)), old_text)
        raise ToolError(f"old_text is not in {name}. {hint}", "tools.edit_not_found", path=name)

    return _plan(context, path, "tools.editing", rewrite, (old_text, new_text))


def append_file(context: ToolContext, path: str, text: str) -> CallPlan:
    """Add text to the end of a file.

    Args:
        path: file name
    """

    def rewrite(document: _EditableFile) -> str:
        if not text:
            raise ToolError(
                "text is empty. Give the line to add.", "tools.bad_arguments", tool="append_file"
            )
        document.require_valid()
        old, line_end = document.text, line_end_of(document.text)
        # A model starts with a line break in case the file lacks its last one.
        added = plain_lines(text).removeprefix("\n").removesuffix("\n") + "\n"
        gap = line_end if old and not old.endswith(("\n", "\r")) else ""
        return old + gap + _with_line_ends(added, line_end)

    return _plan(context, path, "tools.editing", rewrite, ("", text))


def _plan(
    context: ToolContext,
    given: str,
    doing: str,
    rewrite: Callable[[_EditableFile], str],
    replacement: tuple[str, str] | None = None,
) -> CallPlan:
    path = context.access.resolve(given)
    name = context.access.name(path)
    activity = Phrase(doing, {"path": name})
    try:
        document = _open(path, name)
        text = rewrite(document)
        data = document.encode(text)
        if len(data) > MAX_EDIT_BYTES:
            limit = MAX_EDIT_BYTES // 2**20
            raise ToolError(
                f"The limit is {limit} MB. Use run_command.",
                "tools.too_large",
                path=name,
                limit=limit,
            )
        if text.count(MASK) > document.text.count(MASK) and MASK in context.mask(document.text):
            raise ToolError(
                f"{MASK} stands for a secret, which this would overwrite. Edit around it.",
                "tools.would_lose_secret",
                path=name,
            )
        if data == document.data:
            raise ToolError(
                f"That would leave {name} as it is: it already has that text.",
                "tools.no_change",
                path=name,
            )
    except (ToolError, Unreadable) as error:
        # Why it fails tells the model something of the file, as a read would.
        return CallPlan(
            activity, name, failing(error), context.access.for_read(given), changes=name
        )

    is_secret = context.access.is_secret(given)
    before, after = plain_lines(document.text), plain_lines(text)
    change = diff(before, after, 0 if is_secret else 2)
    shown = change.text
    if is_secret:  # a diff is stored and may go on a card, so it holds only what the model wrote
        shown = diff(*replacement, 2).text if replacement else _REMOVED.sub(rf"\1{MASK}", shown)
    is_new = document.data is None
    was_seen = context.seen.covers(path, context.mask(before))

    def write(budget: int) -> ToolResult:
        if context.access.resolve(given) != path or _content(path, name) != document.data:
            raise changed_since_approval(name)
        try:
            save(path, data)
        except OSError as error:
            cause = error.strerror or str(error)
            content = (
                f"Cannot write {name}: {cause}. The working folder is {context.access.folder}."
            )
            raise ToolError(content, "tools.cannot_write", path=name, cause=cause) from None
        if was_seen or not replacement:
            context.seen.add(path, context.mask(after))
        summary = Phrase(
            "tools.created" if is_new else "tools.edited",
            {"path": name, "added": change.added, "removed": change.removed},
        )
        result = ToolResult(
            f"{'Created' if is_new else 'Saved'} {name}.",
            summary,
            output=shown,
            form="diff",
            change=FileChange(str(path), document.data, digest(data)),
        )
        fault = syntax_fault(path, after)
        # A fault that the file came with is not news, but a failed repair of the model's own is.
        if fault and (not before or path in context.broken or not syntax_fault(path, before)):
            context.broken.add(path)
            is_free = context.access.for_read(given) is None
            return _with_fault(result, name, fault, context.mask(after) if is_free else "")
        context.broken.discard(path)
        return result

    question, refusal = "tools.ask_create" if is_new else "tools.ask_edit", None
    if change.removed and not replacement and not was_seen:
        question = "tools.ask_replace_unseen"
        refusal = ToolError(
            f"{name} holds text that you have not seen, so nothing was written. "
            "Change a part with edit_file, add to it with append_file, "
            "or read all of it with read_file first.",
            "tools.unseen",
            path=name,
        )
    approval = replace(
        context.access.for_write(given, Phrase(question, {"path": name}), shown), refusal=refusal
    )
    # Cancelling must not leave an edit that is not recorded for /revert.
    return CallPlan(activity, name, in_thread(write), approval, uninterruptible=True, changes=name)


def _content(path: Path, name: str) -> bytes | None:
    return read_bytes(path, name, MAX_EDIT_BYTES) if os.path.lexists(path) else None


def _open(path: Path, name: str) -> _EditableFile:
    if (data := _content(path, name)) is None:
        return _EditableFile(name)
    if data.startswith(b"%PDF-"):
        raise Unreadable("tools.binary", f"{name} is a PDF, which cannot be edited.", path=name)
    if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
        raise ToolError(f"{name} is read-only. Tell the user.", "tools.read_only", path=name)
    encoding = detect_encoding(data, name)
    if encoding in ("utf-16", "utf-32"):  # these codecs would write this machine's byte order
        encoding += "-le" if data.startswith(b"\xff\xfe") else "-be"
    text = data.decode(encoding, "replace")
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    is_certain = encoding.startswith("utf") or (
        len(data) - len(text.encode("ascii", "ignore")) > _MIN_EVIDENCE_BYTES
    )
    return _EditableFile(name, data, text.removeprefix(mark), encoding, mark, is_certain)


def _with_line_ends(text: str, line_end: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", line_end)


def _hint(text: str, old_text: str) -> str:
    from tools.builtin.loose_edits import nearest_lines

    if lines := nearest_lines(text, old_text):
        return f"Copy it exactly from the file, where the closest is:\n{lines}"
    return "Read the file and copy it exactly, or add new text with append_file."


def _with_fault(result: ToolResult, name: str, fault: SyntaxFault, text: str) -> ToolResult:
    """`text` is as much of the file as the model may see."""
    language, number, cause = fault
    content = f"Saved {name}, but it is not valid {language}: line {number}: {cause}. Fix it."
    if line := "".join(text.split("\n")[number - 1 : number])[:200]:
        content += f" That line is:\n{line}"
    cause = brief(cause, 80)
    summary = Phrase(
        "tools.broken", {"path": name, "language": language, "line": number, "cause": cause}
    )
    return replace(result, content=content, summary=summary, broken=True)
