"""Makes outside text safe to show: control codes are displayed, never obeyed."""

import re

# C0 and C1 controls (less tab and newline), line and paragraph separators, the marks that reorder
# text, invisible tag characters, and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """`text` with each control code spelled out. Tabs and newlines stay."""
    return _UNSAFE.sub(_spell, text)


def one_line(text: str) -> str:
    return " ".join(visible(text.replace("\r\n", "\n")).split())


def well_formed(text: str) -> str:
    """Joins surrogate pairs and replaces strays, which UTF-8 cannot carry."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"
