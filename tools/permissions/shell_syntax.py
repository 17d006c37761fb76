"""A small part of the shell's grammar: words, quotes, `*`, pipes and lists. It refuses the rest."""

import glob
import re
from dataclasses import dataclass, field

MAX_LENGTH = 8000

_PIECE = r"""(?:[\w@%+=:,./*^~-] | [^\x00-\x7f] | \\. | '[^']*' | "(?:[^"\\$`]|\\.|\$(?="))*")"""
_TOKEN = re.compile(
    rf"""\ *(?: (?P<silencer> (?:2>&1 | [12]?>\ ?/dev/null) (?=[ ;|]|&&|$) )
              | (?P<operator> && | \|\| | [|;<] )
              | (?P<word> (?:\{{\}} | {_PIECE}++) (?=[ ;|&]|$) ) )""",
    re.VERBOSE,
)
_PIECES = re.compile(_PIECE, re.VERBOSE)


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # without its quotes
    pattern: str | None = None  # for `glob`, if the shell will expand it


@dataclass(slots=True)
class Command:
    after: str = ""  # the operator before it
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)  # files given with `<`
    is_redirected: bool = False


def parse(text: str) -> list[Command] | None:
    """None unless every character of `text` is understood."""
    text = text.strip(" \n")
    if len(text) > MAX_LENGTH or not text.isprintable():
        return None
    commands, position, wants_input = [Command()], 0, False
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            return None
        position, command = token.end(), commands[-1]
        if token["word"]:
            if not (word := _word(token["word"])):
                return None
            (command.inputs if wants_input else command.words).append(word)
            wants_input = False
        elif wants_input or not command.words:
            return None
        elif token["silencer"] or token["operator"] == "<":
            command.is_redirected, wants_input = True, not token["silencer"]
        else:
            commands.append(Command(token["operator"]))
    if wants_input or not all(each.words and "=" not in each.words[0].text for each in commands):
        return None
    return commands


def _word(source: str) -> Word | None:
    if source == "{}":
        return Word(source)
    pieces = _PIECES.findall(source)
    # The shell puts a home folder in place of `~` at the start, and in what looks like a variable.
    if "~" in pieces and (pieces[0] == "~" or "=" in pieces):
        return None
    texts = list(map(_unquoted, pieces))
    pattern = "".join(p if p == "*" else glob.escape(t) for p, t in zip(pieces, texts, strict=True))
    return Word("".join(texts), pattern if "*" in pieces else None)


def _unquoted(piece: str) -> str:
    if piece[0] == '"':
        return re.sub(r'\\([$`"\\])', r"\1", piece[1:-1])
    return piece[1:-1] if piece[0] == "'" else piece[-1]
