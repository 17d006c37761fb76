"""The words for a wait, in every front end."""

from chat.text.catalogue import tr

WAITS = {
    "connecting": "screen.connecting",
    "loading": "screen.loading",
    "reading": "screen.reading",
    "summarising": "screen.summarising",
    "calling": "screen.calling",
    "silent": "screen.silent",
}


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes:
        return tr("screen.minutes", minutes=minutes, seconds=rest)
    return tr("screen.seconds", seconds=rest)
