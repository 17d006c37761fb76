"""Turns outside text into Markdown that Feishu accepts, shows whole, and does not act on.

Tags and images are escaped with entities. Those do not work inside code, where Feishu may still
act on a mention or reject an image, so such code is shown as escaped text instead.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from chat.text.escaping import visible, well_formed

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_TABLES = 3

_INSERT_DOT = r"\g<0>·"
_MENTION = re.compile(r"<(?=[ \t]{0,8}(?:at|person)\b)", re.IGNORECASE)
_FEISHU_TAG = re.compile(
    r"<(?=\s{0,8}(?:at|person|a|link|font|text_tag|number_tag|local_datetime|raw|hr)\b)",
    re.IGNORECASE,
)
_IMAGE = re.compile(r"!(?=\[)")
_PROSE = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`{1,3})(?!`)(?P<inside>.+?)(?<!`)(?P=ticks)(?!`))"
    r"|(?P<kept>\\[\\`]|<br ?/?>)"
    r"|(?<!!)<(?P<url>https?://[\w./?=&%#:+~-]+)>"
    r"|(?P<unnamed>!\[\](?=\(https?://))"
    # A tag; an image; a link that Feishu would not show; a link definition, which nobody shows.
    r"|\\?(?P<mark><|!(?=\[)|(?<=\])\((?!https?://)|(?<=\]):)"
)
_STRAY_FENCE = re.compile(r"^([ \t>*+\d.)-]*)(`(?=``++[^`\n]*$)|~(?=~~))", re.MULTILINE)
_STRAY_RULE = re.compile(r"^(?=[^|:\n]*[|:])(?=[^-\n]*-)[ \t>|:-]+$", re.MULTILINE)
_MARKUP = re.compile(
    r"[\\`*~\[\]<>&|]|!(?=\[)|(?<![^\W_])_|_(?![^\W_])|:(?=\w{1,30}:)|^[ \t#+=:-]|(?<=\d)[.)](?= )",
    re.MULTILINE,
)
_AT_SIGN = re.compile(r"(?<=\w)@(?=[\w-]+\.\w)", re.ASCII)
_MOBILE = re.compile(r"(1[3-9]\d)(\d{4})(\d{4})(?!\d)")


class Markdown(str):
    """Text that is already safe in a Markdown element. A template escapes any other."""

    __slots__ = ()


def clean(text: str) -> str:
    return visible(well_formed(text).replace("\r\n", "\n"))


def literal(text: str) -> Markdown:
    """Markdown that shows `text` as it is."""
    return Markdown(_MARKUP.sub(lambda match: _entity(match[0]), clean(text)))


def fenced(text: str, language: str = "") -> Markdown:
    """One code block. A mention or an image in it is broken up by a visible dot."""
    lines = (
        _IMAGE.sub(_INSERT_DOT, line) if "](" in line else line
        for line in clean(f"{language.replace('`', '')}\n{text}").removesuffix("\n").split("\n")
    )
    body = without_mentions("\n".join(lines))
    fence = "`" * max([2, *map(len, re.findall("`+", body))]) + "`"
    return Markdown(f"{fence}{body}\n{fence}")


def without_mentions(text: str) -> str:
    return _MENTION.sub(_INSERT_DOT, text)


def without_contacts(text: str) -> str:
    """Respells e-mail addresses and mobile numbers, which some tenants' audits refuse."""
    return _MOBILE.sub(r"\1·\2·\3", _AT_SIGN.sub("[at]", text))


def sanitize(source: str) -> Markdown:
    """The model's Markdown, for one card."""
    return Markdown("\n".join(_sanitize_blocks(clean(source))).strip("\n"))


def find_split(text: str, minimum: int) -> tuple[int, str]:
    """Where in `text` a full card should end: past `minimum`, and between blocks if possible.

    Also returns the lines that reopen a code fence or a table, if the cut falls inside one.
    """
    lines = text.split("\n")
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    blocks = [(token, token.map[0], token.map[1]) for token in _parse(clean(text)) if token.map]
    for kind in ("", "list_item_open"):  # between blocks, or else between the items of a list
        for token, first, _ in reversed(blocks):
            if (token.type == kind if kind else token.level == 0) and starts[first] > minimum:
                return starts[first], ""
    half = max(minimum, len(text) // 2)
    ends = (text.rfind(mark, half) + 1 for mark in ("\n", "。", ". ", " "))
    end = next(filter(None, ends), len(text))
    for token, first, after in blocks:
        heading = {"fence": 1, "table_open": 2}.get(token.type)
        closed = token.type == "fence" and token.content.count("\n") < after - first - 1
        goes_on = end < starts[after] or (end == starts[after] == len(text) and not closed)
        if heading and starts[first + heading] <= end and goes_on:
            return end, text[starts[first] : starts[first + heading]]
    return end, ""


def _sanitize_blocks(source: str) -> Iterator[str]:
    lines = source.split("\n")
    done = tables = 0
    for token in _parse(source):
        if not token.map or token.type not in ("fence", "code_block", "table_open"):
            continue
        first, after = token.map
        if first > done:
            yield _escape_block_starts(_escape_prose("\n".join(lines[done:first])))
        done = after
        if token.type == "table_open":
            tables += 1
            table = "\n".join(lines[first:after])
            if tables <= MAX_TABLES:
                yield _escape_prose(table)
            else:
                yield from _exact_code(table)
            continue
        # Feishu wants a fence at the start of its line, so one in a list or a quote moves out.
        lead = lines[first].partition(token.markup)[0] if token.markup else ""
        if lead.strip(" \t>"):
            yield _escape_block_starts(lead)
        yield from _exact_code(token.content, token.info.strip())
        # The rest of its list item moves out too, or the indent would make it code.
        indent, line = " " * len(lead), after
        while indent and line < len(lines) and (lines[line].startswith(indent) or not lines[line]):
            lines[line] = lines[line].removeprefix(indent)
            line += 1
    yield _escape_block_starts(_escape_prose("\n".join(lines[done:])))


def _exact_code(code: str, language: str = "") -> Iterator[str]:
    """A code block that copies as written: the lines that `fenced` would alter go outside it."""
    for unsafe, lines in groupby(code.removesuffix("\n").split("\n"), _is_unsafe_in_fence):
        if unsafe:
            yield from (f"\n{literal(line)}\n" for line in lines)
        else:
            yield fenced("\n".join(lines) + "\n", language)


def _is_unsafe_in_fence(line: str) -> bool:
    return bool(_MENTION.search(line)) or ("![" in line and "](" in line)


def _escape_prose(text: str) -> str:
    return _PROSE.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    if code := match["code"]:
        may_be_image = "](" in code or code.rfind("![") > code.rfind("]")
        unsafe = _FEISHU_TAG.search(code) or (may_be_image and "![" in code)
        return literal(match["inside"]) if unsafe else code
    if url := match["url"]:
        return f"[{url}]({url})"
    if match["unnamed"]:
        return "&#33;[🖼]"
    return match["kept"] or _entity(match["mark"])


def _escape_block_starts(text: str) -> str:
    """Escapes lines that could start a fence or a table once the code around them has moved."""
    text = _STRAY_FENCE.sub(lambda match: match[1] + _entity(match[2]), text)
    return _STRAY_RULE.sub(lambda match: match[0].replace("-", _entity("-"), 1), text)


def _entity(character: str) -> str:
    return f"&#{ord(character)};"


def _parse(text: str) -> "list[Token]":
    return _parser().parse(text)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # 14 ms, which the launch need not wait for

    parser = MarkdownIt("commonmark", {"html": False})
    return parser.enable("table").disable(["inline", "text_join", "reference"])
