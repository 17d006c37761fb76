import re

from chat.terminal.markdown.stream import MarkdownStream
from chat.terminal.theme import Theme

STYLE = re.compile(r"\x1b\[([0-9;]*)m")
RUN = re.compile(r"\x1b\[([0-9;]+)m(.*?)\x1b\[0m")
THEMES = (Theme(), Theme(color=False), Theme(color=False, styled=False))
BOLD, FAINT, ITALIC, UNDERLINE, STRUCK = "1", "2", "3", "4", "9"
RED, GREEN, MAGENTA, CYAN = "31", "32", "35", "36"


def bare(rows):
    return [STYLE.sub("", row) for row in rows]


def drawn(text, width=80, theme=THEMES[0]):
    """Like `render`, but the fall-back to plain text cannot hide a fault."""
    stream = MarkdownStream(width, theme)
    stream.feed(text)
    rows = stream.finish()
    assert not stream.failed
    return rows


def shown(text, width=80, theme=THEMES[0]):
    return bare(drawn(text, width, theme))


def having(code, rows):
    """The stretches of `rows` that are drawn with one style code."""
    return [text for row in rows for codes, text in RUN.findall(row) if code in codes.split(";")]


def tail_after(text, width=80, room=20):
    stream = MarkdownStream(width, THEMES[0])
    stream.feed(text)
    tail = stream.frame(room)[1]
    assert not stream.failed
    return tail
