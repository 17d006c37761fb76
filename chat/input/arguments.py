"""Mentions in a command line's question, which may hold what others wrote: "$(cat issue.txt)".

The shell leaves no mark of what was typed. So only a question that looks typed may reach outside
the working folder unasked.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from chat.input.attachments import Mention
from chat.input.places import PlaceMention
from tools.permissions.access import AccessRules

LONGEST_TYPED = 200  # bytes, less the mentions; Chinese says more in a character

_LEAD_IN = re.compile(r"(?::\s|：)\W*\w")  # as in "Summarise: some text"


def doubtful_mentions(
    text: str, mentions: Sequence[Mention | PlaceMention], access: AccessRules
) -> list[Mention | PlaceMention]:
    """Those that the user must confirm, in the order of the text. Blocks."""
    ordered = sorted(mentions, key=lambda each: each.start)
    starts = [0, *(each.end for each in ordered)]
    ends = [*(each.start for each in ordered), len(text)]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    looks_typed = (
        len(text.strip().splitlines()) == 1
        and len("".join(words).encode(errors="replace")) <= LONGEST_TYPED
        and not any(map(_LEAD_IN.search, words[:-1]))
    )

    def is_doubtful(mention: Mention | PlaceMention) -> bool:
        if isinstance(mention, Mention):
            path = str(mention.path)
            # A secret has a question of its own.
            return not (looks_typed or access.is_secret(path) or access.for_read(path) is None)
        if mention.scope is None:
            return not looks_typed
        root = Path(mention.scope.root)
        if not looks_typed:
            return access.for_read(str(root), search=True) is not None
        is_deep = not mention.scope.glob or "/" in mention.scope.glob or "**" in mention.scope.glob
        return is_deep and access.is_broad(root)

    return list(filter(is_doubtful, ordered))
