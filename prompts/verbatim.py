"""Finds the parts of a message that must reach the model exactly as typed.

Each function returns the text at its own length, with those parts overwritten by `HIDDEN`. In doubt
a part is hidden: a typo left in costs less than a renamed variable. Every pattern either consumes
what it scans or scans a bounded stretch, so the time is linear.
"""

import re

HIDDEN = "\ufffc"
# Of scripts that put spaces between words: Latin, Greek, Cyrillic. `\w` would take in Chinese.
LETTERS = "0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1eff"

_CODE = re.compile(
    r"""
      ^[ \t]*+(`{3,}+(?!.*`)|~{3,}+) (?s:.*?) (?:\n[ \t]*+\1[`~]*+[ \t\r]*+$|\Z)
    | (`{3,}+) (?s:.*?) (?:(?<!`)\2|\Z)  # a fence opened in mid-line
    | (`++) (?:.*?(?<!`)\3(?!`)|.*)
    """,
    re.MULTILINE | re.VERBOSE,
)


def without_code(text: str) -> str:
    """Hides Markdown's code spans and fences."""
    return _CODE.sub(hide, text)


def hide(match: re.Match[str]) -> str:
    return HIDDEN * len(match[0])
