"""Colours code a line at a time, with Pygments and the terminal's own palette.

Pygments cannot resume where it stopped. So a line inside a long string or comment is lexed after
the line that opened it, and before marks that would close it.
"""

import re
import threading
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from chat.terminal.markdown.styled import (
    BLUE,
    BOLD,
    CYAN,
    FAINT,
    GREEN,
    MAGENTA,
    PLAIN,
    RED,
    Styled,
    styled,
)

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_LINE = 400  # some lexers take quadratic time or worse, so longer lines stay plain

_LOOKS = {
    "Comment": FAINT,
    "Comment.Preproc": MAGENTA,
    "Comment.PreprocFile": GREEN,
    "Keyword": MAGENTA,
    "Keyword.Constant": CYAN,
    "Keyword.Type": CYAN,
    "Operator.Word": MAGENTA,
    "Literal.String": GREEN,
    "Literal.String.Escape": CYAN,
    "Literal.String.Interpol": CYAN,
    "Literal.Number": CYAN,
    "Name.Attribute": CYAN,
    "Name.Builtin": CYAN,
    "Name.Builtin.Pseudo": PLAIN,
    "Name.Class": BLUE,
    "Name.Decorator": BLUE,
    "Name.Function": BLUE,
    "Name.Tag": BLUE,
    "Generic.Deleted": RED,
    "Generic.Error": RED,
    "Generic.Heading": BOLD,
    "Generic.Inserted": GREEN,
    "Generic.Prompt": FAINT,
    "Generic.Subheading": CYAN,
}
_ALIASES = {"yml": "yaml", "jsonc": "json", "json5": "json", "h": "c", "cmd": "bat", "svg": "xml"}
_CLOSERS = {"/*": "*/", "<!--": "-->", '"""': '"""', "'''": "'''", "`": "`", "[[": "]]", "<#": "#>"}
_OPENER = re.compile("|".join(map(re.escape, _CLOSERS)) + r"""|<<[-~]? ?['"]?(\w+)""")
_loading = threading.Lock()  # a lexer's class compiles its rules on first use


class Highlighter(NamedTuple):
    lexer: "Lexer | None"
    opening: str = ""  # the line that opened the string or comment that the next line is in
    inside: str = ""  # the look of that string or comment

    def colour(self, line: str) -> tuple[Styled, "Highlighter"]:
        """The line in colour, and the highlighter for the next one."""
        if not self.lexer or not line.strip() or len(line) > MAX_LINE:
            return styled(line), self
        source = f"{self.opening}{line}\n"
        closers = "".join(f"{_CLOSERS.get(m[0]) or m[1]}\n" for m in _OPENER.finditer(source))
        looks, size, inside = [], 0, ""
        # The letter after the line shows whether a string or comment goes on past its end.
        for _, token, text in self.lexer.get_tokens_unprocessed(f"{source}x\n{closers}"):
            look, spans_lines = _look_of(token)
            looks.append(look * len(text))
            if (size := size + len(text)) > len(source):
                began_before = size - len(text) < len(source) or looks[-2].endswith(look)
                inside = look if spans_lines and began_before else ""
                break
        own = "".join(looks)[len(self.opening) : len(source) - 1]
        coloured = Styled(line, own.ljust(len(line), chr(PLAIN)))
        if inside == self.inside:
            return coloured, self
        if inside and len(source) <= 2 * MAX_LINE:
            return coloured, Highlighter(self.lexer, source, inside)
        return coloured, Highlighter(self.lexer)


def highlighter_for(info: str) -> Highlighter:
    """By the name on a fence, such as `python`, `c++` or `js title="a.js"`. It never guesses."""
    name = re.split(r"[\s,:{]", info.lower().lstrip("{."), maxsplit=1)[0]
    if not name:
        return Highlighter(None)
    with _loading:
        name = _ALIASES.get(name, name)
        return Highlighter(_lexer(name) if name in _names() else None)


@cache
def _names() -> frozenset[str]:
    """Pygments would look for any other name among all installed packages, which is slow."""
    from pygments.lexers import get_all_lexers

    names = frozenset(name for _, names, _, _ in get_all_lexers(plugins=False) for name in names)
    return names - {"text", "raw"}


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name, startinline=True)  # PHP without its opening tag


@cache
def _look_of(token: tuple[str, ...]) -> tuple[str, bool]:
    """The look of a kind of token, and whether that kind can go on over lines."""
    kinds = (".".join(token[:size]) for size in range(len(token), 0, -1))
    look = next((_LOOKS[kind] for kind in kinds if kind in _LOOKS), PLAIN)
    return chr(look), token[:1] == ("Comment",) or token[:2] == ("Literal", "String")
