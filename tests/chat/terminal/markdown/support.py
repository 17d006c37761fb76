import re

from chat.terminal.console import to_ansi
from chat.terminal.markdown.stream import MarkdownStream

STYLE = re.compile(r"\x1b\[([0-9;]*)m")
RUN = re.compile(r"\x1b\[([0-9;]+)m(.*?)\x1b\[0m")
BOLD, FAINT, ITALIC, UNDERLINE, STRUCK = "1", "2", "3", "4", "9"
RED, GREEN, MAGENTA, CYAN = "31", "32", "35", "36"


class AnsiStream(MarkdownStream):
    """Gives its rows as Rich draws them."""

    def frame(self, room):
        return tuple(map(ansi, super().frame(room)))

    def finish(self):
        return ansi(super().finish())


def ansi(rows):
    return list(map(to_ansi, rows))


def bare(rows):
    return [STYLE.sub("", row) for row in rows]


def drawn(text, width=80, color=True):
    """Like `render`, but the fall-back to plain text cannot hide a fault."""
    stream = AnsiStream(width, color)
    stream.feed(text)
    rows = stream.finish()
    assert not stream.failed
    return rows


def shown(text, width=80, color=True):
    return bare(drawn(text, width, color))


def having(code, rows):
    """The stretches of `rows` that are drawn with one style code."""
    return [text for row in rows for codes, text in RUN.findall(row) if code in codes.split(";")]


def tail_after(text, width=80, room=20):
    stream = AnsiStream(width, True)
    stream.feed(text)
    tail = stream.frame(room)[1]
    assert not stream.failed
    return tail
