"""Hides all but the prose of a message, in the way of `prompts.verbatim`."""

import re
from collections.abc import Iterable

from prompts.verbatim import HIDDEN, hide, without_code

# A quote may span lines. One that is never closed runs to the end of its line, unless its mark
# can be an apostrophe.
_QUOTED = re.compile(
    "|".join(
        [
            r'"""(?s:.*?)"""',
            r"'''(?s:.*?)'''",
            r'(?<![\d\\])"(?:(?s:.*?)(?<!\\)"|.*)',
            *(
                f"{opener}(?:[^{opener}{closer}]*+{closer}|.*)"
                for opener, closer in (
                    "“”",
                    "「」",
                    "『』",
                    "《》",
                    "〈〉",
                    "«»",
                    "„“",
                    "＂＂",
                    "〝〞",
                )
            ),
            r"(?:(?<![A-Za-z0-9])[bfr]?'|‘)(?:[^'‘’\n]|(?<=[A-Za-z])['’](?=[A-Za-z]))*"
            r"(?:(?<![A-Za-z])['’]|['’](?![A-Za-z]))",
        ]
    )
)
_QUOTED_OR_INDENTED_LINE = re.compile(r"^(?: {0,3}[>\t]| {4}).*", re.MULTILINE)
_URL = re.compile(r"(?:https?|ftp|file)://[^\s，。；！？、]+", re.IGNORECASE)
_BRACKETED = re.compile(r"(?<=[A-Za-z0-9_])\([^()]*+\)|\[[^\[\]]*+\]|\{[^{}]*+\}|<[^<>\n]*+>")

_CLAUSE = re.compile(r"[^\n，。；：！？]+")
_COMMANDS = (
    "apt|brew|cargo|cd|chmod|conda|cp|curl|docker|echo|git|grep|kubectl|ls|mkdir|mv|npm|npx"
    "|ollama|pip3?|rm|sed|ssh|sudo|uv|wget|yarn"
)
_SIGN_OF_CODE = re.compile(
    rf"""
      [ ](?:[-+*/:|&<>!=]?==?|=>|&&|\|\|?|<<|>>|<-|--?[A-Za-z]) (?:(?<=[A-Za-z])|[ ])
    | [;{{}}]\s*+$ | </[A-Za-z] | (?:Error|Exception): | \bSELECT\b | \b(?:FROM|WHERE|INTO)[ ][a-z]
    | \b(?:{_COMMANDS})[ ](?:add|branch|checkout|clone|install|pull|push|remove|run|switch)\b
    | ^\s*+(?:
          [$%][ ] | \#include | (?:{_COMMANDS}|const|def|elif|fn|func|var)[ ]
        | (?:class|else|except|for|if|while|with)\b.*:\s*+$
        | from[ ]\S++[ ]import[ ] | import[ ][\w.]++(?:,|[ ]as[ ]|[ ]from[ ])
        | (?:cat|class|del|export|function|import|let|make|print|python3?|raise|return|touch|yield
            |[a-z_]++:)[ ]\S++\s*+$
        | select[ ].*[ ]from[ ]\w++(?:[ ]where[ ]|\s*+$)
      )
    """,
    re.ASCII | re.VERBOSE,
)

# Chinese has no spaces to show where a file's name starts, so the whole run is taken as the name.
_RUN = re.compile(f"[^\\s，。；：！？、（）{HIDDEN}]+")
_SIGN_OF_NAME = re.compile(
    r"""
      [/\\@_=$\#&*+^~|<>\[\]{}] | ::
    | (?<!\.)\.(?:[A-Za-z]|7z)  # an extension or an attribute, but not an ellipsis
    | \w[-:][A-Za-z] | [A-Za-z][-:.]\d | \w\( | ^[-%:]+\w
    """,
    re.ASCII | re.VERBOSE,
)


def only_prose(text: str, protected: Iterable[tuple[int, int]] = ()) -> str:
    """Hides the `protected` spans, code, quotes, paths, URLs and identifiers."""
    text = without_code(_without_spans(text, protected))
    for pattern in (_QUOTED, _QUOTED_OR_INDENTED_LINE, _URL):
        text = pattern.sub(hide, text)
    # Signs are read from `text`, since hiding one part can take away the sign of another.
    return _without_spans(
        text,
        [
            *(match.span() for match in _BRACKETED.finditer(text)),
            *(match.span() for match in _CLAUSE.finditer(text) if _SIGN_OF_CODE.search(match[0])),
            *(match.span() for match in _RUN.finditer(text) if _SIGN_OF_NAME.search(match[0])),
        ],
    )


def _without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        start, end = max(start, done), min(end, len(text))
        if start < end:
            pieces += text[done:start], HIDDEN * (end - start)
            done = end
    return "".join(pieces) + text[done:]
