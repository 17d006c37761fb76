"""Reads a call's arguments as JSON, Python or elements. A value that is cut short is an error."""

import ast
import json
import re
import warnings
from typing import Any

from chat.core.parsing.call_forms import CLOSERS, ELEMENTS, RAW_QUOTES
from chat.core.parsing.cursor import Cursor, Reads, require

_JSON = json.JSONDecoder(strict=False)  # small models leave raw newlines in strings
_QUOTES = ('"', "'", *RAW_QUOTES)
_SCALAR = re.compile(r"[\w.+-]*")
_PLAIN = re.compile(r"""[^"'<`{}\[\]()]*""")
_IN_STRING = {quote: re.compile(rf"[^{quote}\\]*") for quote in "\"'"}
_KEY = re.compile(r'[^"<>\n]*')
_STRING_OR_CONSTANT = re.compile(
    r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|\b(?:True|False|None)\b""", re.DOTALL
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def read_json(cursor: Cursor, may_lack_brace: bool = False) -> Reads[Any]:
    if (yield from cursor.sees("{", "[")):
        return decode((yield from _bracketed(cursor, _QUOTES, may_lack_brace)))
    if quote := (yield from cursor.take(*_QUOTES)):
        return decode((yield from _string(cursor, quote)))
    return decode((yield from cursor.span(_SCALAR)))


def read_python(cursor: Cursor) -> Reads[Any]:
    """`(key=value, ...)`. Only literals are read, and nothing is run."""
    source = yield from _bracketed(cursor, ('"""', "'''", '"', "'"), may_lack_brace=False)
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as \d
            call = ast.parse(f"call{source}", mode="eval").body
    except (SyntaxError, MemoryError) as error:
        raise ValueError("not Python") from error
    if not isinstance(call, ast.Call):
        raise ValueError("not a call")
    if call.args:
        require(len(call.args) == 1 and not call.keywords and isinstance(call.args[0], ast.Dict))
        return _literal(call.args[0])
    require(all(keyword.arg for keyword in call.keywords))
    return {keyword.arg: _literal(keyword.value) for keyword in call.keywords}


def read_elements(cursor: Cursor) -> Reads[dict[str, Any]]:
    arguments = {}
    while start := (yield from cursor.take(*ELEMENTS)):
        element = ELEMENTS[start]
        key = (yield from cursor.span(_KEY)).strip()
        attributes = yield from cursor.until(element.middle)
        cursor.in_value = True
        parts = [(yield from cursor.until(element.end))]
        require(f"\n{start}" not in parts[0])  # unclosed, it has swallowed the next argument
        while True:  # an end tag that neither an argument nor a closer follows is in the value
            space = yield from cursor.space()
            if (yield from cursor.sees(start, *CLOSERS)):
                break
            if start == "<arg_key>" and not (yield from cursor.peek()):
                break  # this form's only closer is often a stop token
            parts += element.end, space, (yield from cursor.until(element.end))
        cursor.in_value = False
        value = "".join(parts)
        if element.padded:
            newline = "\r\n" if value.startswith("\r\n") else "\n"
            value = value.removeprefix(newline).removesuffix(newline)
        arguments[key] = decode(value) if 'string="false"' in attributes else value
    return arguments


def decode(source: str) -> Any:
    try:
        return _JSON.decode(source)
    except ValueError:
        import json5  # a parser, not a repairer: those guess at where a string ends

        return json5.loads(_STRING_OR_CONSTANT.sub(_as_json5, source), strict=False)


def _as_json5(match: re.Match[str]) -> str:
    """JSON5 has no `True`, and would drop the backslash of `\\d`."""
    token = match[0]
    escapes = set(_ESCAPE.findall(token)) - set("\"'")
    known = {escape for escape in escapes if len(escape) > 1 or escape in "\\/bfnrt"}
    if known == escapes:
        return _CONSTANTS.get(token, token)
    require(not known)  # in `C:\Users\new`, nothing tells whether \n is a line break
    return _ESCAPE.sub(lambda escape: "\\" * (escape[1] in escapes) + escape[0], token)


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        require(node.id in _CONSTANTS.values())
        return json.loads(node.id)
    return ast.literal_eval(node)


def _bracketed(cursor: Cursor, quotes: tuple[str, ...], may_lack_brace: bool) -> Reads[str]:
    """The source from a bracket to its partner."""
    source, depth = [(yield from cursor.character())], 1
    while depth:
        plain = yield from cursor.span(_PLAIN)
        source.append(plain)
        if quote := (yield from cursor.take(*quotes)):
            source.append((yield from _string(cursor, quote)))
        elif (following := (yield from cursor.peek())) in ("", "<", "`"):
            require(may_lack_brace and depth == 1 and not plain.rstrip().endswith((",", "{")))
            # At the very end, a number may have lost digits.
            require((yield from cursor.sees(*CLOSERS, "```")) if following else not plain.strip())
            require(following or len(source) > 2)
            return "".join(source) + "}"
        else:
            source.append((yield from cursor.character()))
            depth += 1 if following in "{[(" else -1
    return "".join(source)


def _string(cursor: Cursor, quote: str) -> Reads[str]:
    """The source of the string that `quote` has opened."""
    cursor.in_value = True
    if quote in RAW_QUOTES:
        source = json.dumps((yield from cursor.until(quote)), ensure_ascii=False)
    else:
        parts = []
        while not (yield from cursor.take(quote)):
            parts.append(character := (yield from cursor.character()))
            if character == "\\":
                parts.append((yield from cursor.character()))
            parts.append((yield from cursor.span(_IN_STRING[quote[0]])))
        source = quote + "".join(parts) + quote
    cursor.in_value = False
    return source
